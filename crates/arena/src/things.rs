//! What travels between the server and the clients.

use foretick::glam::DVec3;
use foretick::movement::{
    BodyState, PlatformState, PlayerInput, PlayerSettings, PlayerState, Pose, Shape,
};
use foretick::{PlayerId, Replicate};
use serde::{Deserialize, Serialize};

/// What a player does in one tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
pub struct Input {
    /// Moving and looking. A drone turns toward the look, rises on `run` and sinks on `crouch`.
    pub walk: PlayerInput,
    /// Fires the gun.
    #[net(press)]
    pub fire: bool,
    /// Throws a grenade.
    #[net(press)]
    pub throw: bool,
    /// Launches the player's drone, or calls it back. The fighter stands still while it flies.
    #[net(press)]
    pub drone: bool,
}

/// A player's character.
#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
pub struct Fighter {
    /// Where it is and how it moves.
    pub body: PlayerState,
    /// The way that its body is drawn facing, in degrees. Onlookers work it out from its motion.
    #[net(owner, angle, precision = 0.1)]
    pub facing: f32,
    /// From 100 down to 0, which is dead.
    pub health: u8,
    /// Kills, less one for each time that it has killed itself.
    pub score: i16,
    /// Ticks until it can fire again.
    #[net(owner)]
    pub reload: u16,
    /// Ticks until it can throw again.
    #[net(owner)]
    pub rearm: u16,
    /// Ticks since it died.
    #[net(owner)]
    pub down: u16,
}

impl Fighter {
    pub(crate) fn at(feet: DVec3) -> Self {
        Self { body: PlayerState::at(feet), health: 100, ..Self::default() }
    }

    /// Where it looks and shoots from.
    pub fn eye(&self, settings: &PlayerSettings) -> DVec3 {
        let height = if self.body.crouched { settings.crouch_height } else { settings.height };
        self.body.position + DVec3::Y * f64::from(height - settings.radius / 2.0)
    }
}

/// The state of an entity.
#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
#[non_exhaustive]
pub enum Thing {
    /// A player's character.
    Fighter(Fighter),
    /// A player's drone.
    Drone(BodyState),
    /// One of [`Setup::crates`](crate::Setup::crates).
    Crate {
        /// Which.
        index: u8,
        /// Where it is.
        body: BodyState,
    },
    /// One of [`Setup::platforms`](crate::Setup::platforms).
    Platform {
        /// Which.
        index: u8,
        /// Where it is.
        state: PlatformState,
    },
    /// A grenade in flight.
    Grenade {
        /// Where it is.
        body: BodyState,
        /// Ticks until it explodes.
        #[net(owner)]
        fuse: u16,
    },
}

/// Something to see or hear, which the player who causes it gets at once.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub enum Effect {
    /// A fighter has jumped.
    Jump,
    /// A fighter has landed at this speed, in m/s.
    Land(f32),
    /// A fighter has fired.
    MuzzleFlash,
    /// A fighter has launched its drone or called it back.
    DroneSwitch,
    /// A grenade has exploded here.
    Explosion(DVec3),
    /// A platform has left a fighter no room.
    Crushed,
}

/// A reliable message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Event {
    /// A line of chat, of up to 200 characters. The server fills in the name.
    Chat {
        /// Who said it.
        name: String,
        /// What they said.
        text: String,
    },
    /// A fighter has died.
    Killed {
        /// Whose it was.
        victim: PlayerId,
        /// Who did it, if anyone.
        by: Option<PlayerId>,
    },
    /// A grenade has exploded.
    Explosion {
        /// Where.
        at: DVec3,
        /// Who threw it. That player has had the [`Effect`] already.
        by: Option<PlayerId>,
    },
    /// From a client that draws the match: it asks for the events below, which bots do without.
    /// Up to 16 clients in a room get them.
    Follow,
    /// A player's name, which is that user's own text.
    Named {
        /// Whose it is.
        player: PlayerId,
        /// The name.
        name: String,
    },
    /// Another player has fired, the way that it looks.
    Fired {
        /// Who.
        by: PlayerId,
        /// How far the shot went, in metres.
        distance: f32,
    },
    /// The server has judged this client's own shot.
    Judged {
        /// Where the shot began and ended.
        path: [DVec3; 2],
        /// How far back the server looked, in seconds.
        rewound: f32,
        /// Whether the shooter had drawn an older moment than the server allows.
        clamped: bool,
        /// The fighter or drone that it hit, or else the one that it was most nearly aimed at.
        target: Option<Target>,
    },
}

/// What a shot was aimed at.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Target {
    /// Whether the shot hit it.
    pub hit: bool,
    /// Its shape.
    pub shape: Shape,
    /// Where it was in the moment that the shot was judged in.
    pub rewound: Pose,
    /// Where it had got to on the server, if it still lived.
    pub present: Option<Pose>,
}

/// A player's name. Every client holds it as a shared value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Name(pub String);

/// A player's score. Every client holds it as a shared value, even with the fighter out of view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Score(pub i16);
