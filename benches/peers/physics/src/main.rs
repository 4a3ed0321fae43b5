//! Times the exact step beside rapier, with its caches and without, on the same bodies and the same floor.

// The tests' own scenes, of which this uses a few.
#![allow(dead_code, clippy::disallowed_methods)]

#[macro_use]
#[path = "../../../../crates/pinned-hash/src/changed.rs"]
mod changed;
#[path = "../../../../crates/physics/tests/physics/yard.rs"]
mod yard;

use cpu_time::ThreadTime;
use foretick_physics::{Body, RigidBody, step};
use foretick_shared_sim::movement::internal::Form;
use rapier3d::prelude::{
    self as rapier, ColliderBuilder, PhysicsWorld, RigidBodyBuilder, SharedShape, TriMeshFlags,
};
use yard::*;

const TICKS: u32 = 240;
const ROUNDS: usize = 9;

/// Microseconds a tick.
fn time(mut tick: impl FnMut()) -> f64 {
    let began = ThreadTime::now();
    (0..TICKS).for_each(|_| tick());
    began.elapsed().as_secs_f64() * 1e6 / f64::from(TICKS)
}

/// All but the first `asleep` bodies are kept awake.
fn exact(yard: &Yard, asleep: usize) -> f64 {
    let mut bodies: Vec<_> =
        (0..).zip(&yard.bodies).map(|(id, (kind, state))| Body::new(id, kind, *state)).collect();
    time(|| {
        bodies[asleep..].iter_mut().for_each(|body| body.state.wake());
        step(&mut bodies, &mut [], &[], &Surroundings::new(&yard.level), 1.0 / 60.0)
            .expect("the scene is sound");
    })
}

/// A scene as rapier takes it, with its default settings, and the seams of its floor mended.
struct Scene {
    floor: rapier::Collider,
    bodies: Vec<(rapier::RigidBody, Vec<rapier::Collider>)>,
}

impl Scene {
    fn new(yard: &Yard) -> Self {
        let Mesh { vertices, triangles } = floor();
        let floor = ColliderBuilder::trimesh_with_flags(
            vertices,
            triangles,
            TriMeshFlags::FIX_INTERNAL_EDGES,
        );
        let pose = |pose: &Pose| {
            rapier::Pose::from_parts(pose.position.as_vec3(), pose.rotation.normalize())
        };
        let bodies = yard.bodies.iter().map(|(kind, state)| {
            let body = RigidBodyBuilder::dynamic()
                .pose(pose(&state.pose()))
                .linvel(state.velocity)
                .can_sleep(false);
            let mass = kind.mass / kind.shape.parts().len() as f32;
            let parts = kind.shape.parts().iter().map(|(form, inner)| {
                ColliderBuilder::new(shape(form)).position(pose(inner)).mass(mass).build()
            });
            (body.build(), parts.collect())
        });
        Self { floor: floor.expect("the floor is sound").build(), bodies: bodies.collect() }
    }

    /// A world that remembers nothing. It shares the scene's shapes.
    fn world(&self) -> PhysicsWorld {
        let mut world = PhysicsWorld::new();
        world.gravity = Vec3::NEG_Y * GRAVITY;
        world.colliders.insert(self.floor.clone());
        for (body, parts) in &self.bodies {
            let body = world.bodies.insert(body.clone());
            for part in parts {
                world.colliders.insert_with_parent(part.clone(), body, &mut world.bodies);
            }
        }
        world
    }
}

fn shape(form: &Form) -> SharedShape {
    let half = form.half_extents();
    match form {
        Form::Hull(hull) => SharedShape::convex_hull(&hull.corners).expect("it has a volume"),
        Form::Shape(Shape::Sphere { .. }) => SharedShape::ball(half.x),
        Form::Shape(Shape::Capsule { .. }) => SharedShape::capsule_y(half.y - half.x, half.x),
        Form::Shape(Shape::Cylinder { .. }) => SharedShape::cylinder(half.y, half.x),
        Form::Shape(_) => SharedShape::cuboid(half.x, half.y, half.z),
    }
}

/// rapier as it is usually run.
fn with_caches(yard: &Yard) -> f64 {
    let mut world = Scene::new(yard).world();
    world.step();
    time(|| world.step())
}

/// rapier with no hidden state: a new world for each tick, from poses and velocities alone.
fn rebuilt(yard: &Yard) -> f64 {
    let mut scene = Scene::new(yard);
    time(|| {
        let mut world = scene.world();
        world.step();
        for ((body, _), (_, moved)) in scene.bodies.iter_mut().zip(world.bodies.iter()) {
            body.set_position(*moved.position(), true);
            body.set_linvel(moved.linvel(), true);
            body.set_angvel(moved.angvel(), true);
        }
    })
}

/// Each one's median, of rounds that take turns.
fn medians<const N: usize>(runs: [&dyn Fn() -> f64; N]) -> [f64; N] {
    let rounds: Vec<_> = (0..ROUNDS).map(|_| runs.map(|run| run())).collect();
    std::array::from_fn(|which| {
        let mut times: Vec<_> = rounds.iter().map(|round| round[which]).collect();
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    })
}

fn main() {
    let [mut knock, mut stack, mut loose] = [(); 3].map(|()| Yard::new(&floor(), 60));
    knock.add(changed!(ball(0.5), mass = 40.0), [-6.0, 0.5, 0.1]).velocity = Vec3::X * 9.0;
    for (z, y) in [(-1.05, 0.5), (0.0, 0.5), (1.05, 0.5), (-0.52, 1.5), (0.52, 1.5), (0.0, 2.5)] {
        knock.add(RigidBody::default(), [0.0, y, z]);
    }
    stack.stack(&mut Rng::new(1));
    loose.scatter(&mut Rng::new(1), DVec3::ZERO, 6.0);

    println!("µs a tick at 60 Hz, median of {ROUNDS} rounds of {TICKS} ticks, with nothing asleep");
    for (name, yard) in
        [("a ball and six boxes", &knock), ("a stack of ten", &stack), ("100 loose bodies", &loose)]
    {
        let [ours, theirs, anew] =
            medians([&|| exact(yard, 0), &|| with_caches(yard), &|| rebuilt(yard)]);
        println!(
            "  {name:<22} exact {ours:7.1}   rapier with its caches {theirs:7.1}   {:.2} times   rapier rebuilt {anew:7.1}",
            ours / theirs
        );
    }
    let large = Yard {
        level: Level::new(&grid(1024, 1024.0, |_, _| 0.0)).expect("the floor is sound"),
        ..stack.clone()
    };
    let mut asleep = Yard { bodies: Vec::new(), ..large.clone() };
    (0..1000).for_each(|at| {
        _ = asleep
            .add(RigidBody::default(), [f64::from(at % 32 * 3 + 9), 0.5, f64::from(at / 32 * 3)])
    });
    asleep.run_until_asleep(2.0);
    // Each has fallen asleep alone, so it names only itself. The stack comes after them.
    let crowded = Yard { bodies: [asleep.bodies, stack.bodies.clone()].concat(), ..large.clone() };
    let [plain, larger, sleepers] =
        medians([&|| exact(&stack, 0), &|| exact(&large, 0), &|| exact(&crowded, 1000)]);
    println!(
        "  the stack on 2 million triangles: {:.2} times; beside 1,000 sleepers: {:.2} times, or {:.0} ns each",
        larger / plain,
        sleepers / larger,
        sleepers - larger
    );
}
