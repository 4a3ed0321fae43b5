//! Starts the program's hooks on the driver's runtime. The cores look at each call's result when they
//! are updated, and never wait for one.

use std::any::Any;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::Duration;

use foretick_shared_sim::{Game, RequestError};
use tokio::runtime::Handle;

use super::maps::{Map, Maps};
use crate::hooks::{Pack, Work};
use crate::{Applicant, Hooks, RoomSettings};

/// The most calls that run at once, in the whole server.
const MOST_RUNNING: usize = 65_536;
/// The time to pack and build a level, on top of its hook's own.
const BUILDING: Duration = Duration::from_secs(60);

/// A call's result, once it has one.
pub struct Call<T> {
    result: Arc<OnceLock<Result<T, RequestError>>>,
    /// The runtime times the call out too, but a hook that blocks holds up its timers.
    deadline: Duration,
}

impl<T> Call<T> {
    pub fn ready(result: Result<T, RequestError>) -> Self {
        Self { result: Arc::new(result.into()), deadline: Duration::ZERO }
    }

    pub fn poll(&self, now: Duration) -> Option<&Result<T, RequestError>> {
        match now > self.deadline {
            true => Some(self.result.get_or_init(|| Err(RequestError::TimedOut))),
            false => self.result.get(),
        }
    }
}

pub struct Backend<G> {
    pub hooks: Hooks<G>,
    pub maps: Arc<Maps<G>>,
    runtime: Option<Handle>,
    /// Each call holds a clone while it runs.
    running: Arc<()>,
}

impl<G: Game> Backend<G> {
    pub fn new(hooks: Hooks<G>, runtime: Option<Handle>) -> Self {
        Self { hooks, maps: Arc::new(Maps::new()), runtime, running: Arc::default() }
    }

    /// How many calls are running.
    pub fn running(&self) -> usize {
        Arc::strong_count(&self.running) - 1
    }

    pub fn admit(&self, applicant: &Applicant, now: Duration) -> Call<()> {
        let Some(admit) = self.hooks.admit.clone() else { return Call::ready(Ok(())) };
        let applicant = applicant.clone();
        self.start(None, now, guarded(self.hooks.timeout, move || admit(applicant)))
    }

    /// A new room's map and settings, or `None` if the server's own are to be used.
    pub fn open(
        &self,
        first: &Applicant,
        settings: &RoomSettings,
        now: Duration,
    ) -> Option<Call<(Arc<Map<G>>, RoomSettings)>> {
        let (open, maps, arguments) =
            (self.hooks.open.clone()?, self.maps.clone(), (first.clone(), settings.clone()));
        let opened = guarded(self.hooks.timeout, move || open(arguments));
        Some(self.start(Some("opening a room"), now + BUILDING, async move {
            let (pack, settings) = opened.await?;
            settings.check().map_err(failed)?;
            Ok((build(maps, pack).await?, settings))
        }))
    }

    pub fn load_map(&self, name: String, now: Duration) -> Call<Arc<Map<G>>> {
        let (load, maps, timeout) =
            (self.hooks.load_map.clone(), self.maps.clone(), self.hooks.timeout);
        let Some(load) = load else { return refused("the server has no `Hooks::load_map`") };
        let loaded = guarded(timeout, move || load(name));
        self.start(Some("loading a map"), now + BUILDING, async move {
            build(maps, loaded.await?).await
        })
    }

    pub fn answer(
        &self,
        request: Box<dyn Any + Send + Sync>,
        name: &'static str,
        now: Duration,
    ) -> Call<Vec<u8>> {
        match self.hooks.answers.get(&(*request).type_id()).cloned() {
            Some(answer) => {
                self.start(Some(name), now, guarded(self.hooks.timeout, move || answer(request)))
            }
            None => refused(format!("the server has no `Hooks::answer` for {name}")),
        }
    }

    /// The call's time runs from `from`. A failure is logged if it has a `name`, since its room may be gone.
    fn start<T: Send + Sync + 'static>(
        &self,
        name: Option<&'static str>,
        from: Duration,
        work: impl Future<Output = Result<T, RequestError>> + Send + 'static,
    ) -> Call<T> {
        let Some(runtime) = self.runtime.as_ref().filter(|_| self.running() < MOST_RUNNING) else {
            return refused(format!("{MOST_RUNNING} calls of the server's hooks are running"));
        };
        let call = Call { result: Arc::default(), deadline: from + self.hooks.timeout };
        let (result, running, span) =
            (call.result.clone(), self.running.clone(), tracing::Span::current());
        runtime.spawn(async move {
            let outcome = work.await;
            if let (Some(name), Err(error)) = (name, &outcome) {
                span.in_scope(|| tracing::warn!("{name} failed: {error}"));
            }
            result.set(outcome).ok();
            drop((result, running));
        });
        call
    }
}

fn failed(error: impl ToString) -> RequestError {
    RequestError::Failed(error.to_string())
}

fn refused<T>(why: impl ToString) -> Call<T> {
    let error = failed(why);
    tracing::error!("{error}");
    Call::ready(Err(error))
}

/// Runs the program's own code, with a panic as an error.
async fn guarded<T>(timeout: Duration, start: impl FnOnce() -> Work<T>) -> Result<T, RequestError> {
    let mut work = pin!(async { start().await });
    let caught = poll_fn(|context| {
        let poll = catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(context)));
        poll.unwrap_or_else(|_| Poll::Ready(Err("the server's program panicked".into())))
    });
    tokio::time::timeout(timeout, caught).await.map_err(|_| RequestError::TimedOut)?.map_err(failed)
}

async fn build<G: Game>(maps: Arc<Maps<G>>, pack: Pack) -> Result<Arc<Map<G>>, RequestError> {
    let built =
        tokio::task::spawn_blocking(move || maps.build(pack().map_err(failed)?).map_err(failed));
    built.await.map_err(|_| failed("the game panicked on its setup"))?
}
