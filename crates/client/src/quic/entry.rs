//! A client's way into a room, on the network's thread.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foretick_proto::control::{Farewell, Hello, Reason, Welcome};
use foretick_proto::text::plain;
use foretick_shared_sim::Game;
use foretick_transport::refused;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::ConnectSettings;
use super::carrier::{Carrier, Line};
use super::route::{Route, Wire, no_answer};
use super::shelf::Cache;
use crate::{Joining, Next, Tether};

/// The longest wait for each answer while joining. On an awful link a handshake can take 10 s.
const PATIENCE: Duration = Duration::from_secs(20);
/// QUIC's own retries back off, so after a run of losses a new dial is quicker than an old one.
const DIAL_GAP: Duration = Duration::from_millis(2500);
/// The longest wait for all answers together, and the bytes that each add a second to it.
const JOINING: (Duration, u32) = (Duration::from_secs(60), 10_000);

pub struct Joined<G> {
    pub game: Arc<G>,
    pub welcome: Welcome,
    pub line: Line,
    pub at: Instant,
}

type Report<G> = std::sync::mpsc::Sender<Result<Joined<G>, Farewell>>;

/// Joins, reports how that went, and then carries packets until either end leaves.
pub async fn run<G: Game>(settings: ConnectSettings, report: Report<G>) {
    let cannot_join = |farewell: &Farewell| {
        let text = format!("cannot join {}: {farewell}", plain(&settings.address, 256));
        report.send(Err(farewell.reason().because(text))).ok();
    };
    let (route, mut wire) = match reach(&settings).await {
        Ok(reached) => reached,
        Err(farewell) => return cannot_join(&farewell),
    };
    let ConnectSettings { room, name, spectator, token, cache, .. } = &settings;
    let mut tether = Tether::new(Hello::of::<G>(room, name, *spectator, token.as_ref()));
    match join(&mut tether, &mut wire, Cache(cache.clone())).await {
        Ok((game, welcome)) => {
            let (carrier, line) = Carrier::new(tether, &wire, &route);
            report.send(Ok(Joined { game, welcome, line, at: Instant::now() })).ok();
            carrier.run(wire, route).await;
        }
        Err(farewell) => {
            let closed = wire.close(&farewell);
            cannot_join(&farewell);
            closed.await;
        }
    }
}

async fn reach(settings: &ConnectSettings) -> Result<(Route, Wire), Farewell> {
    let route = Route::find(settings).await?;
    let wire = tokio::select! {
        wire = timeout(PATIENCE, dial_until_answered(&route)) => wire.map_err(|_| no_answer(PATIENCE))?,
        () = refused(route.server) => Err(Reason::Unreachable.because("no server is listening there")),
    };
    Ok((route, wire?))
}

async fn dial_until_answered(route: &Route) -> Result<Wire, Farewell> {
    let (mut dials, mut number) = (JoinSet::new(), 0);
    loop {
        dials.spawn(route.clone().dial(number, PATIENCE));
        number += 1;
        if let Ok(Some(Ok(outcome))) = timeout(DIAL_GAP, dials.join_next()).await {
            return outcome;
        }
    }
}

async fn join<G: Game>(
    tether: &mut Tether,
    wire: &mut Wire,
    cache: Cache,
) -> Result<(Arc<G>, Welcome), Farewell> {
    let (mut next, mut state) = (Next::Send(tether.hello()), (Joining::default(), cache));
    let mut time_left = JOINING.0;
    loop {
        match next {
            Next::Play(game, welcome) => return Ok((game, welcome)),
            // If this fails, so does the read, which has the server's reason.
            Next::Send(message) => _ = timeout(PATIENCE, wire.writer.write_all(&message)).await,
            Next::Wait => {}
        }
        let for_joining = async {
            loop {
                let body = wire.reader.next().await?;
                if tether.receive(&body)? {
                    return Ok::<_, Farewell>(body);
                }
            }
        };
        let asked = Instant::now();
        let body = timeout(PATIENCE, for_joining).await.map_err(|_| no_answer(PATIENCE))??;
        time_left += Duration::from_secs(body.len() as u64) / JOINING.1;
        time_left = time_left
            .checked_sub(asked.elapsed())
            .ok_or_else(|| Reason::Unreachable.because("the server sends the level too slowly"))?;
        // Building a large level takes a while, and other clients share this thread.
        let work =
            tokio::task::spawn_blocking(move || (state.0.receive(&body, &mut state.1), state));
        let outcome;
        (outcome, state) = work
            .await
            .map_err(|_| Reason::Setup.because("the game panicked on the server's setup"))?;
        next = outcome?;
    }
}
