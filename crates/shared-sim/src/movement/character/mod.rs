//! The character controller.

mod air;
mod crowd;
mod ground;
mod intent;
mod settings;
mod stance;
mod state;
mod step;
mod walk;

use glam::DVec3;

pub use settings::PlayerSettings;
pub use state::{PlayerInput, PlayerState};

use super::collide::{Convex, Nearby, Reach, Touch};
use super::limits::{sane_position, sane_seconds, sane_velocity};
use super::{Compound, Contact, MoveReport, Surroundings};
use crate::Replicate;
use ground::Slope;

/// Runs one tick, of `dt` seconds, for one character.
///
/// The result depends on the arguments alone, and is on its wire grid. It allocates nothing.
///
/// ```
/// use foretick_shared_sim::glam::{DVec3, Vec2, Vec3};
/// use foretick_shared_sim::movement::*;
///
/// let slab = Shape::Box { half_extents: Vec3::new(50.0, 0.5, 50.0) };
/// let floor = Collider::solid(slab, Pose::at(DVec3::new(0.0, -0.5, 0.0)));
/// let level = Level::with_colliders(&Mesh::default(), &[floor])?;
///
/// let mut player = PlayerState::at(DVec3::Y);
/// let forward = PlayerInput { movement: Vec2::Y, ..PlayerInput::default() };
/// for _ in 0..120 {
///     let around = Surroundings::new(&level);
///     (player, _) = simulate(&player, &forward, &PlayerSettings::default(), &around, 1.0 / 60.0);
/// }
/// assert!(player.grounded);
/// assert_eq!(player.velocity, Vec3::new(0.0, 0.0, -5.0));
/// # Ok::<(), LevelError>(())
/// ```
pub fn simulate(
    state: &PlayerState,
    input: &PlayerInput,
    settings: &PlayerSettings,
    surroundings: &Surroundings,
    dt: f32,
) -> (PlayerState, MoveReport) {
    simulate_among(state, input, settings, surroundings, &[], dt)
}

/// The same, where the solids with these ids have these shapes.
pub fn simulate_among(
    state: &PlayerState,
    input: &PlayerInput,
    settings: &PlayerSettings,
    surroundings: &Surroundings,
    compounds: &[(u32, &Compound)],
    dt: f32,
) -> (PlayerState, MoveReport) {
    let mut nearby =
        Nearby::new(surroundings, hull(settings, state.crouched), settings.mask, Reach::Solids);
    nearby.compounds = compounds;
    let mut character = Character::new(state, settings, &mut nearby, sane_seconds(dt));

    character.ride();
    character.crouch_or_stand(input.crouch);
    character.accelerate(input);
    character.gather();
    character.get_free();
    character.jump(input.jump);
    let stride = character.make_room(character.velocity.with_y(0.0) * character.dt);
    if character.grounded {
        character.walk(stride);
    } else {
        character.fly(stride);
    }
    character.check_squeeze();
    character.change_frame();

    character.finish(input)
}

/// The capsule with its skin.
#[inline]
fn hull(settings: &PlayerSettings, crouched: bool) -> Convex {
    Convex::upright(settings.radius.into(), settings.height_when(crouched).into())
        .grown(settings.skin.into())
}

/// A character in the middle of a tick.
struct Character<'s, 'a> {
    settings: &'s PlayerSettings,
    nearby: &'s mut Nearby<'a>,
    dt: f64,
    slope: Slope,
    /// The middle of the capsule.
    centre: DVec3,
    /// Relative to `frame`.
    velocity: DVec3,
    /// The velocity of the solid that carried it in this tick.
    frame: DVec3,
    crouched: bool,
    grounded: bool,
    riding: Option<u32>,
    jump_buffer: u16,
    jump_grace: u16,
    /// What it ends the tick on.
    ground: Option<Touch<'a>>,
    /// Its last good place and the deepest that it may go, if the level leaves no room for its skin.
    squeeze: Option<(DVec3, f64)>,
    report: MoveReport,
}

impl<'s, 'a> Character<'s, 'a> {
    #[inline]
    fn new(
        state: &PlayerState,
        settings: &'s PlayerSettings,
        nearby: &'s mut Nearby<'a>,
        dt: f64,
    ) -> Self {
        let velocity = sane_velocity(state.velocity);
        let thrown = velocity.y > 0.0;
        Self {
            settings,
            nearby,
            dt,
            slope: Slope::new(settings.slope_limit),
            centre: sane_position(state.position)
                + DVec3::Y * f64::from(settings.height_when(state.crouched) / 2.0),
            velocity,
            frame: DVec3::ZERO,
            crouched: state.crouched,
            grounded: state.grounded && !thrown,
            riding: state.riding,
            jump_buffer: state.jump_buffer,
            jump_grace: if state.grounded && thrown { 0 } else { state.jump_grace },
            ground: None,
            squeeze: None,
            report: MoveReport::default(),
        }
    }

    #[inline]
    fn half_height(&self) -> f64 {
        f64::from(self.settings.height_when(self.crouched) / 2.0)
    }

    /// The height of a floor that it would stand on with its middle at `centre`.
    #[inline]
    fn sole(&self, centre: DVec3) -> f64 {
        centre.y - self.half_height() - f64::from(self.settings.skin)
    }

    #[inline]
    fn ticks(&self, seconds: f32) -> u16 {
        (f64::from(seconds) / self.dt + 0.5) as u16
    }

    #[inline]
    fn finish(mut self, input: &PlayerInput) -> (PlayerState, MoveReport) {
        self.report.ground = self.ground.as_ref().map(Contact::new);
        let state = PlayerState {
            tick: input.tick,
            position: self.centre - DVec3::Y * self.half_height(),
            velocity: self.velocity.as_vec3(),
            grounded: self.ground.is_some(),
            crouched: self.crouched,
            yaw: input.yaw,
            pitch: input.pitch.clamp(-89.0, 89.0),
            riding: self.report.ground.and_then(|ground| ground.solid),
            jump_buffer: self.jump_buffer,
            jump_grace: if self.ground.is_some() {
                self.ticks(self.settings.jump_grace)
            } else {
                self.jump_grace
            },
        };
        (PlayerState { tick: input.tick, ..state.snapped() }, self.report)
    }
}
