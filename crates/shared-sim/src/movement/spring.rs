//! Follow-through for a carried stack of blocks.

use std::time::Duration;

use glam::{Vec2, Vec3, Vec3Swizzles};
use serde::{Deserialize, Serialize};

/// The chain amplifies small differences, so it runs in the same steps at every frame rate.
const STEP: Duration = Duration::from_micros(4000);
/// The rest of a longer frame is skipped.
const LONGEST_FRAME: Duration = Duration::from_millis(250);
/// Turns inertia × velocity into a distance. It is a constant, not the length of a frame or tick.
const LEAN_SECONDS: f32 = 1.0 / 60.0;

/// How a [`SpringStack`] sways. A negative value counts as zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SpringSettings {
    /// Pull toward a block's resting place, in m/s² per metre; 5 by default.
    pub stiffness: f32,
    /// Drag on a block's motion in the carrier's frame, per second; 2 by default.
    pub damping: f32,
    /// How far a block trails the one below, in sixtieths of a second of travel; 0.5 by default.
    pub inertia: f32,
    /// The farthest that a block strays from the one below, in metres; 0.15 by default.
    pub max_offset: f32,
    /// The height of one block, in metres; 0.25 by default.
    pub block_height: f32,
}

impl Default for SpringSettings {
    fn default() -> Self {
        Self { stiffness: 5.0, damping: 2.0, inertia: 0.5, max_offset: 0.15, block_height: 0.25 }
    }
}

/// A carried stack in which each block chases the one below it on a damped spring.
///
/// It is for display only. It lives in the carrier's frame and never sees a world position, so a
/// teleport or a correction takes the stack along.
///
/// ```
/// use std::time::Duration;
/// use foretick_shared_sim::glam::Vec3;
/// use foretick_shared_sim::movement::{SpringSettings, SpringStack};
///
/// let mut stack = SpringStack::new(SpringSettings::default(), 3);
/// stack.update(Vec3::new(5.0, 0.0, 0.0), Duration::from_millis(16));
/// assert!(stack.offsets().all(|offset| offset.x < 0.0));
/// ```
#[derive(Clone, Debug)]
pub struct SpringStack {
    settings: SpringSettings,
    blocks: Vec<Block>,
    /// Time since the last step, always less than one.
    pending: Duration,
    /// The lean of each frame in that time, weighted by its share of the step.
    pending_lean: Vec2,
}

/// Horizontal motion in the carrier's frame.
#[derive(Clone, Copy, Debug, Default)]
struct Block {
    position: Vec2,
    velocity: Vec2,
    /// The position one step earlier, for drawing between steps.
    previous: Vec2,
}

impl SpringStack {
    /// An upright stack at rest.
    pub fn new(settings: SpringSettings, blocks: usize) -> Self {
        let settings = SpringSettings {
            stiffness: settings.stiffness.max(0.0),
            damping: settings.damping.max(0.0),
            inertia: settings.inertia.max(0.0),
            max_offset: settings.max_offset.max(0.0),
            block_height: settings.block_height.max(0.0),
        };
        let blocks = vec![Block::default(); blocks];
        Self { settings, blocks, pending: Duration::ZERO, pending_lean: Vec2::ZERO }
    }

    /// Adds or removes blocks at the top. A new block starts squarely on the one below.
    pub fn resize(&mut self, blocks: usize) {
        self.blocks.resize(blocks, self.blocks.last().copied().unwrap_or_default());
    }

    /// Advances by one drawn frame. `velocity` is the carrier's, in m/s along its own axes.
    pub fn update(&mut self, velocity: Vec3, frame: Duration) {
        let lean = -self.settings.inertia * LEAN_SECONDS * velocity.xz();
        let lean = if lean.is_finite() { lean } else { Vec2::ZERO };
        let lean = lean.clamp_length_max(self.settings.max_offset);

        let mut left = frame.min(LONGEST_FRAME);
        while !left.is_zero() {
            let part = left.min(STEP - self.pending);
            left -= part;
            self.pending += part;
            self.pending_lean += lean * part.div_duration_f32(STEP);
            if self.pending == STEP {
                self.step(self.pending_lean);
                (self.pending, self.pending_lean) = (Duration::ZERO, Vec2::ZERO);
            }
        }
    }

    /// Each block's base, lowest first, from the foot of the stack along the carrier's axes.
    pub fn offsets(&self) -> impl ExactSizeIterator<Item = Vec3> {
        let blend = self.pending.div_duration_f32(STEP);
        self.blocks.iter().enumerate().map(move |(index, block)| {
            let across = block.previous.lerp(block.position, blend);
            Vec3::new(across.x, index as f32 * self.settings.block_height, across.y)
        })
    }

    fn step(&mut self, lean: Vec2) {
        let SpringSettings { stiffness, damping, max_offset, .. } = self.settings;
        let dt = STEP.as_secs_f32();
        let mut below = Vec2::ZERO;
        for block in &mut self.blocks {
            block.previous = block.position;
            // Implicit Euler, which is stable at any stiffness.
            let pull = stiffness * (below + lean - block.position);
            block.velocity = (block.velocity + pull * dt) / (1.0 + (damping + stiffness * dt) * dt);
            block.position += block.velocity * dt;

            // The limit drags a block along but gives it no speed. If it did, a tall stack would
            // crack like a whip, and its top would end up metres apart at two frame rates.
            block.position = below + (block.position - below).clamp_length_max(max_offset);
            below = block.position;
        }
    }
}
