//! Rigid bodies, joints and vehicles that roll back exactly.
//!
//! [`step`] keeps nothing from one tick to the next: a body's whole state is its [`RigidState`], which is a
//! replicated field. So a client that restarts from the server's state gets the same bits.
//!
//! ```
//! # use foretick_physics as physics;
//! # use foretick_shared_sim as foretick;
//! use foretick::glam::{DVec3, Vec3};
//! use foretick::movement::{Collider, Level, Mesh, Pose, Shape, Surroundings};
//! use physics::{Body, RigidBody, RigidState};
//!
//! let slab = Shape::Box { half_extents: Vec3::new(50.0, 0.5, 50.0) };
//! let level = Level::with_colliders(&Mesh::default(), &[Collider::solid(slab, Pose::at(DVec3::NEG_Y * 0.5))])?;
//! let barrel = RigidBody::new(Shape::Cylinder { radius: 0.3, height: 0.9 }, 40.0);
//!
//! let mut state = RigidState::at(DVec3::Y * 3.0);
//! for _ in 0..180 {
//!     let mut bodies = [Body::new(1, &barrel, state)];
//!     physics::step(&mut bodies, &mut [], &[], &Surroundings::new(&level), 1.0 / 60.0)?;
//!     state = bodies[0].state;
//! }
//! assert!(state.is_asleep() && (state.position.y - 0.45).abs() < 0.01);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// The derive names its items through `::foretick`, the package that games depend on.
extern crate foretick_shared_sim as foretick;

mod body;
mod broad_phase;
mod character;
mod joint;
mod level_contacts;
mod manifold;
mod sleep;
mod solver;
mod state;
mod step;
mod vehicle;
mod warm_start;

pub use body::{Body, RigidBody};
pub use character::Character;
pub use joint::Joint;
pub use state::RigidState;
pub use step::{Collision, MAX_AWAKE, MAX_BODIES, PhysicsError, step};
pub use vehicle::{Drive, Wheel};
