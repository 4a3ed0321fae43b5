//! Where a match's frames come from, and the slow work of starting and stopping that.

use std::error::Error;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::Duration;

use foretick_client::Playback;

use crate::{Client, ConnectSettings, Connecting, Farewell, Game, Reason, Server, ServerError};

/// How long a process that is ending waits for a hosted server's last saves.
const STOPPING: Duration = Duration::from_secs(60);

type Prepared<G> = Result<(Source<G>, Option<Hosted>), Farewell>;

pub enum Source<G: Game> {
    /// A thread is starting the server or opening the replay. Without one, that has failed.
    Preparing(Option<JoinHandle<Prepared<G>>>),
    Joining(Connecting<G>),
    Live(Box<Client<G>>),
    Replay(Box<Playback<G>>, PathBuf),
}

impl<G: Game> Source<G> {
    pub fn host(
        start: impl FnOnce() -> Result<Server, ServerError> + Send + 'static,
        mut settings: ConnectSettings,
    ) -> Self {
        Self::prepare(move || {
            let server = start().map_err(|error| {
                Reason::Setup.because(format!("cannot host: {:#}", anyhow::Error::from(error)))
            })?;
            let mut address = server.address();
            if address.ip().is_unspecified() {
                address.set_ip(match address {
                    SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
                    SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
                });
            }
            settings.address = address.to_string();
            settings.fingerprint = Some(server.fingerprint());
            Ok((Self::Joining(Client::connect(settings)), Some(Hosted(Some(server)))))
        })
    }

    pub fn replay(file: PathBuf) -> Self {
        Self::prepare(move || {
            let bytes = std::fs::read(&file).map_err(|error| unplayable(&file, error))?;
            let playback = Playback::open(bytes).map_err(|error| unplayable(&file, error))?;
            Ok((Self::Replay(playback.into(), file), None))
        })
    }

    fn prepare(work: impl FnOnce() -> Prepared<G> + Send + 'static) -> Self {
        let thread = std::thread::Builder::new().name("foretick-prepare".into());
        Self::Preparing(thread.spawn(work).ok())
    }

    /// Takes any step that is ready. Returns whether that was the last, which brings the first map.
    pub fn start(&mut self, hosted: &mut Option<Hosted>) -> Result<bool, Farewell> {
        match self {
            Self::Preparing(thread) if thread.as_ref().is_none_or(JoinHandle::is_finished) => {
                let failed = |text| Reason::Setup.because(text);
                let thread = thread.take().ok_or_else(|| failed("cannot start a thread"))?;
                (*self, *hosted) =
                    thread.join().map_err(|_| failed("the game panicked on its setup"))??;
                Ok(matches!(self, Self::Replay(..)))
            }
            Self::Joining(connecting) => {
                let Some(client) = connecting.poll().transpose()? else { return Ok(false) };
                *self = Self::Live(client.into());
                Ok(true)
            }
            _ => Ok(false),
        }
    }
}

pub fn unplayable(file: &Path, error: impl Error) -> Farewell {
    Reason::Setup.because(format!("cannot play {}: {error}", file.display()))
}

/// A server that stops on a thread of its own, since stopping waits for the rules' last requests.
pub struct Hosted(pub Option<Server>);

impl Drop for Hosted {
    fn drop(&mut self) {
        let (server, thread) = (self.0.take(), std::thread::Builder::new());
        if let Ok(thread) = thread.name("foretick-stop".into()).spawn(|| drop(server)) {
            foretick_transport::join_at_exit(thread, STOPPING);
        }
    }
}
