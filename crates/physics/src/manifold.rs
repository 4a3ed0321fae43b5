//! Where two convex parts touch, or will within the tick.

use arrayvec::ArrayVec;
use foretick::glam::{DVec3, Vec3};
use foretick::movement::internal::{Form, Hull};
use foretick::movement::{self, Shape};
use parry3d::math::Pose;
use parry3d::query::details::{contact_manifold_pfm_pfm, contact_support_map_support_map};
use parry3d::query::{ContactManifold, DefaultQueryDispatcher, PersistentQueryDispatcher};
use parry3d::shape::{self as parry, PolygonalFeatureMap, SupportMap};

/// Things this close count as touching, in metres.
pub(crate) const MARGIN: f32 = 0.02;

/// How far ahead along a motion contacts are looked for, in metres.
pub(crate) const FARTHEST: f32 = 2.0;

/// The most steps toward the time at which two parts meet.
const ADVANCES: usize = 6;

/// A pose relative to `origin`, where `f32` is precise.
pub(crate) fn relative(pose: &movement::Pose, origin: DVec3) -> Pose {
    Pose::from_parts((pose.position - origin).as_vec3(), crate::state::unit(pose.rotation))
}

/// A convex shape, as parry takes it.
#[derive(Clone, Copy)]
pub(crate) enum Convex<'a> {
    Ball(parry::Ball),
    Capsule(parry::Capsule),
    Cuboid(parry::Cuboid),
    Cylinder(parry::Cylinder),
    Triangle(parry::Triangle),
    Hull(&'a Hull),
}

impl<'a> Convex<'a> {
    pub fn new(form: &'a Form) -> Self {
        match form {
            Form::Hull(hull) => Self::Hull(hull),
            Form::Shape(shape) => Self::simple(*shape),
        }
    }

    pub fn simple(shape: Shape) -> Self {
        let half = Form::Shape(shape).half_extents();
        match shape {
            Shape::Sphere { .. } => Self::Ball(parry::Ball::new(half.x)),
            Shape::Capsule { .. } => Self::Capsule(parry::Capsule::new_y(half.y - half.x, half.x)),
            Shape::Cylinder { .. } => Self::Cylinder(parry::Cylinder::new(half.y, half.x)),
            _ => Self::Cuboid(parry::Cuboid::new(half)),
        }
    }

    fn shape(&self) -> Option<&dyn parry::Shape> {
        Some(match self {
            Self::Ball(shape) => shape,
            Self::Capsule(shape) => shape,
            Self::Cuboid(shape) => shape,
            Self::Cylinder(shape) => shape,
            Self::Triangle(shape) => shape,
            Self::Hull(_) => return None,
        })
    }

    /// Its core's faces, and the radius round them. A ball has none.
    fn features(&self) -> Option<(&dyn PolygonalFeatureMap, f32)> {
        match self {
            Self::Hull(hull) => Some((*hull, 0.0)),
            _ => self.shape()?.as_polygonal_feature_map(),
        }
    }

    fn support(&self) -> &dyn SupportMap {
        match self {
            Self::Ball(shape) => shape,
            Self::Capsule(shape) => shape,
            Self::Cuboid(shape) => shape,
            Self::Cylinder(shape) => shape,
            Self::Triangle(shape) => shape,
            Self::Hull(hull) => *hull,
        }
    }

    /// The radius that it rolls on, if it is round.
    pub fn rolling_radius(&self) -> f32 {
        match self {
            Self::Ball(parry::Ball { radius })
            | Self::Capsule(parry::Capsule { radius, .. })
            | Self::Cylinder(parry::Cylinder { radius, .. }) => *radius,
            _ => 0.0,
        }
    }
}

/// A convex shape at a pose.
#[derive(Clone, Copy)]
pub(crate) struct Placed<'a> {
    pub convex: Convex<'a>,
    pub pose: Pose,
}

