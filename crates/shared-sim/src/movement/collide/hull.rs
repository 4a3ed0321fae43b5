//! Convex hulls, and gaps to them.

use glam::{DQuat, DVec3, Vec3};
use parry3d::shape::{PackedFeatureId, PolygonalFeature, PolygonalFeatureMap, SupportMap};

use super::convex::Core;
use super::convex_hull::convex_hull;
use super::{Convex, Gap, Triangle, general};
use crate::movement::Layers;

/// How far a point may be off a face and count as on it, as a share of the hull's size.
const FLAT: f64 = 1e-4;

/// The least thickness of a hull, in metres, and as a share of its size.
const THINNEST: (f64, f64) = (1e-3, 1e-3);

/// A convex hull with a volume.
#[derive(Debug)]
pub struct Hull {
    /// What it was made from.
    pub points: Vec<Vec3>,
    /// Its corners.
    pub corners: Vec<Vec3>,
    /// Its triangles, wound outward.
    pub indices: Vec<[u32; 3]>,
    triangles: Vec<Triangle>,
    /// How far a point may stand out of it and count as inside, in metres.
    flat: f64,
    /// Each flat face's normal, and up to four corners that span most of it.
    faces: Vec<(Vec3, PolygonalFeature)>,
}

/// The item that measures most, and the first of equals.
fn most<T: Copy>(items: &[T], measure: impl Fn(T) -> f64) -> T {
    items
        .iter()
        .fold((f64::MIN, items[0]), |best, &item| {
            Some((measure(item), item)).filter(|new| new.0 > best.0).unwrap_or(best)
        })
        .1
}

impl Hull {
    /// `None` if the points, of which there are four or more, lie in a plane or nearly so.
    pub(crate) fn new(points: &[Vec3]) -> Option<Self> {
        let a = most(points, |point| point.distance(points[0]).into()).as_dvec3();
        let b = most(points, |point| point.as_dvec3().distance(a)).as_dvec3() - a;
        let c = most(points, |point| (point.as_dvec3() - a).cross(b).length()).as_dvec3() - a;
        let (across, size) = (b.cross(c).try_normalize()?, b.length());
        let thickness = |point: Vec3| (point.as_dvec3() - a).dot(across).abs();
        let d = most(points, thickness);
        if thickness(d) < THINNEST.0.max(THINNEST.1 * size) {
            return None;
        }
        let (corners, indices) = convex_hull(
            points,
            [a.as_vec3(), (a + b).as_vec3(), (a + c).as_vec3(), d],
            size as f32,
        )?;
        let triangles: Vec<_> =
            (indices.iter().map(|triangle| triangle.map(|corner| corners[corner as usize])))
                .filter_map(|corners| Triangle::new(corners, Layers::ALL))
                .collect();
        let mut faces = Vec::<(Vec3, _)>::new();
        for triangle in &triangles {
            let normal = triangle.normal.as_vec3();
            if faces.iter().all(|(known, _)| known.distance_squared(normal) > 1e-6) {
                faces.push((normal, face(triangle, &corners, FLAT * size)));
            }
        }
        Some(Self {
            points: points.into(),
            corners,
            indices,
            triangles,
            flat: FLAT * FLAT * size,
            faces,
        })
    }

    /// The gap from `mover`, when the hull's origin is at `offset` from it.
    pub(crate) fn gap(&self, mover: &Convex, offset: DVec3, turn: DQuat) -> Gap {
        let cores = match mover.core {
            Core::Segment(half) => {
                let gap =
                    self.gap_from_segment(turn.conjugate() * -offset, turn.conjugate() * half);
                Gap { normal: turn * gap.normal, point: turn * gap.point, ..gap }
            }
            core => general::gap(&core, &Turned(self, turn), offset),
        };
        Gap { distance: cores.distance - mover.radius, ..cores }
    }

    fn gap_from_segment(&self, centre: DVec3, half: DVec3) -> Gap {
        let lowest =
            |triangle: &Triangle| height(triangle, centre) - triangle.normal.dot(half).abs();
        // The part of the segment that is behind every face, and the face that it is least behind.
        let (mut enter, mut leave, mut widest) = (-1f64, 1f64, &self.triangles[0]);
        for triangle in &self.triangles {
            let (height, tilt) = (height(triangle, centre) - self.flat, triangle.normal.dot(half));
            match tilt {
                _ if tilt > 0.0 => leave = leave.min(-height / tilt),
                _ if tilt < 0.0 => enter = enter.max(-height / tilt),
                _ if height > 0.0 => leave = f64::MIN,
                _ => {}
            }
            widest = if lowest(triangle) > lowest(widest) { triangle } else { widest };
        }
        if enter <= leave {
            return Gap {
                distance: lowest(widest),
                normal: widest.normal,
                point: half * enter,
                face: true,
            };
        }
        let segment = Convex { core: Core::Segment(half), radius: 0.0 };
        let mut nearest = widest.gap(&segment, centre);
        for triangle in self.triangles.iter().filter(|triangle| {
            height(triangle, centre) + triangle.normal.dot(half).abs() > -self.flat
        }) {
            let gap = triangle.gap(&segment, centre);
            nearest = if gap.distance < nearest.distance { gap } else { nearest };
        }
        nearest
    }
}

#[inline]
fn height(triangle: &Triangle, point: DVec3) -> f64 {
    triangle.normal.dot(point - triangle.corners[0].as_dvec3())
}

/// The flat face that a triangle is part of, in the order of its winding.
fn face(triangle: &Triangle, corners: &[Vec3], flat: f64) -> PolygonalFeature {
    let on: Vec<_> = corners
        .iter()
        .copied()
        .map(Vec3::as_dvec3)
        .filter(|&corner| height(triangle, corner) > -flat)
        .chain(triangle.seen_from(DVec3::ZERO))
        .collect();
    let a = most(&on, |corner| corner.distance(on[0]));
    let c = most(&on, |corner| corner.distance(a));
    let left = |corner: DVec3| (c - a).cross(corner - a).dot(triangle.normal) / a.distance(c);
    let [b, d] = [-1.0, 1.0].map(|side| {
        Some(most(&on, |corner| side * left(corner))).filter(|&corner| side * left(corner) > flat)
    });
    let mut feature = PolygonalFeature::default();
    for (at, corner) in [Some(a), b, Some(c), d].into_iter().flatten().enumerate() {
        (feature.vertices[at], feature.num_vertices) = (corner.as_vec3(), at + 1);
        (feature.vids[at], feature.eids[at]) =
            (PackedFeatureId::vertex(at as u32), PackedFeatureId::edge(at as u32));
    }
    feature
}

impl SupportMap for Hull {
    fn local_support_point(&self, direction: Vec3) -> Vec3 {
        most(&self.corners, |corner| corner.dot(direction).into())
    }
}

// parry's own polyhedron keeps only the first four corners of a face, on which a barrel would not stand.
impl PolygonalFeatureMap for Hull {
    fn local_support_feature(&self, direction: Vec3, feature: &mut PolygonalFeature) {
        let faces = self.faces.iter();
        *feature = faces
            .max_by(|a, b| a.0.dot(direction).total_cmp(&b.0.dot(direction)))
            .map(|face| face.1.clone())
            .unwrap_or_default();
    }
}

struct Turned<'a>(&'a Hull, DQuat);

impl SupportMap for Turned<'_> {
    fn local_support_point(&self, direction: Vec3) -> Vec3 {
        let turn = self.1.as_quat();
        turn * self.0.local_support_point(turn.conjugate() * direction)
    }
}
