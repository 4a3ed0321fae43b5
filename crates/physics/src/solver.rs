//! One island's tick, in a rapier world that is made for it and then dropped.
//!
//! rapier solves the contacts and the joints, and integrates. The contacts are found before, since they
//! decide the islands, and are handed to it in place of its own.

use std::sync::{Arc, Mutex, PoisonError};

use foretick::glam::{DVec3, Vec3};
use rapier3d::dynamics::{
    CCDSolver, CoefficientCombineRule, ImpulseJointSet, IntegrationParameters, IslandManager,
    MultibodyJointSet, RigidBodyBuilder, RigidBodySet, SoftBodySet, SpringCoefficients,
};
use rapier3d::geometry::{
    BroadPhaseBvh, ColliderBuilder, ColliderSet, ContactData, ContactManifold, ContactManifoldData,
    NarrowPhase, SolverFlags,
};
use rapier3d::math::Pose;
use rapier3d::parry::query::details::{NormalConstraints, ShapeCastOptions};
use rapier3d::parry::query::{
    self, ContactManifoldsWorkspace, PersistentQueryDispatcher, QueryDispatcher, TrackedContact,
    Unsupported,
};
use rapier3d::parry::shape::{PackedFeatureId, Shape};
use rapier3d::pipeline::{ActiveHooks, PairFilterContext, PhysicsHooks, PhysicsPipeline};

use crate::broad_phase::{Other, Pair};
use crate::manifold::{FARTHEST, MARGIN, Manifold, relative};
use crate::step::{Island, Tick};

/// Substeps a second: for bodies that lie alone, for each further one in a pile or a chain, and at most.
const SUBSTEP_RATE: [f32; 3] = [240.0, 30.0, 960.0];
/// Slower impacts do not bounce, so that a ball comes to rest. In m/s.
const LEAST_BOUNCE: f32 = 1.0;

/// What rapier is to take as the contacts of the pair that it has just asked about.
type Handover = Arc<Mutex<Vec<ContactManifold>>>;

struct Dispatcher(Handover);

struct Hooks<'a> {
    /// The places of each pair's two colliders, and the pair's own.
    slots: &'a [([usize; 2], usize)],
    pairs: &'a [Pair],
    /// Each collider's.
    poses: &'a [Pose],
    substep: f32,
    handover: Handover,
}

impl Hooks<'_> {
    /// The manifolds between two colliders, each with the place of its pair and its own place there.
    fn between(
        &self,
        first: usize,
        second: usize,
    ) -> impl Iterator<Item = ([usize; 2], usize, usize)> {
        let key = |slots: [usize; 2]| [slots[0].min(slots[1]), slots[0].max(slots[1])];
        let start =
            self.slots.partition_point(move |(slots, _)| key(*slots) < key([first, second]));
        let pairs = self.slots[start..]
            .iter()
            .take_while(move |(slots, _)| key(*slots) == key([first, second]));
        pairs.flat_map(|&(slots, pair)| {
            (0..self.pairs[pair].manifolds.len()).map(move |manifold| (slots, pair, manifold))
        })
    }

    fn convert(
        &self,
        manifold: &Manifold,
        [body, other]: [usize; 2],
        is_flipped: bool,
    ) -> ContactManifold {
        let (ours, theirs, mut converted) =
            (self.poses[body], self.poses[other], ContactManifold::new());
        let normals = (
            ours.inverse_transform_vector(-manifold.normal),
            theirs.inverse_transform_vector(manifold.normal),
        );
        (converted.local_n1, converted.local_n2) =
            if is_flipped { (normals.1, normals.0) } else { normals };
        converted.points.extend(manifold.points.iter().map(|point| {
            let on_other = theirs
                .inverse_transform_point(ours.translation + point.at - manifold.normal * point.gap);
            let feature = PackedFeatureId::UNKNOWN;
            let mut contact = TrackedContact::<ContactData>::flipped(
                ours.inverse_transform_vector(point.at),
                on_other,
                feature,
                feature,
                point.gap,
                is_flipped,
            );
            contact.data.warmstart_impulse = point.load * self.substep;
            // rapier bounces only at a point that has borne no impulse.
            contact.data.impulse =
                if point.closing < LEAST_BOUNCE { f32::MIN_POSITIVE } else { 0.0 };
            contact
        }));
        converted
    }
}

impl PhysicsHooks for Hooks<'_> {
    fn filter_contact_pair(&self, context: &PairFilterContext) -> Option<SolverFlags> {
        let [first, second] = [context.collider1, context.collider2]
            .map(|handle| context.colliders[handle].user_data as usize);
        let convert = |(slots, pair, manifold): ([usize; 2], usize, usize)| {
            self.convert(&self.pairs[pair].manifolds[manifold], slots, slots[0] != first)
        };
        let mut handover = self.handover.lock().unwrap_or_else(PoisonError::into_inner);
        *handover = self.between(first, second).map(convert).collect();
        (!handover.is_empty()).then(SolverFlags::default)
    }
}