impl Placed<'_> {
    /// How far along a unit direction its farthest point is.
    pub fn reach(&self, direction: Vec3) -> f32 {
        self.convex.support().support_point_toward(&self.pose, direction).dot(direction)
    }

    pub fn bounds(&self) -> [Vec3; 2] {
        if let Some(shape) = self.convex.shape() {
            let bounds = shape.compute_aabb(&self.pose);
            return [bounds.mins, bounds.maxs];
        }
        [-1.0, 1.0]
            .map(|side| Vec3::from_array(Vec3::AXES.map(|axis| side * self.reach(axis * side))))
    }

    /// Visits the points on which it could rest against a plane with this normal.
    pub fn feet(&self, normal: Vec3, mut visit: impl FnMut(Vec3)) {
        let down = self.pose.inverse_transform_vector(-normal);
        let mut visit = |point| visit(self.pose.transform_point(point));
        match self.convex {
            Convex::Ball(ball) => visit(down * ball.radius),
            Convex::Capsule(capsule) => [capsule.segment.a, capsule.segment.b]
                .into_iter()
                .for_each(|end| visit(end + down * capsule.radius)),
            Convex::Cuboid(cuboid) => (0..8).for_each(|bits| {
                visit(
                    cuboid.half_extents
                        * Vec3::from_array(
                            [1, 2, 4].map(|bit| if bits & bit == 0 { -1.0 } else { 1.0 }),
                        ),
                )
            }),
            Convex::Cylinder(cylinder) => {
                let end = Vec3::Y * cylinder.half_height.copysign(down.y);
                // On its end it stands on the same four points from tick to tick.
                let rim = if down.y.abs() > 0.9999 {
                    Vec3::X
                } else {
                    down.with_y(0.0).normalize_or(Vec3::X)
                } * cylinder.radius;
                let across = Vec3::Y.cross(rim);
                [end + rim, rim - end, end + across, end - across, end - rim]
                    .into_iter()
                    .for_each(visit);
            }
            Convex::Triangle(triangle) => triangle.vertices().iter().copied().for_each(visit),
            Convex::Hull(hull) => hull.corners.iter().copied().for_each(visit),
        }
    }
}

/// One point of contact, in world axes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    /// The body's point, from its position.
    pub at: Vec3,
    /// Negative when they overlap.
    pub gap: f32,
    /// The force that it is first taken to bear, in N; and after the solver the impulse that it bore, in N·s.
    pub load: f32,
    /// How fast the two were closing there, in m/s.
    pub closing: f32,
}

impl Point {
    pub fn new(at: Vec3, gap: f32) -> Self {
        Self { at, gap, load: 0.0, closing: 0.0 }
    }
}

/// Points that share a normal.
#[derive(Clone, Debug)]
pub(crate) struct Manifold {
    /// Toward the body.
    pub normal: Vec3,
    pub points: ArrayVec<Point, 4>,
    /// Which part of the body they are on.
    pub part: usize,
    /// The other's nearest point, when they meet.
    pub met: Vec3,
}

impl Manifold {
    /// Keeps the deepest of these points, and up to three more that span the most area.
    pub fn new(normal: Vec3, points: &mut [Point]) -> Option<Self> {
        points.sort_by(|a, b| a.gap.total_cmp(&b.gap));
        let first = *points.first()?;
        let flat = |point: &Point| (point.at - first.at).reject_from_normalized(normal);
        let mut kept = ArrayVec::new();
        kept.push(first);
        let mut keep =
            |found: Option<Point>| found.inspect(|&point| kept.push(point)).as_ref().map(flat);
        if let Some(a) = keep(farthest(points, |point| flat(point).length_squared())) {
            let across = normal.cross(a);
            let sides = [1.0, -1.0]
                .map(|side| keep(farthest(points, |point| side * across.dot(point.at - first.at))));
            // If the first two are a side, the others lie on one side of it.
            if let [Some(b), None] | [None, Some(b)] = sides {
                let up = normal * across.dot(b).signum();
                keep(farthest(points, |point| {
                    up.dot((flat(point) - a).cross(b - a)).max(up.dot(b.cross(flat(point))))
                }));
            }
        }
        Some(Self { normal, points: kept, part: 0, met: first.at - normal * first.gap })
    }

    pub fn gap(&self) -> f32 {
        self.points[0].gap
    }
}

/// The point that measures most, of points in the order of their gaps. One that is still far off counts for
/// less, so that those that bear the weight stay.
#[inline]
fn farthest(points: &[Point], measure: impl Fn(&Point) -> f32) -> Option<Point> {
    let worths = points
        .iter()
        .map(|point| (measure(point) / (MARGIN + point.gap - points[0].gap), Some(*point)));
    worths.fold((1e-4, None), |best, next| if next.0 > best.0 { next } else { best }).1
}

