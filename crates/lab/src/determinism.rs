//! Finds state that a game's step keeps outside its entities.

use std::collections::VecDeque;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use foretick_client::differences;
use foretick_proto::control;
use foretick_proto::setup::PackedSetup;
use foretick_shared_sim::game::{
    BotEvents, Command, Inputs, Outsiders, Set, Simulation, Stepper, Turn,
};
use foretick_shared_sim::glam::DVec3;
use foretick_shared_sim::{
    Audience, Bot, Claims, Entity, Game, PlayerId, Receipt, Replicate, RequestError, Rng, Scene,
    Tick,
};

use crate::LabError;

const TICK_RATE: u32 = 60;
/// How far each rewind goes back.
const DEPTH: usize = 8;

/// The world as a tick began.
#[derive(Clone)]
struct Around<S>(Rc<[Entity<S>]>);

impl<S: Replicate> Outsiders<S> for Around<S> {
    fn near(&mut self, centre: DVec3, radius: f64, found: &mut Vec<Entity<S>>) {
        let close = |at: DVec3| at.distance_squared(centre) <= radius * radius;
        found.extend(
            self.0.iter().filter(|entity| entity.state.position().is_some_and(close)).cloned(),
        );
    }
}

/// One player's step of one tick.
struct Played<G: Game> {
    tick: Tick,
    around: Around<G::State>,
    before: Set<G::State>,
    input: G::Input,
    after: Set<G::State>,
}

/// Gives each bot the latest tick's events. Each sees every entity.
fn deliver<G: Game>(simulation: &Simulation<G>, bots: &mut [BotEvents<G::Event>]) {
    for event in &simulation.outbox().events {
        for (bot, player) in bots.iter_mut().zip((1..).map(PlayerId)) {
            let hears = match &event.to {
                Audience::Player(one) => *one == player,
                Audience::Group(players) => players.contains(&player),
                _ => true,
            };
            bot.heard.extend(hears.then(|| control::parse(&event.bytes).ok()).flatten());
        }
    }
}