impl Tick<'_, '_> {
    /// Advances an island's bodies, and leaves each point's impulse in its `load`.
    pub fn solve(&mut self, island: &Island) {
        let depth = self.guess_loads(island).max(1) + 4 * island.joints.len();
        let [alone, further, most] = SUBSTEP_RATE;
        let substeps = (((alone + further * (depth - 1) as f32).min(most) * self.dt - 0.01).ceil()
            as usize)
            .clamp(1, 64);
        let origin = self.bodies[island.bodies[0]].state.position;
        let (mut bodies, mut colliders, mut joints) =
            (RigidBodySet::new(), ColliderSet::new(), ImpulseJointSet::new());
        let (mut handles, mut poses) = (Vec::new(), Vec::new());
        // A collider is only there for rapier to find the pairs by.
        let mut add = |body: RigidBodyBuilder, pose: Pose, collider: ColliderBuilder| {
            let handle = bodies.insert(body.pose(pose).can_sleep(false));
            let collider = collider
                .user_data(poses.len() as u128)
                .active_hooks(ActiveHooks::FILTER_CONTACT_PAIRS);
            colliders.insert_with_parent(
                collider.restitution_combine_rule(CoefficientCombineRule::Max),
                handle,
                &mut bodies,
            );
            poses.push(pose);
            handles.push(handle);
            poses.len() - 1
        };
        let mut sizes: Vec<_> = island
            .bodies
            .iter()
            .map(|&body| self.bodies[body].kind.shape.bounding_radius())
            .collect();
        for pair in &self.pairs[island.pairs.clone()] {
            let widest = pair.manifolds.iter().map(Manifold::gap).fold(0.0, f32::max);
            let at = self.place_in_island(pair.body);
            sizes[at] = sizes[at].max(
                self.bodies[pair.body].kind.shape.bounding_radius()
                    + if widest > MARGIN { FARTHEST } else { MARGIN },
            );
        }
        for (&index, size) in island.bodies.iter().zip(sizes) {
            let (body, kind) = (&self.bodies[index], self.bodies[index].kind);
            let builder = RigidBodyBuilder::dynamic()
                .linvel(body.state.velocity)
                .angvel(body.state.angular())
                .gravity_scale(kind.gravity);
            let collider = ColliderBuilder::ball(size)
                .mass_properties(kind.inertia())
                .friction(kind.friction)
                .restitution(kind.bounce);
            add(builder.allow_fast_rotation(true), relative(&body.state.pose(), origin), collider);
        }
        // Against what cannot be moved, a body has its own friction.
        let rigid = || {
            ColliderBuilder::ball(1e6)
                .density(0.0)
                .friction(1.0)
                .friction_combine_rule(CoefficientCombineRule::Multiply)
        };
        let world = add(RigidBodyBuilder::fixed(), Pose::IDENTITY, rigid());
        let mut carriers = Vec::<(usize, usize)>::new();
        let mut slot_of = |other, needs_own: bool| match other {
            Other::Body(body) => self.place_in_island(body),
            Other::Obstacle(index) if needs_own || self.obstacles[index].is_moving() => carriers
                .iter()
                .find(|carrier| carrier.0 == index)
                .map(|carrier| carrier.1)
                .unwrap_or_else(|| {
                    let obstacle = &self.obstacles[index];
                    let builder = RigidBodyBuilder::kinematic_velocity_based()
                        .linvel(obstacle.velocity)
                        .angvel(obstacle.angular);
                    carriers.push((index, add(builder, relative(&obstacle.pose, origin), rigid())));
                    carriers[carriers.len() - 1].1
                }),
            _ => world,
        };
        let pairs = island.pairs.clone().map(|pair| {
            (
                [
                    self.place_in_island(self.pairs[pair].body),
                    slot_of(self.pairs[pair].other, false),
                ],
                pair,
            )
        });
        let mut slots: Vec<_> = pairs.collect();
        slots.sort_by_key(|&([a, b], _)| [a.min(b), a.max(b)]);
        let ends = island
            .joints
            .iter()
            .filter_map(|joint| Some((self.ends(joint)?.map(|end| slot_of(end, true)), joint)));
        for ([body, other], joint) in ends.collect::<Vec<_>>() {
            joints.insert(handles[other], handles[body], joint.for_solver(origin), false);
        }
        for (&index, &handle) in island.bodies.iter().zip(&handles) {
            let [force, torque] = self.loads[self.places[index].map_or(0, |place| place as usize)];
            bodies[handle].add_force(force, false);
            bodies[handle].add_torque(torque, false);
        }

        let handover = Handover::default();
        let mut contacts = NarrowPhase::with_query_dispatcher(Dispatcher(handover.clone()));
        let hooks = Hooks {
            slots: &slots,
            pairs: &self.pairs,
            poses: &poses,
            substep: self.dt / substeps as f32,
            handover,
        };
        let mut pipeline = PhysicsPipeline::new();
        pipeline.counters.disable();
        pipeline.step(
            Vec3::NEG_Y,
            &parameters(self.dt, substeps),
            &mut IslandManager::new(),
            &mut BroadPhaseBvh::new(),
            &mut contacts,
            &mut bodies,
            &mut colliders,
            &mut joints,
            &mut MultibodyJointSet::new(),
            &mut SoftBodySet::new(),
            &mut CCDSolver::new(),
            &hooks,
            &(),
        );

        let mut impulses = Vec::new();
        for solved in contacts.contact_pairs() {
            let [first, second] = [solved.collider1, solved.collider2]
                .map(|handle| colliders[handle].user_data as usize);
            impulses.extend(hooks.between(first, second).zip(solved.manifolds()));
        }
        self.pairs[island.pairs.clone()]
            .iter_mut()
            .flat_map(|pair| &mut pair.manifolds)
            .flat_map(|manifold| &mut manifold.points)
            .for_each(|point| point.load = 0.0);
        for ((_, pair, manifold), solved) in impulses {
            for (point, solved) in
                self.pairs[pair].manifolds[manifold].points.iter_mut().zip(&solved.points)
            {
                point.load =
                    if solved.data.impulse > f32::MIN_POSITIVE { solved.data.impulse } else { 0.0 };
            }
        }
        for (&index, &handle) in island.bodies.iter().zip(&handles) {
            let (solved, state) = (&bodies[handle], &mut self.bodies[index].state);
            let start = relative(&state.pose(), origin).translation;
            state.position += DVec3::from(solved.translation() - start);
            (state.rotation, state.velocity, state.spin) =
                (*solved.rotation(), solved.linvel(), solved.angvel() / 1f32.to_radians());
        }
    }
}