/// How a body moves in this tick, relative to something else.
#[derive(Clone, Copy)]
pub(crate) struct Motion {
    pub shift: Vec3,
    /// The gap that can close besides, by turning and by being struck.
    pub margin: f32,
}

impl Motion {
    /// The widest gap along a normal that can close.
    pub fn reach(&self, normal: Vec3) -> f32 {
        self.margin + (-normal.dot(self.shift)).max(0.0)
    }
}

/// Memory that is kept from one contact to the next. Nothing in it is read again.
#[derive(Default)]
pub(crate) struct Scratch {
    pub points: Vec<Point>,
    found: ContactManifold<(), ()>,
}

/// The contact of `body` with `other`. One that is still ahead is taken as it will be when they meet:
/// the plane between them now could stop a body that would pass by.
pub(crate) fn contact(
    body: &Placed,
    other: &Placed,
    motion: Motion,
    Scratch { points, found }: &mut Scratch,
) -> Option<Manifold> {
    let mut time = 0.0;
    for advances_left in (0..ADVANCES).rev() {
        let moved = Placed { pose: body.pose.append_translation(motion.shift * time), ..*body };
        let normal = between(
            &moved,
            other,
            motion.margin + motion.shift.length() * (1.0 - time),
            points,
            found,
        )?;
        let (gap, closing) =
            (-moved.reach(-normal) - other.reach(normal), -normal.dot(motion.shift));
        if gap > motion.margin + closing.max(0.0) * (1.0 - time) {
            return None;
        } else if gap <= MARGIN || gap > closing * (1.0 - time) || advances_left == 0 {
            let met = points
                .iter()
                .min_by(|a, b| a.gap.total_cmp(&b.gap))
                .map(|point| point.at - normal * point.gap)?;
            points.iter_mut().for_each(|point| {
                *point = Point::new(point.at - motion.shift * time, point.gap + closing * time)
            });
            points.retain(|point| point.gap <= motion.reach(normal));
            return Some(Manifold { met, ..Manifold::new(normal, points)? });
        }
        time += (gap - MARGIN / 2.0) / closing;
    }
    None
}

/// Fills `points`, and returns the normal toward `body`, unless they are over `within` apart.
fn between(
    body: &Placed,
    other: &Placed,
    within: f32,
    points: &mut Vec<Point>,
    found: &mut ContactManifold<(), ()>,
) -> Option<Vec3> {
    let offset = body.pose.inv_mul(&other.pose);
    // parry would start from what it last found.
    found.points.clear();
    (found.local_n1, found.local_n2) = (Vec3::ZERO, Vec3::ZERO);
    points.clear();
    match (
        body.convex.shape().zip(other.convex.shape()),
        body.convex.features().zip(other.convex.features()),
    ) {
        (Some((a, b)), _) => DefaultQueryDispatcher
            .contact_manifold_convex_convex(&offset, a, b, None, None, within, found)
            .ok()?,
        (_, Some((a, b))) => {
            contact_manifold_pfm_pfm(&offset, a.0, a.1, None, b.0, b.1, None, within, found)
        }
        // A ball and a hull. The ball's centre alone gives an exact answer.
        _ => {
            let core = |placed: &Placed| {
                if let Convex::Ball(ball) = placed.convex { ball.radius } else { 0.0 }
            };
            let (centre, [a, b]) =
                (parry::Segment::new(Vec3::ZERO, Vec3::ZERO), [body, other].map(core));
            let [first, second] = [(body, a), (other, b)].map(|(placed, radius)| {
                if radius > 0.0 { &centre } else { placed.convex.support() }
            });
            let nearest = contact_support_map_support_map(&offset, first, second, within + a + b)?;
            found.local_n1 = nearest.normal1;
            points.push(Point::new(
                body.pose.transform_point(nearest.point1 + nearest.normal1 * a),
                nearest.dist - a - b,
            ));
        }
    }
    points.extend(
        found
            .points
            .iter()
            .map(|point| Point::new(body.pose.transform_point(point.local_p1), point.dist)),
    );
    points.retain(|point| point.at.is_finite() && point.gap.is_finite());
    body.pose.transform_vector(-found.local_n1).try_normalize()
}
