//! The real server with real bots on loopback, in turn with a bare quinn server.

use std::net::Ipv4Addr;
use std::thread::sleep;
use std::time::Duration;

use anyhow::ensure;
use cpu_time::ProcessTime;
use foretick::arena::{Arena, Mode, Setup};
use foretick::{RoomStats, Server, ServerSettings};

use crate::crowd::Crowd;
use crate::spread::Spread;
use crate::{bare, live_heap};

/// Long enough for a room of 64 or more to finish the fast phase of training its codebook.
const WARM_UP: Duration = Duration::from_secs(14);
pub const MEASURED: Duration = Duration::from_secs(4);
/// A round counts only if this share of the datagrams flowed each way. A starved server sheds
/// snapshots, which would flatter it.
const LEAST_FLOW: f64 = 0.95;

/// The mean payload of a datagram, in bytes.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub down: usize,
    pub up: usize,
}

pub struct Cost {
    /// The process's CPU time for each player's tick, the kernel's part included.
    pub micros: f64,
    /// The share of player ticks with a datagram to the client, and with an input from it.
    pub sent: f64,
    pub heard: f64,
    /// Live bytes for each connection, beyond those of the server before anyone came.
    pub heap: f64,
}

/// Also returns the share of updates that waited for a later snapshot.
fn measure(count: usize) -> anyhow::Result<(Cost, Sizes, f64)> {
    let mut settings = ServerSettings::default();
    (settings.listen, settings.room.max_players) = ((Ipv4Addr::LOCALHOST, 0).into(), count);
    let server = Server::start::<Arena>(&Setup::built_in(Mode::Free), settings)?;
    let empty = live_heap();
    let mut crowd = Crowd::join("bots", server.address(), &[count, 1, 0])?;
    sleep(WARM_UP);

    let (before, start) = (server.stats(), ProcessTime::now());
    sleep(MEASURED);
    let (after, cpu) = (server.stats(), start.elapsed());
    crowd.check()?;
    let mut counts = RoomStats::default();
    counts.add_difference(after.totals, before.totals);
    ensure!(after.players == count && counts.snapshots > 0, "the room was not full and running");
    let player_ticks = counts.player_ticks as f64;
    let cost = Cost {
        micros: cpu.as_secs_f64() * 1e6 / player_ticks,
        sent: counts.snapshots as f64 / player_ticks,
        heard: 1.0 - counts.stand_ins as f64 / player_ticks,
        heap: (live_heap() - empty) / count as f64,
    };
    let sizes = Sizes {
        down: (counts.bytes_sent as f64 / counts.snapshots as f64).round() as usize,
        up: (counts.bytes_received as f64 / player_ticks).round() as usize,
    };
    Ok((cost, sizes, counts.updates_deferred as f64 / (counts.snapshots as f64 * count as f64)))
}

pub fn compare(count: usize, rounds: u8) -> anyhow::Result<()> {
    println!("{count} players over QUIC on loopback");
    let mut pairs = Vec::new();
    for round in 1..=rounds {
        let (real, sizes, deferred) = measure(count)?;
        let pair = [real, bare::measure(count, sizes)?];
        let counts = pair.iter().all(|cost| cost.sent.min(cost.heard) >= LEAST_FLOW);
        let [real, bare] = pair.each_ref().map(|Cost { micros, sent, heard, .. }| {
            format!("{micros:.1} µs, sent {:.0} %, heard {:.0} %", sent * 100.0, heard * 100.0)
        });
        println!(
            "  round {round}: {} B down, {} B up, {:.0} % deferred; Foretick {real}; bare {bare}{}",
            sizes.down,
            sizes.up,
            deferred * 100.0,
            if counts { "" } else { "; left out" }
        );
        pairs.extend(counts.then_some(pair));
    }
    ensure!(!pairs.is_empty(), "the machine is too busy to carry {count} players");

    let spread = |figure: fn(&[Cost; 2]) -> f64| Spread::of(pairs.iter().map(figure));
    let (ratio, heap) =
        (spread(|[real, bare]| real.micros / bare.micros), spread(|[real, _]| real.heap / 1024.0));
    println!("  Foretick, µs a player tick   {}", spread(|[real, _]| real.micros));
    println!("  bare quinn, µs a player tick {}", spread(|[_, bare]| bare.micros));
    println!("  ratio                        {ratio:.2}, {}", ratio.against(0.8));
    println!("  Foretick, KiB a connection   {heap}, {}", heap.against(96.0));
    println!("  bare quinn, KiB a connection {}", spread(|[_, bare]| bare.heap / 1024.0));
    Ok(())
}
