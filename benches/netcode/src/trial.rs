//! Plays a match with live clients and checks it, then times a lone server on what they sent.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Context, ensure};
use mock_instant::global::MockClock;
use rustix::time::{ClockId, clock_gettime};

use crate::contender::{Contender, End, Packet};
use crate::movement::{Body, Steer, TICK};

const MEASURED: usize = 60;
/// Nothing is lost in this many last ticks, so that no client has to guess at what is checked.
const HEALED: usize = 8;
/// How many ticks a client may draw others behind the server, or itself ahead.
const SLACK: usize = 20;
/// How far from a player's true path a client may hold it, in metres.
const TOLERANCE: f32 = 0.005;
/// The same if updates were deferred, since a client then guesses, and can miss a jump or a landing.
const GUESSING: f32 = 0.5;

/// A match that has been played and checked.
pub struct Trial<'a> {
    pub contender: &'a dyn Contender,
    players: usize,
    /// What reached the server before each tick.
    recorded: Vec<Vec<Packet>>,
    /// The bytes that the server wrote in the measured ticks, and the players after them.
    outcome: (usize, Vec<Body>),
    /// The share of updates that did not fit their tick's packet.
    pub deferred: f64,
}

impl<'a> Trial<'a> {
    pub fn record(contender: &'a dyn Contender, players: usize) -> anyhow::Result<Self> {
        let mut server = contender.server(players);
        let mut clients: Vec<_> = (0..players).map(|number| contender.client(number)).collect();
        let (warm_up, mut recorded, mut bytes) = (contender.warm_up(players), Vec::new(), 0);
        let (mut history, mut deferred) = (VecDeque::<Vec<Body>>::new(), 0);
        for count in 0..warm_up + MEASURED {
            MockClock::advance(TICK);
            if count + HEALED == warm_up + MEASURED {
                clients.iter_mut().for_each(|client| client.heal());
            }
            let mut up = Vec::new();
            for client in &mut clients {
                client.tick();
                client.collect(&mut up);
            }
            let deferred_before = server.deferred_updates();
            let (_, down) = serve(&mut *server, &up);
            recorded.push(up);
            let bodies = server.bodies();
            if count >= warm_up {
                let before = history.back().context("there was no warm-up")?;
                ensure!(
                    bodies.len() == players && bodies == advanced(before, server.latest_tick()),
                    "the server did not simulate every client's input at tick {count}"
                );
                let mut served = vec![false; players];
                down.iter().for_each(|packet| served[packet.client] = true);
                ensure!(!served.contains(&false), "a client got nothing at tick {count}");
                deferred += server.deferred_updates() - deferred_before;
                bytes += size(&down);
            }
            history.drain(..history.len().saturating_sub(SLACK));
            history.push_back(bodies);
            down.into_iter().for_each(|packet| clients[packet.client].deliver(packet));
        }

        let outcome = (bytes, server.bodies());
        let mut path = Vec::from(history);
        for tick in (server.latest_tick() + 1..).take(SLACK) {
            path.push(advanced(&path[path.len() - 1], tick));
        }
        let tolerance = if deferred == 0 { TOLERANCE } else { GUESSING };
        for (number, client) in clients.iter_mut().enumerate() {
            check_view(&client.bodies(), &path, tolerance)
                .with_context(|| format!("client {number}"))?;
        }
        let deferred = deferred as f64 / (MEASURED * players * players) as f64;
        Ok(Self { contender, players, recorded, outcome, deferred })
    }

    /// What a client is sent about one player in one tick, with its share of the library's headers.
    pub fn bytes_per_update(&self) -> f64 {
        self.outcome.0 as f64
            / (MEASURED * self.players * self.players) as f64
            / (1.0 - self.deferred)
    }

    /// The mean CPU time of a measured tick in a new server, with no client to share its cache.
    pub fn replay(&self) -> anyhow::Result<Duration> {
        let (mut server, mut cpu, mut bytes) =
            (self.contender.server(self.players), Duration::ZERO, 0);
        for (count, up) in self.recorded.iter().enumerate() {
            MockClock::advance(TICK);
            let (spent, down) = serve(&mut *server, up);
            if count >= self.recorded.len() - MEASURED {
                cpu += spent;
                bytes += size(&down);
            }
        }
        ensure!(server.bodies() == self.outcome.1, "the replay ended in another state");
        // The peers' packets vary a little with the order of their hash maps.
        ensure!(bytes.abs_diff(self.outcome.0) * 100 <= bytes, "the replay wrote other packets");
        Ok(cpu / MEASURED as u32)
    }
}

/// Runs one tick, and returns its CPU time and its packets.
fn serve(server: &mut dyn End, up: &[Packet]) -> (Duration, Vec<Packet>) {
    for packet in up {
        // A buffer of its own, fresh in the cache, as it would be from a socket.
        server.deliver(Packet { bytes: packet.bytes.to_vec().into(), ..*packet });
    }
    let start = cpu_time();
    server.tick();
    let (spent, mut down) = (cpu_time() - start, Vec::new());
    server.collect(&mut down);
    (spent, down)
}

fn cpu_time() -> Duration {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn size(packets: &[Packet]) -> usize {
    packets.iter().map(|packet| packet.bytes.len()).sum()
}

/// What `tick` must make of the players, if every input arrives.
fn advanced(bodies: &[Body], tick: u32) -> Vec<Body> {
    let advance = |(player, body): (usize, &Body)| body.advanced(Steer::scripted(player, tick));
    bodies.iter().enumerate().map(advance).collect()
}

/// Checks that a client holds every player, somewhere on its true path.
fn check_view(view: &[Body], path: &[Vec<Body>], tolerance: f32) -> anyhow::Result<()> {
    ensure!(view.len() == path[0].len(), "it holds {} players", view.len());
    for (player, Body { position, .. }) in view.iter().enumerate() {
        let gaps = path.windows(2).map(|pair| {
            let (from, to) = (pair[0][player].position, pair[1][player].position);
            let along = (*position - from).dot(to - from) / from.distance_squared(to).max(1e-9);
            position.distance(from.lerp(to, along.clamp(0.0, 1.0)))
        });
        let gap = gaps.fold(f32::INFINITY, f32::min);
        ensure!(gap <= tolerance, "it holds player {player} {gap} m from its path");
    }
    Ok(())
}
