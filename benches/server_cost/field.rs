//! A flat game whose field grows with its players, so that each sees as many at any size.

use foretick::glam::Vec2;
use foretick::{Bot, Entity, Game, PlayerId, Replicate, Step, World};

/// Square metres for each player.
const AREA: f32 = 100.0;
/// Metres a second.
const SPEED: f32 = 5.0;

pub struct Field {
    side: f32,
}

#[derive(Clone, Debug, Default, PartialEq, Replicate)]
pub struct Walker {
    #[net(position, precision = 0.0005, view = 0.004)]
    place: Vec2,
    #[net(angle, precision = 0.01, view = 0.1)]
    heading: f32,
}

#[derive(Clone, Debug, Default, PartialEq, Replicate)]
pub struct Steer {
    /// Degrees a second.
    turn: i8,
}

impl Game for Field {
    const NAME: &'static str = "field";
    /// The players that the field is sized for.
    type Setup = u32;
    type Input = Steer;
    type State = Walker;
    type Event = ();
    type Effect = ();
    type Secrets = ();
    type Brain = Steer;

    fn new(players: u32) -> Result<Self, String> {
        Ok(Self { side: (players as f32 * AREA).sqrt() })
    }

    fn step(&self, set: &mut [Entity<Walker>], step: &mut Step<Self>) {
        for entity in set {
            let turn = step.input(entity).map_or(0, |input| input.turn);
            let Walker { place, heading } = &mut entity.state;
            *heading += f32::from(turn) * step.dt;
            let next = *place + Vec2::from_angle(heading.to_radians()) * SPEED * step.dt;
            // Turning back at the fence keeps the density even.
            if next.min_element() < 0.0 || next.max_element() > self.side {
                *heading += 180.0;
            } else {
                *place = next;
            }
        }
    }

    fn join(&self, world: &mut World<Self>, player: PlayerId) {
        let [x, z, turn] = [(); 3].map(|()| world.rng.between(0.0, 1.0));
        let walker = Walker { place: Vec2::new(x, z) * self.side, heading: turn * 360.0 };
        world.spawn_for(player, walker);
    }

    fn bot(&self, steer: &mut Steer, bot: &mut Bot<Self>) -> Steer {
        if bot.rng.chance(2.0 * bot.dt) {
            steer.turn = bot.rng.between(-120.0, 120.0) as i8;
        }
        steer.clone()
    }
}