fn parameters(dt: f32, substeps: usize) -> IntegrationParameters {
    let stiff =
        SpringCoefficients { natural_frequency: substeps as f32 / dt / 4.0, damping_ratio: 10.0 };
    IntegrationParameters {
        dt,
        num_solver_iterations: substeps,
        contact_softness: stiff,
        static_contact_softness: stiff,
        normalized_prediction_distance: MARGIN,
        max_ccd_substeps: 0,
        contact_clustering: false,
        contact_recycling: false,
        // Without the last tick's friction, a box would otherwise creep down a slope.
        friction_in_bias_pass: true,
        warmstart_joints: true,
        ..IntegrationParameters::default()
    }
}

impl PersistentQueryDispatcher<ContactManifoldData, ContactData> for Dispatcher {
    fn contact_manifolds(
        &self,
        _: &Pose,
        _: &dyn Shape,
        _: &dyn Shape,
        _: f32,
        manifolds: &mut Vec<ContactManifold>,
        _: &mut Option<ContactManifoldsWorkspace>,
    ) -> Result<(), Unsupported> {
        *manifolds = std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(())
    }

    fn contact_manifold_convex_convex(
        &self,
        _: &Pose,
        _: &dyn Shape,
        _: &dyn Shape,
        _: Option<&dyn NormalConstraints>,
        _: Option<&dyn NormalConstraints>,
        _: f32,
        _: &mut ContactManifold,
    ) -> Result<(), Unsupported> {
        Err(Unsupported)
    }
}

/// The solver asks for none of these.
macro_rules! unsupported {
    ($($name:ident($($argument:ty),*) -> $answer:ty;)*) => {
        impl QueryDispatcher for Dispatcher {$(
            fn $name(&self, $(_: $argument),*) -> Result<$answer, Unsupported> {
                Err(Unsupported)
            }
        )*}
    };
}

unsupported! {
    intersection_test(&Pose, &dyn Shape, &dyn Shape) -> query::ShapeIntersection;
    distance(&Pose, &dyn Shape, &dyn Shape) -> query::ShapeDistance;
    contact(&Pose, &dyn Shape, &dyn Shape, f32) -> Option<query::Contact>;
    closest_points(&Pose, &dyn Shape, &dyn Shape, f32) -> query::ClosestPoints;
    cast_shapes(&Pose, Vec3, &dyn Shape, &dyn Shape, ShapeCastOptions) -> Option<query::ShapeCastHit>;
    cast_shapes_nonlinear(&query::NonlinearRigidMotion, &dyn Shape, &query::NonlinearRigidMotion, &dyn Shape, f32, f32, bool) -> Option<query::ShapeCastHit>;
}