/// Plays a game with `bots` bots for `ticks` ticks. After each tick it rewinds every player by up
/// to 8 ticks, replays them on a second copy of the game, and compares every bit.
///
/// Call it from a test. It needs no link, so it finds in a second what would otherwise show up as
/// a rare desync. It has no hooks, so every request fails and the game stays on this setup.
///
/// # Errors
/// Names the first tick and the fields that came out differently, or the first state with a NaN,
/// or says that no bot did anything.
pub fn check_determinism<G: Game>(
    setup: &G::Setup,
    bots: u32,
    ticks: u32,
    seed: u64,
) -> Result<(), LabError> {
    let error = |error: &dyn fmt::Display| LabError(error.to_string());
    let setup = PackedSetup::pack::<G>(setup).map_err(|e| error(&e))?;
    let build = || setup.build::<G>().map_err(|e| error(&e));
    let (game, replayer) = (Arc::new(build()?), build()?);
    let mut simulation = Simulation::new(game.clone(), Tick(0), TICK_RATE, seed, "main");
    let (mut rng, mut stepper, mut scene) =
        (Rng::new(seed), Stepper::new(TICK_RATE), Scene::default());
    let mut players: Vec<(G::Brain, VecDeque<Played<G>>)> =
        (0..bots).map(|_| Default::default()).collect();
    let mut events: Vec<BotEvents<G::Event>> = (0..bots).map(|_| Default::default()).collect();
    let join = |number| Command::Join {
        player: PlayerId(number),
        name: format!("bot-{number}"),
        spectator: false,
        claims: Claims::default(),
    };
    let mut commands: Vec<_> = (1..=bots).map(join).collect();

    let mut common_ticks = VecDeque::new();
    let (idle, mut exercised) = (G::Input::default().snapped(), false);
    for _ in 0..ticks {
        let world: Rc<[_]> = simulation.world().entities().into();
        let common = simulation.common().set.clone();
        let draw =
            |scene: &mut Scene<_>| scene.rebuild(|entities| entities.extend_from_slice(&world));
        let (mut turns, mut sets, tick) = (Vec::new(), Vec::new(), simulation.world().tick() + 1);
        for (((brain, _), events), player) in
            players.iter_mut().zip(&mut events).zip((1..).map(PlayerId))
        {
            let set = simulation.set_of(player).map(|(set, _)| set.clone()).unwrap_or_default();
            let mut bot = Bot::new(
                player,
                1.0 / TICK_RATE as f32,
                &mut rng,
                if G::PREDICT_EVERYONE { &common.entities } else { &set.entities },
                (&mut scene, &draw),
                simulation.world().shared(),
                events,
            );
            turns.push(Turn {
                player,
                input: game.bot(brain, &mut bot).snapped(),
                made_for: tick,
                pressed: true,
            });
            sets.push(set);
            events.heard.clear();
            commands.extend(events.sent.drain(..).map(|event| Command::Event(player, event)));
        }
        let rewind = &mut |_, drawn: &mut Vec<_>| {
            drawn.extend_from_slice(&world);
            (Receipt::default(), None)
        };
        simulation.advance(&turns, commands.drain(..), rewind, &mut |_| {});
        deliver(&simulation, &mut events);
        let unanswered = || Err(RequestError::Failed("`check_determinism` has no hooks".into()));
        commands.extend(
            simulation.output.asked.iter().map(|&(id, _)| Command::Answer(id, unanswered())),
        );
        if let Some(nan) = simulation.world().first_nan() {
            return Err(error(&nan));
        }

        for ((Turn { player, input, .. }, before), (_, played)) in
            turns.into_iter().zip(sets).zip(&mut players)
        {
            let Some((served, touched)) = simulation.set_of(player) else { continue };
            let (mut around, mut after) = (Around(world.clone()), served.clone());
            // The rules may have changed what the step made, so the server's copy makes it again.
            if touched {
                after.clone_from(&before);
                stepper.run(&*game, tick, &Inputs::Player(player, &input), &mut after, &mut around);
            }
            played.drain(..played.len().saturating_sub(DEPTH - 1));
            exercised |= input != idle && !before.entities.is_empty();
            played.push_back(Played { tick, around, before, input, after });
            for Played { tick, around, before, input, after } in played.iter_mut() {
                let mut set = before.clone();
                stepper.run(&replayer, *tick, &Inputs::Player(player, input), &mut set, around);
                compare(*tick, &player, &set, after)?;
            }
        }
        if G::PREDICT_EVERYONE {
            let (inputs, after) =
                (simulation.common().inputs.clone(), simulation.common().stepped.clone());
            exercised |=
                inputs.iter().any(|(_, input)| *input != idle) && !common.entities.is_empty();
            common_ticks.drain(..common_ticks.len().saturating_sub(DEPTH - 1));
            common_ticks.push_back((tick, common, inputs, after));
            for (tick, before, inputs, after) in &common_ticks {
                let mut set = before.clone();
                stepper.run(&replayer, *tick, &Inputs::Everyone(inputs), &mut set, &mut ());
                compare(*tick, &"the common set", &set, after)?;
            }
        }
    }
    let untested = "nothing was tested: no bot with an entity made an input. Does the game have a `Game::bot`?";
    exercised.then_some(()).ok_or_else(|| LabError(untested.into()))
}

fn compare<S: Replicate>(
    tick: Tick,
    whose: &dyn fmt::Display,
    replayed: &Set<S>,
    first: &Set<S>,
) -> Result<(), LabError> {
    if replayed == first {
        return Ok(());
    }
    let fields = differences(replayed, first).join("; ");
    Err(LabError(format!(
        "tick {tick} of {whose} gave another result when it was replayed: {fields}"
    )))
}
