//! The same character on rapier's controller, with autostep and snapping.

use std::error::Error;

use foretick_shared_sim::movement::{Mesh, PlayerInput, PlayerSettings, PlayerState};
use rapier3d::control::{CharacterAutostep, CharacterLength, KinematicCharacterController};
use rapier3d::prelude::*;

use crate::{Controller, DT};

pub struct Rapier {
    world: PhysicsWorld,
    controller: KinematicCharacterController,
    settings: PlayerSettings,
}

impl Rapier {
    /// `fix_edges` turns on what rapier advises against bumps at the seams of a mesh.
    pub fn new(mesh: &Mesh, fix_edges: bool) -> Result<Self, Box<dyn Error>> {
        let settings = PlayerSettings::default();
        let flags =
            if fix_edges { TriMeshFlags::FIX_INTERNAL_EDGES } else { TriMeshFlags::empty() };
        let mut world = PhysicsWorld::new();
        let collider = ColliderBuilder::trimesh_with_flags(
            mesh.vertices.clone(),
            mesh.triangles.clone(),
            flags,
        )?;
        world.insert_collider(collider, None);
        world.step();
        let controller = KinematicCharacterController {
            offset: CharacterLength::Absolute(settings.skin),
            autostep: Some(CharacterAutostep {
                max_height: CharacterLength::Absolute(settings.step_height),
                min_width: CharacterLength::Absolute(0.2),
                include_dynamic_bodies: false,
            }),
            snap_to_ground: Some(CharacterLength::Absolute(settings.step_height)),
            max_slope_climb_angle: settings.slope_limit.to_radians(),
            min_slope_slide_angle: settings.slope_limit.to_radians(),
            ..Default::default()
        };
        Ok(Self { world, controller, settings })
    }
}

impl Controller for Rapier {
    /// One `move_shape`. It is spared the test for room to stand up, and the snapping to a grid.
    fn step(&self, state: &PlayerState, input: &PlayerInput) -> PlayerState {
        let settings = &self.settings;
        let (height, speed) = match (input.crouch, input.run) {
            (true, _) => (settings.crouch_height, settings.crouch_speed),
            (false, true) => (settings.height, settings.run_speed),
            (false, false) => (settings.height, settings.walk_speed),
        };
        let (sin, cos) = input.yaw.to_radians().sin_cos();
        let forward = Vector::new(-sin, 0.0, -cos);
        let level = state.velocity.with_y(0.0);
        let mut velocity = if state.grounded {
            let level = level.lerp(forward * speed, 1.0 - (-settings.ground_friction * DT).exp());
            level.with_y(if input.jump { settings.jump_speed } else { 0.0 })
        } else {
            let steered = level + forward * settings.air_acceleration * DT;
            steered.clamp_length_max(level.length().max(speed)).with_y(state.velocity.y)
        };
        velocity.y = (velocity.y - settings.gravity * DT).max(-settings.fall_limit);

        let capsule = Capsule::new_y(height / 2.0 - settings.radius, settings.radius);
        let pose = Pose::from_translation(state.position.as_vec3() + Vector::Y * (height / 2.0));
        let moved = self.controller.move_shape(
            DT,
            &self.world.query_pipeline(),
            &capsule,
            &pose,
            velocity * DT,
            |_| {},
        );
        let position = state.position + moved.translation.as_dvec3();
        PlayerState { position, velocity, grounded: moved.grounded && velocity.y <= 0.0, ..*state }
    }
}
