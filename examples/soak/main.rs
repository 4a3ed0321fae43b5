//! 64 bots on the `awful` link join, leave and are killed, for 20 minutes or the number given.
//! It fails on a desync, a panic, a lost bot, a replay that differs, or memory that is not flat.
//!
//!     cargo run --release --example soak

mod child;

use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use foretick::Rng;

use self::child::{Child, Memory};

/// One group stays throughout. The others come and go, and one of those opens a new room each time.
/// Joining on this link is slow, so it takes ten to keep eight playing.
const GROUPS: usize = 10;
const GROUP_SIZE: usize = 8;
/// How much more memory the last quarter may take than the second. The first is for warming up.
const MOST_GROWTH: f64 = 1.1;
/// How much more heap the emptied server may hold than the new one did, in MiB.
const MOST_LEFT_OVER: f64 = 2.0;
/// For the seats of killed bots to be given up.
const EMPTYING: Duration = Duration::from_secs(180);
const SECOND: Duration = Duration::from_secs(1);

fn main() -> anyhow::Result<ExitCode> {
    let minutes = match std::env::args().nth(1).as_deref() {
        Some("server" | "bots" | "replay" | "key") => return Ok(child::main()),
        Some(text) => text.parse::<u16>().ok().filter(|&n| n > 0).context("expected minutes")?,
        None => 20,
    };
    let folder = tempfile::Builder::new().prefix("soak-").tempdir()?.keep();
    soak(&folder, 60 * u32::from(minutes)).with_context(|| {
        format!("the soak failed; its logs and replays are in {}", folder.display())
    })?;
    std::fs::remove_dir_all(folder)?;
    println!("The soak holds.");
    Ok(ExitCode::SUCCESS)
}

struct Group {
    bots: Child,
    /// The seconds of play after which it is killed, unless it is one that leaves.
    killed_after: Option<u64>,
    name: String,
}

#[derive(Default)]
struct Tally {
    started: u64,
    left: u64,
    killed: u64,
}

fn soak(folder: &Path, seconds: u32) -> anyhow::Result<()> {
    Child::start(folder, "key", "key --secret secret")?.wait()?;
    // The seats of killed bots are kept for a while, on top of the 64.
    let hosting =
        "--listen 127.0.0.1:0 --token-secret-file secret --record replays --max-players 256";
    let mut server = Child::start(folder, "server", &format!("server --json {hosting}"))?;
    while server.seconds < 2 {
        ensure!(server.is_running()?, "the server ended");
        std::thread::sleep(SECOND);
    }
    let (address, new) = (server.address.clone(), server.memory);

    let (mut luck, mut tally) = (Rng::new(1), Tally::default());
    let mut start = |place: usize, before: Option<&Group>, number: u64| {
        let was_killed = before.is_some_and(|old| old.killed_after.is_some());
        let (span, is_killed) = match place {
            0 => (seconds.into(), false),
            // Resident memory follows the most rooms that were ever open. With a steady beat, that
            // peak comes in the first quarter, and not by luck in a later one.
            1 => (35, !was_killed),
            _ => (20 + luck.bits() % 100, luck.bits().is_multiple_of(2)),
        };
        // Half of the killed come back under their names, and take over their seats.
        let returning = before.filter(|_| was_killed && place > 1 && luck.bits().is_multiple_of(2));
        let name = returning.map_or(format!("group{number}"), |old| old.name.clone());
        let room = if place == 1 { &name } else { "main" };
        let play = span + 60 * u64::from(is_killed);
        let args = format!(
            "bots --json --net awful --connect {address} --token-secret-file secret \
             --count {GROUP_SIZE} --name {name} --room {room} --seed {number} --seconds {play}"
        );
        let bots = Child::start(folder, &format!("bots-{number}"), &args)?;
        anyhow::Ok(Group { bots, killed_after: is_killed.then_some(span), name })
    };
    let mut groups = Vec::new();
    for place in 0..GROUPS {
        tally.started += 1;
        groups.push(start(place, None, tally.started)?);
    }

    let (began, mut samples) = (Instant::now(), Vec::new());
    for second in 1..=seconds {
        std::thread::sleep((SECOND * second).saturating_sub(began.elapsed()));
        ensure!(server.is_running()?, "the server ended");
        for (place, group) in groups.iter_mut().enumerate() {
            if !group.bots.is_running()? {
                tally.left += 1;
            } else if group.killed_after.is_some_and(|span| group.bots.seconds >= span) {
                tally.killed += 1;
            } else {
                continue;
            }
            group.bots.kill()?;
            tally.started += 1;
            *group = start(place, Some(group), tally.started)?;
        }
        let playing = groups.iter().filter(|group| group.bots.seconds > 0).count() * GROUP_SIZE;
        samples.push((server.memory, groups[0].bots.memory, playing));
        if second % 60 == 0 {
            let (minute, seats, memory) = (second / 60, server.players, server.memory);
            let stayers = groups[0].bots.memory;
            println!(
                "{minute:>3} min: {playing} playing, {seats} seats. Server: {memory}. Stayers: {stayers}."
            );
        }
    }
    groups.iter_mut().try_for_each(|group| group.bots.kill())?;
    let [started, left, killed] =
        [tally.started, tally.left, tally.killed].map(|n| n * GROUP_SIZE as u64);
    let playing = samples.iter().map(|sample| sample.2).sum::<usize>() / samples.len();
    println!(
        "{started} bots came, {left} left and {killed} were killed; {playing} played on average."
    );

    // On a busy machine the soak still judges, but of fewer ticks.
    println!("{:.1} % of the server's ticks overran.", server.overrun_percent());

    let emptied = empty(&mut server)?;
    server.kill()?;
    verify_replays(folder)?;
    let server = growth("The server", samples.iter().map(|sample| sample.0).collect());
    let bots = growth("The bots who stayed", samples.iter().map(|sample| sample.1).collect());
    println!("The new server: {new}. Emptied: {emptied}.");
    ensure!(server <= MOST_GROWTH && bots <= MOST_GROWTH, "memory grew");
    ensure!(emptied.heap - new.heap <= MOST_LEFT_OVER, "the emptied server still holds memory");
    Ok(())
}

/// Waits until the last seat is given up, and gives the server's memory after that.
fn empty(server: &mut Child) -> anyhow::Result<Memory> {
    let (began, mut empty_for) = (Instant::now(), 0);
    while empty_for < 10 {
        ensure!(server.is_running()?, "the server ended");
        ensure!(began.elapsed() < EMPTYING, "{} seats were never given up", server.players);
        empty_for = if server.players == 0 { empty_for + 1 } else { 0 };
        std::thread::sleep(SECOND);
    }
    Ok(server.memory)
}

fn verify_replays(folder: &Path) -> anyhow::Result<()> {
    let files = folder.join("replays").read_dir()?.collect::<Result<Vec<_>, _>>()?;
    for file in &files {
        let args = format!("replay --json --verify replays/{}", file.file_name().display());
        let last = Child::start(folder, "replay", &args)?.wait()?;
        ensure!(last["complete"] == true, "{} was cut short", file.path().display());
    }
    println!("{} replays simulate again to the same result.", files.len());
    Ok(())
}

/// The last quarter's mean over the second's, for the heap or resident memory, whichever grew more.
fn growth(who: &str, samples: Vec<Memory>) -> f64 {
    let quarter = samples.len() / 4;
    let [early, late] = [1, 3].map(|n| Memory::mean(&samples[n * quarter..][..quarter]));
    println!("{who}: {early} in the second quarter, {late} in the last.");
    (late.heap / early.heap).max(late.resident / early.resident)
}
