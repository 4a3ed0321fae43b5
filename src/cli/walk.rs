//! `foretick walk`: one player and a script of inputs, for reproducing a movement problem.

use std::io::{self, BufWriter, Write};
use std::iter;
use std::path::PathBuf;

use anyhow::Context;
use foretick_proto::control::Pace;
use foretick_shared_sim::Replicate;
use foretick_shared_sim::glam::{DVec3, Vec3};
use foretick_shared_sim::movement::{Level, PlayerState, Surroundings, simulate};
use serde::Serialize;

use super::config::ConfigFlag;
use super::level_flags::LevelFlags;
use super::movement::MovementFlags;
use super::point::parse_point;
use super::script;

/// Walk one player through a level, with no network, and print each tick as a line of JSON
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A glTF, GLB or OBJ file
    level: PathBuf,
    #[command(flatten)]
    options: LevelFlags,
    /// Where the lowest point of the player's capsule starts, in metres
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_point, allow_hyphen_values = true)]
    from: DVec3,
    /// The velocity at the start, in m/s
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_point, allow_hyphen_values = true)]
    #[arg(default_value = "0,0,0")]
    velocity: DVec3,
    /// Lines such as {"ticks":30,"move":[0,1],"yaw":90,"pitch":0,"jump":false,"run":false,"crouch":false}
    #[arg(long, value_name = "FILE")]
    inputs: PathBuf,
    /// Ticks a second
    #[arg(long, value_name = "HZ", default_value_t = 60)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=i64::from(Pace::MAX_TICK_RATE)))]
    tick_rate: u16,
    /// Changes nothing: the output is always JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    _config: ConfigFlag,
    #[command(flatten)]
    movement: MovementFlags,
}

#[derive(Serialize)]
struct Row {
    tick: u64,
    position: DVec3,
    velocity: Vec3,
    grounded: bool,
    crouched: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let script = script::read(&args.inputs).with_context(|| args.inputs.display().to_string())?;
    let geometry = args.options.load(&args.level)?.geometry;
    let level =
        Level::from_geometry(&geometry).with_context(|| args.level.display().to_string())?;
    let (mut settings, surroundings) = (args.movement.settings()?, Surroundings::new(&level));
    settings.mask = settings.mask.without(crate::arena::STOPS_SHOTS);
    let dt = 1.0 / f32::from(args.tick_rate);

    // The start and the inputs take their wire form, as in a game. `simulate` snaps its own result.
    let mut state =
        PlayerState { velocity: args.velocity.as_vec3(), ..PlayerState::at(args.from) }.snapped();
    let inputs =
        script.iter().flat_map(|line| iter::repeat_n(line.input.snapped(), line.ticks as usize));

    let mut out = BufWriter::new(io::stdout().lock());
    for (input, tick) in inputs.zip(1..) {
        (state, _) = simulate(&state, &input, &settings, &surroundings, dt);
        let PlayerState { position, velocity, grounded, crouched, .. } = state;
        let row = Row { tick, position, velocity, grounded, crouched };
        writeln!(out, "{}", serde_json::to_string(&row)?)?;
    }
    Ok(out.flush()?)
}
