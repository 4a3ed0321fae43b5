//! The level and the settings of a match.

use foretick::Ray;
use foretick::glam::{DVec3, Vec3};
use foretick::movement::{
    BodySettings, DroneSettings, Layers, Level, Mesh, Platform, PlayerSettings, Shape,
};
use serde::{Deserialize, Serialize};

/// The spawn points that are looked for when none are given.
const SPAWNS: usize = 128;
/// The masses of the crates in a level of the user's own, in kg.
const CRATES: [f32; 4] = [5.0, 20.0, 20.0, 200.0];
/// The most platforms, and the most crates.
pub(crate) const MOST_PROPS: usize = 16;

/// The layer of what stops fighters, drones and crates, but not shots or grenades.
pub const STOPS_MOVERS: Layers = Layers(8);
/// The layer of what stops only shots and grenades.
pub const STOPS_SHOTS: Layers = Layers(16);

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
    /// More of it, in layers such as [`STOPS_MOVERS`] and [`STOPS_SHOTS`].
    #[serde(default)]
    pub layered: Vec<(Mesh, Layers)>,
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
        spawns: Vec<DVec3>,
        player: PlayerSettings,
    ) -> Result<Self, String> {
        Self::with_layers(mode, mesh.map(|mesh| vec![(mesh, Layers::LEVEL)]), spawns, player)
    }

    #[doc(hidden)]
    pub fn with_layers(
        mode: Mode,
        meshes: Option<Vec<(Mesh, Layers)>>,
        spawns: Vec<DVec3>,
        mut player: PlayerSettings,
    ) -> Result<Self, String> {
        player.validate().map_err(|error| error.to_string())?;
        let built_in = meshes.is_none();
        let mut layered = meshes.unwrap_or_else(|| vec![(crate::built_in::mesh(), Layers::LEVEL)]);
        let plain = layered.iter().position(|(_, layers)| *layers == Layers::LEVEL);
        let mesh = plain.map(|at| layered.remove(at).0).unwrap_or_default();
        let mut drone = DroneSettings::default();
        if !layered.is_empty() {
            [player.mask, drone.body.mask] =
                [player.mask, drone.body.mask].map(|mask| mask.without(STOPS_SHOTS));
        }
        let mut setup = Self {
            mode,
            mesh,
            layered,
            spawns,
            player,
            drone,
            platforms: Vec::new(),
            crates: Vec::new(),
        };

        let wants_crates = mode == Mode::Arena && !built_in;
        let mut spare = Vec::new();
        if setup.spawns.is_empty() {
            setup.spawns = setup.level()?.standing_places(SPAWNS + CRATES.len(), &player);
            let count = setup.spawns.len();
            if wants_crates {
                spare =
                    setup.spawns.split_off(count.saturating_sub(CRATES.len()).max(count.min(8)));
            }
        } else if wants_crates {
            spare = beside(&setup.level()?, &setup.spawns, player.mask);
        }
        setup.crates =
            CRATES.into_iter().zip(spare).map(|(mass, feet)| crate_at(mass, feet)).collect();
        setup.crates.iter_mut().for_each(|(body, _)| body.mask = setup.drone.body.mask);
        if mode == Mode::Arena && built_in {
            (setup.platforms, setup.crates) =
                (crate::built_in::platforms(), crate::built_in::crates());
        }
        setup.check().map(|()| setup)
    }

    pub(crate) fn level(&self) -> Result<Level, String> {
        let layered = self.layered.iter().map(|(mesh, layers)| (mesh, *layers));
        let meshes: Vec<_> = [(&self.mesh, Layers::LEVEL)].into_iter().chain(layered).collect();
        Level::build(&meshes, &Default::default()).map_err(|error| error.to_string())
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

/// Level ground for the crates, a few metres from the first spawn points and clear of them all.
fn beside(level: &Level, spawns: &[DVec3], mask: Layers) -> Vec<DVec3> {
    let ways = [Vec3::X + Vec3::Z, Vec3::X - Vec3::Z, Vec3::Z - Vec3::X, -Vec3::X - Vec3::Z]
        .map(Vec3::normalize);
    let mut places = Vec::new();
    for (spawn, direction) in
        spawns.iter().take(SPAWNS).flat_map(|spawn| ways.map(|way| (spawn, way)))
    {
        let out = Ray { origin: spawn + DVec3::Y, direction, radius: 0.6, range: 4.0 };
        let down =
            Ray { origin: out.origin + direction.as_dvec3() * 4.0, direction: Vec3::NEG_Y, ..out };
        if let (None, Some(ground)) = (level.cast(&out, mask), level.cast(&down, mask))
            && ground.normal.y > 0.99
            && spawns.iter().chain(&places).all(|other: &DVec3| other.distance(ground.point) > 2.0)
        {
            places.push(ground.point);
        }
    }
    places
}

/// A crate that stands at `feet`.
pub(crate) fn crate_at(mass: f32, feet: DVec3) -> (BodySettings, DVec3) {
    let shape = Shape::Box { half_extents: Vec3::splat(0.4) };
    let mut body = BodySettings::default();
    (body.shape, body.mass) = (shape, mass);
    (body, feet + DVec3::Y * 0.45)
}
