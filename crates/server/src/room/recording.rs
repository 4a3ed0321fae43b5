//! Notes what goes into each tick and what comes of it, and checks a replay by running it again.

use std::sync::Arc;

use foretick_proto::control::{self, Build, Pace};
use foretick_proto::input_log::{InputLayout, PackedInput};
use foretick_proto::record::{self, LARGE};
use foretick_proto::replay::{Head, Outcome, RecordedTick, RecordedTurn, Replay, ReplayError};
use foretick_proto::setup::PackedSetup;
use foretick_proto::snapshot::Identity;
use foretick_proto::text::plain;
use foretick_shared_sim::game::{Command, Simulation, Turn};
use foretick_shared_sim::replicate::Schema;
use foretick_shared_sim::{Entity, Game, PlayerId, Receipt, Replicate, Tick};

use super::RoomSettings;
use super::history::History;
use super::rewind::Plan;

/// The head of the replay of a room that is about to start.
pub fn head<G: Game>(settings: &RoomSettings, pace: Pace, setup: &PackedSetup) -> Head {
    Head {
        build: Build::of::<G>(),
        pace,
        start: settings.start_tick,
        seed: settings.seed.unwrap_or(0),
        room: settings.name.clone(),
        input: Schema::of::<G::Input>(),
        state: Schema::of::<G::State>(),
        setup: setup.bytes().to_vec(),
    }
}

fn lanes(value: &impl Replicate) -> Vec<i32> {
    let mut lanes = Vec::new();
    value.pack(&mut |lane| lanes.push(lane));
    lanes
}

pub struct Recording<S> {
    /// The latest tick.
    pub tick: RecordedTick,
    /// The packed setup that the next tick changes to.
    pub next_setup: Option<Vec<u8>>,
    /// The world before it.
    before: Vec<Entity<S>>,
}

impl<S: Replicate> Recording<S> {
    pub fn new() -> Self {
        Self { tick: RecordedTick::default(), next_setup: None, before: Vec::new() }
    }

    pub fn begin<G: Game>(
        &mut self,
        tick: Tick,
        turns: &[Turn<G::Input>],
        commands: &[Command<G::Event>],
    ) {
        let turn = |turn: &Turn<G::Input>| RecordedTurn {
            player: turn.player,
            lanes: lanes(&turn.input),
            late: (tick - turn.made_for) as u8,
        };
        let encode = |command: &Command<G::Event>| {
            command.clone().map_event(|event| record::encode(&event).ok())
        };
        self.tick = RecordedTick {
            turns: turns.iter().map(turn).collect(),
            commands: commands.iter().filter_map(encode).collect(),
            setup: self.next_setup.take(),
            ..RecordedTick::default()
        };
    }

    pub fn rewound(&mut self, receipt: Receipt, plan: &Plan) {
        self.tick.rewinds.push(record::encode(&(receipt, plan)).expect("a plan is plain data"));
    }

    pub fn end<G: Game<State = S>>(&mut self, simulation: &Simulation<G>) {
        let (world, mut before) = (simulation.world(), self.before.iter().peekable());
        let mut outcome = Outcome::default();
        for entity in world.entities() {
            outcome.removed.extend(
                std::iter::from_fn(|| before.next_if(|old| old.id() < entity.id())).map(Entity::id),
            );
            if before.next_if(|old| old.id() == entity.id()) != Some(entity) {
                outcome.changed.push((Identity::of(entity), lanes(&entity.state)));
            }
        }
        outcome.removed.extend(before.map(Entity::id));
        let events = simulation.outbox().events.iter();
        outcome.events.extend(events.map(|event| (event.to.clone(), event.bytes.clone())));
        let changed = simulation.output.changed.keys();
        outcome.shared.extend(changed.map(|key| (key.clone(), world.shared().entry(key).cloned())));
        self.tick.outcome = outcome;
        world.entities().clone_into(&mut self.before);
    }
}

