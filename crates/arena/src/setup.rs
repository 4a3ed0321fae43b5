//! The level and the settings of a match.

use foretick::glam::{DVec3, Vec3};
use foretick::movement::{
    BodySettings, DroneSettings, Level, Mesh, Platform, PlayerSettings, Shape,
};
use serde::{Deserialize, Serialize};

/// The spawn points that are looked for when none are given.
const SPAWNS: usize = 128;
/// The masses of the crates in a level of the user's own, in kg.
const CRATES: [f32; 4] = [5.0, 20.0, 20.0, 200.0];
/// The most platforms, and the most crates.
pub(crate) const MOST_PROPS: usize = 16;

/// Which game is played.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Mode {
    /// The whole game.
    #[default]
    Arena,
    /// Movement alone. Players pass through each other, so nothing unpredictable touches one.
    Free,
}

/// What the server sends to each client.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Setup {
    /// Which game is played.
    pub mode: Mode,
    /// The level.
    pub mesh: Mesh,
    /// Where players start. There must be at least one.
    pub spawns: Vec<DVec3>,
    /// How fighters move.
    pub player: PlayerSettings,
    /// How drones move.
    pub drone: DroneSettings,
    /// Up to 16 platforms.
    pub platforms: Vec<Platform>,
    /// Up to 16 crates, each with its centre at the start.
    pub crates: Vec<(BodySettings, DVec3)>,
}

impl Setup {
    /// A match on `mesh`, or with `None` on the built-in level. With no `spawns`, they are spread
    /// over the ground on which a character with these settings can walk.
    ///
    /// # Errors
    /// If the mesh or the settings are not usable, or the level has nowhere to stand.
    pub fn new(
        mode: Mode,
        mesh: Option<Mesh>,
        mut spawns: Vec<DVec3>,
        player: PlayerSettings,
    ) -> Result<Self, String> {
        player.validate().map_err(|error| error.to_string())?;
        let built_in = mesh.is_none();
        let mesh = mesh.unwrap_or_else(crate::built_in::mesh);
        let mut places = Vec::new();
        if spawns.is_empty() || (mode == Mode::Arena && !built_in) {
            places = Level::new(&mesh)
                .map_err(|error| error.to_string())?
                .standing_places(SPAWNS + CRATES.len(), &player);
        }
        let (platforms, crates) = match (mode, built_in) {
            (Mode::Free, _) => Default::default(),
            (Mode::Arena, true) => (crate::built_in::platforms(), crate::built_in::crates()),
            (Mode::Arena, false) => {
                let spare = places
                    .split_off(places.len().saturating_sub(CRATES.len()).max(places.len().min(8)));
                (
                    Vec::new(),
                    CRATES
                        .into_iter()
                        .zip(spare)
                        .map(|(mass, feet)| crate_at(mass, feet))
                        .collect(),
                )
            }
        };
        if spawns.is_empty() {
            spawns = places;
        }
        let setup =
            Self { mode, mesh, spawns, player, drone: DroneSettings::default(), platforms, crates };
        setup.check().map(|()| setup)
    }

    /// A match on the built-in level, with the default settings.
    pub fn built_in(mode: Mode) -> Self {
        Self::new(mode, None, Vec::new(), PlayerSettings::default())
            .expect("the built-in level is sound")
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        if self.spawns.is_empty() {
            return Err("the level has no ground to stand on: give a spawn point, or check its scale and up axis".into());
        }
        let mut places = self.spawns.iter().chain(self.crates.iter().map(|(_, centre)| centre));
        if let Some(place) = places.find(|place| !place.abs().cmple(DVec3::splat(1e5)).all()) {
            return Err(format!("the spawn point {place} is over 100 km from the origin"));
        }
        if self.platforms.len().max(self.crates.len()) > MOST_PROPS {
            return Err(format!(
                "a match takes at most {MOST_PROPS} platforms and {MOST_PROPS} crates"
            ));
        }
        (self.player.validate().and(self.drone.validate()))
            .and_then(|()| self.platforms.iter().try_for_each(Platform::validate))
            .and_then(|()| self.crates.iter().try_for_each(|(settings, _)| settings.validate()))
            .map_err(|error| error.to_string())
    }
}

/// A crate that stands at `feet`.
pub(crate) fn crate_at(mass: f32, feet: DVec3) -> (BodySettings, DVec3) {
    let shape = Shape::Box { half_extents: Vec3::splat(0.4) };
    let mut body = BodySettings::default();
    (body.shape, body.mass) = (shape, mass);
    (body, feet + DVec3::Y * 0.45)
}
