//! What the server costs: against bare quinn, as the world grows, and in memory.
//!
//! `docs/benchmarks.md` has the method and the figures.

mod bare;
mod carriers;
mod crowd;
mod field;
mod load;
mod quic;
mod scale;
mod spread;

use std::alloc::System;
use std::net::SocketAddr;

use clap::{Parser, Subcommand};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// The default of a room, in ticks a second.
const TICK_RATE: u32 = 60;

#[derive(Parser)]
struct Flags {
    #[command(subcommand)]
    job: Option<Job>,
    /// How often each side is measured
    #[arg(long, global = true, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// `cargo bench` passes it and `cargo test --all-targets` does not.
    #[arg(long, global = true, hide = true)]
    bench: bool,
}

#[derive(Subcommand)]
enum Job {
    /// CPU time and heap over real QUIC on loopback, against a bare quinn server
    Quic {
        #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
        players: u16,
    },
    /// Time and heap of 2,560 players against 256, at the same density
    Scale,
    /// The bundled game with light bots over real QUIC on loopback, and a few full ones among them
    Load {
        #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=64))]
        rooms: u16,
        /// In each room
        #[arg(long, default_value_t = 1000)]
        players: u16,
        /// How many of them join while the match runs
        #[arg(long, default_value_t = 200)]
        wave: u16,
    },
    /// The delay over QUIC and over a WebSocket on a named link; it needs Linux, root, ip and socat
    Carriers { link: String },
    #[command(hide = true)]
    CarriersServer,
    #[command(hide = true)]
    CarriersBots { fingerprint: foretick::Fingerprint },
    #[command(hide = true)]
    Bots { server: SocketAddr, count: usize, rooms: usize, light: u8 },
    #[command(hide = true)]
    BareClients { server: SocketAddr, count: usize, bytes: usize },
}

fn main() -> anyhow::Result<()> {
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let Flags { job, rounds, .. } = Flags::parse();
    match job {
        Some(Job::Quic { players }) => quic::compare(players.into(), rounds),
        Some(Job::Scale) => scale::compare(rounds),
        Some(Job::Load { rooms, players, wave }) => {
            load::run(rooms.into(), players.into(), wave.into())
        }
        Some(Job::Carriers { link }) => carriers::compare(&link),
        Some(Job::CarriersServer) => carriers::serve(),
        Some(Job::CarriersBots { fingerprint }) => carriers::play(fingerprint),
        Some(Job::Bots { server, count, rooms, light }) => {
            crowd::play_bots(server, count, rooms, light > 0)
        }
        Some(Job::BareClients { server, count, bytes }) => bare::play_clients(server, count, bytes),
        None => {
            quic::compare(64, rounds)?;
            quic::compare(256, rounds)?;
            scale::compare(rounds)
        }
    }
}

/// The bytes that this process has allocated and not freed.
fn live_heap() -> f64 {
    let stats = HEAP.stats();
    stats.bytes_allocated as f64 - stats.bytes_deallocated as f64
}
