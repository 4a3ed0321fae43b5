//! The smallest game that moves.

use std::time::Duration;

use foretick::glam::Vec2;
use foretick::{Bot, Entity, Game, PlayerId, Replicate, Step, World};
use foretick_client::ClientStats;
use foretick_lab::{Lab, Peer, Summary, Trace};
use foretick_link::Link;
use foretick_server::RoomSettings;

pub const ONE: PlayerId = PlayerId(1);
pub const TWO: PlayerId = PlayerId(2);

#[derive(Clone, Debug, Default, PartialEq, Replicate)]
pub struct Dot(#[net(position, precision = 0.001)] Vec2);

#[derive(Clone, Debug, Default, PartialEq, Replicate)]
pub struct Push(#[net(precision = 0.01, min = -1, max = 1)] Vec2);

pub struct Dots;

impl Game for Dots {
    const NAME: &'static str = "<b>Dots</b> & \"dashes\"";
    type Setup = ();
    type Input = Push;
    type State = Dot;
    type Event = ();
    type Effect = ();
    type Secrets = ();
    type Brain = ();

    fn new((): ()) -> Result<Self, String> {
        Ok(Self)
    }

    fn step(&self, set: &mut [Entity<Dot>], step: &mut Step<Self>) {
        for dot in set {
            dot.state.0 += step.input(dot).map_or(Vec2::ZERO, |push| push.0) * 5.0 * step.dt;
        }
    }

    fn join(&self, world: &mut World<Self>, player: PlayerId) {
        world.spawn_for(player, Dot::default());
    }

    fn bot(&self, (): &mut (), bot: &mut Bot<Self>) -> Push {
        Push(Vec2::new(bot.rng.between(0.0, 1.0), bot.rng.between(-1.0, 1.0)))
    }
}

pub fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

/// Two bots, each with a clean round trip of 40 ms.
pub fn pair() -> Lab<Dots> {
    let mut lab = Lab::new(&(), RoomSettings::default()).unwrap();
    for _ in 0..2 {
        lab.add(Peer::bot(Link::with_rtt(40.0))).unwrap();
    }
    lab
}

pub fn following(trace: &str) -> Lab<Dots> {
    let mut lab = pair();
    lab.follow(&Trace::parse(trace).unwrap()).unwrap();
    lab
}

/// Runs on to `to`, and returns the summary of what came after `from`.
pub fn between(lab: &mut Lab<Dots>, from: f64, to: f64) -> Summary {
    lab.run(seconds(from) - lab.now());
    lab.reset_summary();
    lab.run(seconds(to - from));
    lab.summary()
}

/// The same for what each of the first two bots counted.
pub fn each_between(lab: &mut Lab<Dots>, from: f64, to: f64) -> [ClientStats; 2] {
    let [before, after] = [from, to].map(|time| {
        lab.run(seconds(time) - lab.now());
        [ONE, TWO].map(|player| lab.client(player).unwrap().stats())
    });
    [after[0] - before[0], after[1] - before[1]]
}
