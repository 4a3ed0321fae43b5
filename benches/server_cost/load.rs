//! One server under its full load: light bots in another process, and a few full ones to show that it still plays.

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use cpu_time::ProcessTime;
use foretick::arena::{Arena, Mode, Setup};
use foretick::glam::{DVec3, Vec3};
use foretick::movement::{Mesh, PlayerSettings};
use foretick::{Bots, Rng, RoomStats, Server, ServerSettings};

use crate::TICK_RATE;
use crate::crowd::{Crowd, bot};

const FULL_BOTS: usize = 8;
/// Square metres for each player, and the view distance in metres at which one then sees about 30 others.
const DENSITY: (f32, f32) = (100.0, 31.0);
const WARM_UP: Duration = Duration::from_secs(15);
const MEASURED: Duration = Duration::from_secs(20);

/// A walled floor, with a spawn for each player.
fn yard(players: usize) -> anyhow::Result<Setup> {
    let (half, mut rng) = ((players as f32 * DENSITY.0).sqrt() / 2.0, Rng::new(1));
    let corners = [(-half, -half), (-half, half), (half, half), (half, -half)];
    let vertices =
        [0.0, 8.0].into_iter().flat_map(|y| corners.map(|(x, z)| Vec3::new(x, y, z))).collect();
    let walls =
        (0..4).flat_map(|a| [[a, a + 4, (a + 1) % 4], [(a + 1) % 4, a + 4, (a + 1) % 4 + 4]]);
    let mesh = Mesh { vertices, triangles: walls.chain([[0, 1, 2], [0, 2, 3]]).collect() };
    let mut along = || f64::from(rng.between(1.0 - half, half - 1.0));
    let spawns = (0..players).map(|_| DVec3::new(along(), 0.1, along())).collect();
    Setup::new(Mode::Arena, Some(mesh), spawns, PlayerSettings::default())
        .map_err(anyhow::Error::msg)
}

/// Runs the full bots until it `is_over`, and prints what the server and they did meanwhile.
fn measure(
    title: &str,
    server: &Server,
    bots: &mut Bots<Arena>,
    mut is_over: impl FnMut(Duration) -> bool,
) -> anyhow::Result<()> {
    let (before, played, start, cpu) =
        (server.stats(), bots.stats(), Instant::now(), ProcessTime::now());
    while !is_over(start.elapsed()) {
        bots.play(Duration::from_millis(100), |_, _| {})?;
    }
    let (after, seconds, mut counts) =
        (server.stats(), start.elapsed().as_secs_f64(), RoomStats::default());
    counts.add_difference(after.totals, before.totals);
    let (cores, full) = (cpu.elapsed().as_secs_f64() / seconds, (bots.stats() - played).figures());
    let percent = |part: u64, whole: u64| 100.0 * part as f64 / whole as f64;
    println!("{title}, over {seconds:.1} s");
    println!(
        "  the server: {cores:.2} cores, {:.1} µs a player tick, {:.1} ticks a second in each room, {:.1} % overran, {:.1} % shed",
        cores * seconds * 1e6 / counts.player_ticks as f64,
        counts.ticks as f64 / seconds / after.rooms as f64,
        percent(after.overruns - before.overruns, counts.ticks),
        percent(counts.ticks_shed, counts.ticks),
    );
    println!(
        "  all {} players: {:.2} % of inputs late",
        after.players,
        percent(counts.stand_ins, counts.player_ticks)
    );
    println!(
        "  the full bots: {:.1} others seen, {:.1} of {TICK_RATE} updates a second, {:.2} % late, {} desyncs",
        full.seen_players, full.update_hz, full.late_percent, full.corrections.desync
    );
    Ok(())
}

/// Fills `rooms` with `players` each, the last `wave` of them while the match runs.
pub fn run(rooms: usize, players: usize, wave: usize) -> anyhow::Result<()> {
    let first =
        (rooms * players).checked_sub(wave + FULL_BOTS).context("there are too few players")?;
    let mut settings = ServerSettings::default();
    (settings.listen, settings.max_connections) = ((Ipv4Addr::LOCALHOST, 0).into(), 4096);
    (settings.room.max_players, settings.room.view_distance) =
        (players + FULL_BOTS, Some(DENSITY.1));
    let server = Server::start::<Arena>(&yard(players)?, settings)?;
    let address = server.address();
    let join = move |count| Crowd::join("bots", address, &[count, rooms, 1]);
    let mut crowds = vec![join(first)?];
    let mut bots =
        Bots::join(FULL_BOTS, 2, |number| bot(address, rooms - 1 - number % rooms, false))?;
    bots.play(WARM_UP, |_, _| {})?;
    if wave > 0 {
        let joining = std::thread::spawn(move || join(wave));
        measure(&format!("While {wave} join"), &server, &mut bots, |_| joining.is_finished())?;
        crowds.push(joining.join().ok().context("the wave panicked")??);
        bots.play(WARM_UP, |_, _| {})?;
    }
    measure(&format!("{rooms} × {players} players"), &server, &mut bots, |span| span >= MEASURED)?;
    ensure!(server.stats().players == rooms * players, "not every player is there");
    crowds.iter_mut().try_for_each(Crowd::check)
}