/// Simulates a replay again from its inputs, and compares every tick with what it holds.
///
/// # Errors
/// At the first tick that differs, or if the replay is from another version of the game or of
/// Foretick's simulation.
pub fn verify_replay<G: Game>(replay: &mut Replay) -> Result<(), ReplayError> {
    let Head { build, pace, start, seed, room, setup, .. } = replay.recorded().0.clone();
    if let Some(difference) = Build::of::<G>().difference(&build, "this program", "the file") {
        return Err(ReplayError::Unsuited(format!(
            "it plays, but cannot be simulated again, being of {difference}"
        )));
    }
    let build = |setup: &[u8]| {
        let game = PackedSetup::from_bytes(setup.to_vec()).build::<G>();
        game.map(Arc::new).map_err(|error| ReplayError::Unsuited(error.to_string()))
    };
    let mut simulation = Simulation::new(build(&setup)?, start, pace.tick_rate.get(), seed, &room);
    let (mut history, mut recording, layout) =
        (History::new(), Recording::new(), InputLayout::of::<G::Input>());
    for number in 1..=replay.ticks() {
        replay.seek(number)?;
        let (recorded, tick) = (replay.recorded().1, simulation.world().tick() + 1);
        let turn = |turn: &RecordedTurn| {
            let mut input = PackedInput::default();
            (input.lanes.iter_mut().zip(&turn.lanes).zip(&layout.lanes))
                .for_each(|((out, &value), lane)| *out = lane.clamp(value));
            Turn {
                player: turn.player,
                input: input.unpack(),
                made_for: tick - i32::from(turn.late),
                pressed: layout.presses(&input),
            }
        };
        let commands = (recorded.commands.iter())
            .filter(|command| !matches!(command, Command::Join { player: PlayerId(0), .. }))
            .cloned()
            .filter_map(|command| command.map_event(|event| control::parse(&event).ok()));
        simulation.next_games =
            recorded.setup.as_deref().map(build).into_iter().collect::<Result<_, _>>()?;
        let mut rewinds = recorded.rewinds.iter();
        let mut rewind = |_, drawn: &mut _| {
            let stored = rewinds
                .next()
                .and_then(|bytes| record::decode::<(Receipt, Plan), LARGE>(bytes).ok());
            let (receipt, plan) = stored.unwrap_or_default();
            plan.draw(&history, pace, drawn);
            (receipt, plan.muzzle())
        };
        if recorded.closing {
            simulation.close(commands);
        } else {
            let turns: Vec<_> = recorded.turns.iter().map(turn).collect();
            simulation.advance(&turns, commands, &mut rewind, &mut |_| {});
        }
        history.record(simulation.world().entities());
        recording.end(&simulation);
        // A game may have gained shared values since, and format 1 holds none to compare with.
        if replay.format() == 1 {
            recording.tick.outcome.shared.clear();
        }
        if recording.tick.outcome != recorded.outcome {
            return Err(ReplayError::Differs {
                tick: number,
                what: describe(&recording.tick.outcome, &recorded.outcome, &history.layout.schema),
            });
        }
    }
    Ok(())
}

/// The first difference between a new outcome and the recorded one.
fn describe(new: &Outcome, recorded: &Outcome, schema: &Schema) -> String {
    let pair = new.changed.iter().zip(&recorded.changed).find(|(new, recorded)| new != recorded);
    let field = pair.filter(|(new, recorded)| new.0 == recorded.0).and_then(
        |((identity, new), (_, recorded))| {
            let kind = &schema.kinds[usize::from(identity.kind)];
            let ((lane, &new), &recorded) = kind
                .lanes
                .iter()
                .zip(new)
                .zip(recorded)
                .find(|((_, new), recorded)| new != recorded)?;
            let [new, recorded] = [new, recorded].map(|steps| f64::from(steps) * lane.unit);
            Some(format!("{}.{} of {} is {new}, not {recorded}", kind.name, lane.name, identity.id))
        },
    );
    let same_entities = (&new.changed, &new.removed) == (&recorded.changed, &recorded.removed);
    field.unwrap_or_else(|| {
        let (ours, theirs) = (&new.shared, &recorded.shared);
        let same = ours.iter().zip(theirs).take_while(|(ours, theirs)| ours == theirs).count();
        match ours.get(same).or(theirs.get(same)) {
            _ if !same_entities => "other entities changed".into(),
            Some((key, _)) => {
                format!("the shared value {} of {} differs", plain(key.name(), 100), key.owner)
            }
            None => "other events were sent".into(),
        }
    })
}
