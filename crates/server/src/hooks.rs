//! What a server's own program adds to it: who gets in, what each room plays, and a backend.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::marker::PhantomData;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::mpsc::{self, TrySendError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foretick_proto::record;
use foretick_proto::setup::PackedSetup;
use foretick_shared_sim::{Game, Posted, Request};
use serde::Serialize;

use crate::{Pass, RoomSettings, lock};

/// The largest encoded answer to a request, in bytes.
const MOST_ANSWER: usize = 1 << 20;
/// The most posted messages that wait for one room's next tick.
pub const MOST_POSTED: usize = 1024;

pub type Work<T> = Pin<Box<dyn Future<Output = Result<T, String>> + Send>>;
type Hook<A, T> = Arc<dyn Fn(A) -> Work<T> + Send + Sync>;
/// Packs a setup, which takes a while for a large level.
pub type Pack = Box<dyn FnOnce() -> Result<PackedSetup, String> + Send>;

/// A client that wants to join. Its token, if the server asks for one, has been checked.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Applicant {
    /// The room that it wants.
    pub room: String,
    /// Who it is. Without tokens this is only the client's word, and has no claims.
    pub pass: Pass,
    /// Where it connects from.
    pub address: SocketAddr,
}

/// Async functions that a server calls outside its ticks. The lab and the command line take the same.
///
/// They run on one tokio thread of the server's, and start in the order that they are called for. So
/// put blocking work in `tokio::task::spawn_blocking`. One that fails, panics or takes too long
/// affects only whoever waits for it.
#[must_use]
#[doc(alias = "ServerBuilder", alias = "ConnectionApproval", alias = "backend")]
pub struct Hooks<G> {
    pub(crate) admit: Option<Hook<Applicant, ()>>,
    pub(crate) open: Option<Hook<(Applicant, RoomSettings), (Pack, RoomSettings)>>,
    pub(crate) load_map: Option<Hook<String, Pack>>,
    pub(crate) answers: BTreeMap<TypeId, Hook<Box<dyn Any + Send + Sync>, Vec<u8>>>,
    pub(crate) timeout: Duration,
    pub(crate) poster: Poster,
    game: PhantomData<fn() -> G>,
}

impl<G: Game> Default for Hooks<G> {
    fn default() -> Self {
        Self {
            admit: None,
            open: None,
            load_map: None,
            answers: BTreeMap::new(),
            timeout: Duration::from_secs(10),
            poster: Poster::default(),
            game: PhantomData,
        }
    }
}

/// Boxes `call`, with its error as text and its result put through `finish`.
fn hook<A, T, U, E: Display, F: Future<Output = Result<T, E>> + Send + 'static>(
    call: impl Fn(A) -> F + Send + Sync + 'static,
    finish: fn(T) -> Result<U, String>,
) -> Hook<A, U>
where
    T: 'static,
    U: 'static,
{
    Arc::new(move |argument| {
        let work = call(argument);
        Box::pin(async move { work.await.map_err(|error| error.to_string()).and_then(finish) })
    })
}

fn pack<G: Game<Setup: Send>>(setup: G::Setup) -> Pack {
    Box::new(move || PackedSetup::pack::<G>(&setup).map_err(|error| error.to_string()))
}

impl<G: Game> Hooks<G> {
    /// Decides who may join. The client reads the error, with the reason `Refused`. One that only
    /// resumes its seat is not asked about again.
    pub fn admit<E: Display, F>(
        self,
        admit: impl Fn(Applicant) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
    {
        Self { admit: Some(hook(admit, Ok)), ..self }
    }

    /// Decides a new room's setup and settings, from its first client and the server's own settings.
    /// An error refuses the clients that wait for the room. Rooms on equal setups share one game.
    pub fn open<E: Display, F>(
        self,
        open: impl Fn(Applicant, RoomSettings) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<(G::Setup, RoomSettings), E>> + Send + 'static,
        G::Setup: Send,
    {
        let finish = |(setup, settings)| Ok((pack::<G>(setup), settings));
        Self { open: Some(hook(move |(first, settings)| open(first, settings), finish)), ..self }
    }

    /// Gives the setup for a name in [`World::change_map`](foretick_shared_sim::World::change_map).
    pub fn load_map<E: Display, F>(self, load: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<G::Setup, E>> + Send + 'static,
        G::Setup: Send,
    {
        Self { load_map: Some(hook(load, |setup| Ok(pack::<G>(setup)))), ..self }
    }

    /// Answers one type of [`World::request`](foretick_shared_sim::World::request), with up to 1 MiB.
    pub fn answer<R: Request, E: Display, F>(
        mut self,
        answer: impl Fn(R) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<R::Answer, E>> + Send + 'static,
    {
        let call = move |request: Box<dyn Any + Send + Sync>| {
            answer(*request.downcast().expect("a handler is found by its request's type"))
        };
        let encode = |answer| match record::encode_named(&answer).map_err(|error| error.0)? {
            bytes if bytes.len() <= MOST_ANSWER => Ok(bytes),
            bytes => Err(format!(
                "an answer of {} bytes is over the limit of {MOST_ANSWER}",
                bytes.len()
            )),
        };
        self.answers.insert(TypeId::of::<R>(), hook(call, encode));
        self
    }

    /// Sets how long each call may take, and so how long a stopping server waits. The default is 10 s,
    /// and the most is an hour.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(Duration::from_hours(1)), ..self }
    }

    /// A way to post messages to the rooms of the server that gets these hooks.
    pub fn poster(&self) -> Poster {
        self.poster.clone()
    }

    /// The setup of the map with this name.
    #[doc(hidden)]
    pub async fn map(&self, name: String) -> Result<G::Setup, String> {
        let pack = self.load_map.as_ref().ok_or("the game has no `Hooks::load_map`")?(name).await?;
        pack()?.unpack::<G>().map_err(|error| error.to_string())
    }

    /// Whether it has no function to call, so that a server needs no runtime for it.
    #[doc(hidden)]
    pub fn is_empty(&self) -> bool {
        self.admit.is_none()
            && self.open.is_none()
            && self.load_map.is_none()
            && self.answers.is_empty()
    }
}

/// Posts messages to rooms, from any thread. The rules get each in [`Game::posted`].
#[derive(Clone, Debug, Default)]
pub struct Poster(Arc<Mutex<BTreeMap<String, mpsc::SyncSender<Posted>>>>);

impl Poster {
    /// Posts a message, for the room's next tick. It does not wait.
    ///
    /// # Errors
    /// If the room is not open, the message is over 64 KiB, or 1,024 are waiting.
    pub fn post<T: Serialize>(&self, room: &str, message: &T) -> Result<(), String> {
        let message = Posted::new(message)?;
        match lock(&self.0).get(room).map(|inbox| inbox.try_send(message)) {
            Some(Ok(())) => Ok(()),
            Some(Err(TrySendError::Full(_))) => {
                Err(format!("{MOST_POSTED} messages are waiting for the room {room:?}"))
            }
            _ => Err(format!("the room {room:?} is not open")),
        }
    }

    /// The names of the rooms that are open.
    pub fn rooms(&self) -> Vec<String> {
        lock(&self.0).keys().cloned().collect()
    }

    pub(crate) fn open(&self, room: &str) -> mpsc::Receiver<Posted> {
        let (inbox, messages) = mpsc::sync_channel(MOST_POSTED);
        lock(&self.0).insert(room.into(), inbox);
        messages
    }

    pub(crate) fn close(&self, room: &str) {
        lock(&self.0).remove(room);
    }
}
