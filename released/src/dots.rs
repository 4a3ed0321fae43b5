//! The game on the README's first screen.

use foretick::{Entity, Game, PlayerId, Replicate, Step, World, glam::Vec2};

#[derive(Clone, Debug, Default, PartialEq, Replicate)]
struct Stick {
    #[net(precision = 0.01, min = -1, max = 1)]
    way: Vec2,
}

#[derive(Clone, Debug, Default, PartialEq, Replicate)]
struct Dot {
    #[net(position, precision = 0.001)]
    at: Vec2,
}

struct Dots;

impl Game for Dots {
    const NAME: &str = "dots";
    type Input = Stick;
    type State = Dot;
    type Setup = ();
    type Event = ();
    type Effect = ();
    type Secrets = ();
    type Brain = ();

    fn new(_: ()) -> Result<Self, String> {
        Ok(Dots)
    }

    fn join(&self, world: &mut World<Self>, player: PlayerId) {
        world.spawn_for(player, Dot::default());
    }

    // The server runs this, and so does each client, ahead of the server.
    fn step(&self, set: &mut [Entity<Dot>], step: &mut Step<Self>) {
        for dot in set {
            let way = step.input(dot).map_or(Vec2::ZERO, |stick| stick.way);
            dot.state.at += way * 5.0 * step.dt;
        }
    }
}

fn main() -> std::process::ExitCode {
    foretick::cli::run::<Dots>(()) // the commands `server`, `bots`, `lab`, `demo`, `replay` and more
}
