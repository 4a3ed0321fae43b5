//! Where a body touches the level.
//!
//! A level's triangles do not know their neighbours, so taken one by one they would trip a body at
//! every seam. Here an edge counts only where no surface carries on past it.

use foretick::glam::{DVec3, Vec3};
use foretick::movement::internal::{Fixed, fixed_near};
use foretick::movement::{Layers, Level};
use parry3d::math::Pose;
use parry3d::shape::Triangle;

use crate::manifold::{Convex, Manifold, Motion, Placed, Point, Scratch, contact, relative};

/// The most triangles and colliders that one part is tried against.
const MOST_NEAR: usize = 16_384;
/// The most planes that they are sorted into. Further triangles are tried alone.
const MOST_PLANES: usize = 32;
/// The most manifolds that one part keeps.
const MOST_KEPT: usize = 8;

/// How far something may stand out of a plane and count as in it, in metres.
const FLUSH: f32 = 0.002;
/// A part that is this many metres into a triangle may be through it.
const SUNK: f32 = 0.005;
/// The cosine between two normals that count as one.
const PARALLEL: f32 = 0.9995;
/// The cosine between two faces across which a surface counts as carrying on.
const SMOOTH: f32 = 0.9;

#[derive(Clone, Copy)]
struct Plane {
    /// Toward the body.
    normal: Vec3,
    offset: f32,
}

impl Plane {
    fn height(&self, point: Vec3) -> f32 {
        self.normal.dot(point) - self.offset
    }

    fn hides(&self, other: &Placed) -> bool {
        other.reach(self.normal) - self.offset < FLUSH
    }
}

struct Face {
    corners: [Vec3; 3],
    plane: Plane,
    /// Its place among the distinct planes.
    group: usize,
}

impl Face {
    fn covers(&self, point: Vec3) -> bool {
        let [a, b, c] = self.corners.map(|corner| corner - point);
        let sides = Vec3::new(
            a.cross(b).dot(self.plane.normal),
            b.cross(c).dot(self.plane.normal),
            c.cross(a).dot(self.plane.normal),
        );
        sides.min_element() >= -1e-6 || sides.max_element() <= 1e-6
    }

    fn placed(&self) -> Placed<'static> {
        let [a, b, c] = self.corners;
        Placed { convex: Convex::Triangle(Triangle::new(a, b, c)), pose: Pose::IDENTITY }
    }
}

/// Keeps its memory from one part to the next.
#[derive(Default)]
pub(crate) struct LevelContacts {
    faces: Vec<Face>,
    planes: Vec<Plane>,
    scratch: Scratch,
}

impl LevelContacts {
    /// The contacts of a part, whose pose is relative to `origin`.
    pub fn find(
        &mut self,
        level: &Level,
        mask: Layers,
        part: &Placed,
        origin: DVec3,
        motion: Motion,
    ) -> Vec<Manifold> {
        let (colliders, centre) = self.gather(level, mask, part, origin, motion);
        // Most parts lie wholly on a flat surface, whose plane then stands for all that is in it or behind it.
        let (mut kept, mut holding) = (Vec::new(), Vec::new());
        for (group, &plane) in self.planes.iter().enumerate() {
            feet_on(plane, part, motion, &mut self.scratch.points);
            let is_covered = |point: Vec3| {
                self.faces.iter().any(|face| face.group == group && face.covers(point))
            };
            let landing = |point: &Point| {
                point.at
                    + motion.shift
                        * (point.gap / -plane.normal.dot(motion.shift).min(-1e-6)).clamp(0.0, 1.0)
            };
            // The middle of a long part on a hill can be behind the plane of a flank that its end is clear of.
            let is_real = |point: &Point| {
                point.gap > -FLUSH
                    || is_covered(
                        point.at.lerp(centre, point.gap / (point.gap - plane.height(centre))),
                    )
            };
            if self.scratch.points.iter().all(|point| is_covered(landing(point)) && is_real(point))
                && let Some(manifold) = Manifold::new(plane.normal, &mut self.scratch.points)
            {
                kept.push(manifold);
                holding.push(plane);
            }
        }

        let mut is_sunk = false;
        let faces = self.faces.iter().map(|face| (face.placed(), Some(face)));
        let open = faces
            .chain(colliders.into_iter().map(|collider| (collider, None)))
            .filter(|(other, _)| !holding.iter().any(|plane| plane.hides(other)));
        let mut found: Vec<_> = open
            .filter_map(|(other, face)| {
                let manifold = contact(part, &other, motion, &mut self.scratch)?;
                is_sunk |= manifold.gap() < -SUNK;
                match face.filter(|face| is_seam(&self.faces, face, &manifold)) {
                    None => Some((manifold, other)),
                    Some(face) => {
                        feet_on(face.plane, part, motion, &mut self.scratch.points);
                        self.scratch.points.retain(|point| point.gap > -FLUSH);
                        Some((Manifold::new(face.plane.normal, &mut self.scratch.points)?, other))
                    }
                }
            })
            .collect();
        found.sort_by(|a, b| a.0.gap().total_cmp(&b.0.gap()));
        for (manifold, other) in found {
            let normal = manifold.normal;
            if let Some(like) = kept.iter_mut().find(|like| like.normal.dot(normal) > PARALLEL) {
                self.scratch.points.clear();
                self.scratch.points.extend(like.points.iter().chain(&manifold.points));
                *like = Manifold::new(like.normal, &mut self.scratch.points).unwrap_or(manifold);
            } else if kept.len() < MOST_KEPT && !holding.iter().any(|plane| plane.hides(&other)) {
                let plane = Plane { normal, offset: other.reach(normal) };
                // A part that hangs down past the plane can still meet what is behind it.
                holding.extend(
                    (-part.reach(-normal) - plane.offset > manifold.gap() - FLUSH).then_some(plane),
                );
                kept.push(manifold);
            }
        }
        if is_sunk {
            self.draw_out(part, centre, &mut kept);
        }
        kept
    }

    /// Pushes each corner that has gone through the level back to the side that the part's middle is on. The shortest way
    /// out for a thin part can be on through.
    fn draw_out(&self, part: &Placed, centre: Vec3, kept: &mut Vec<Manifold>) {
        let mut through = Vec::new();
        part.feet(Vec3::Y, |at| {
            let mut crossed = self.faces.iter().filter(|face| {
                let (depth, height) = (face.plane.height(at), face.plane.height(centre));
                depth < -SUNK && face.covers(at.lerp(centre, depth / (depth - height)))
            });
            if let (Some(face), None) = (crossed.next(), crossed.next()) {
                through.extend(Manifold::new(
                    face.plane.normal,
                    &mut [Point::new(at, face.plane.height(at))],
                ));
            }
        });
        through.truncate(MOST_KEPT);
        kept.retain(|manifold| {
            manifold.gap() > FLUSH
                || through.iter().all(|out| out.normal.dot(manifold.normal) > 0.0)
        });
        kept.append(&mut through);
    }

    /// Lists the triangles whose planes the part can reach, and returns the colliders that are near and its middle.
    fn gather<'a>(
        &mut self,
        level: &'a Level,
        mask: Layers,
        part: &Placed,
        origin: DVec3,
        motion: Motion,
    ) -> (Vec<Placed<'a>>, Vec3) {
        let [min, max] = part.bounds();
        let (centre, half) = (min.midpoint(max), (max - min) / 2.0);
        let swept = [
            min + motion.shift.min(Vec3::ZERO) - motion.margin,
            max + motion.shift.max(Vec3::ZERO) + motion.margin,
        ];
        let mut colliders = Vec::new();
        self.faces.clear();
        self.planes.clear();
        fixed_near(level, swept.map(|corner| origin + corner.as_dvec3()), mask, |fixed| {
            match fixed {
                Fixed::Convex(form, pose) => colliders
                    .push(Placed { convex: Convex::new(form), pose: relative(pose, origin) }),
                Fixed::Triangle(corners, normal) => {
                    let corners = corners.map(|corner| corner.as_dvec3() - origin);
                    let normal = if normal.dot(centre.as_dvec3() - corners[0]) < 0.0 {
                        -normal
                    } else {
                        normal
                    };
                    let plane =
                        Plane { normal: normal.as_vec3(), offset: normal.dot(corners[0]) as f32 };
                    if plane.height(centre) - plane.normal.abs().dot(half)
                        <= motion.reach(plane.normal)
                    {
                        let is_same = |known: &Plane| {
                            known.normal.distance(plane.normal) * half.length()
                                + (known.height(centre) - plane.height(centre)).abs()
                                < FLUSH / 4.0
                        };
                        let group =
                            self.planes.iter().position(is_same).unwrap_or(self.planes.len());
                        self.planes.extend(
                            (group == self.planes.len() && group < MOST_PLANES).then_some(plane),
                        );
                        self.faces.push(Face {
                            corners: corners.map(|corner| corner.as_vec3()),
                            plane,
                            group,
                        });
                    }
                }
            }
            self.faces.len() + colliders.len() < MOST_NEAR
        });
        (colliders, centre)
    }
}

/// Lists the points of a part that can reach a plane.
fn feet_on(plane: Plane, part: &Placed, motion: Motion, points: &mut Vec<Point>) {
    points.clear();
    part.feet(plane.normal, |at| {
        points.extend(
            Some(Point::new(at, plane.height(at)))
                .filter(|point| point.gap <= motion.reach(plane.normal)),
        )
    });
}

/// Whether a contact is with an edge of `face` past which the surface carries on, no lower than it.
fn is_seam(faces: &[Face], face: &Face, manifold: &Manifold) -> bool {
    let Manifold { normal, met, .. } = *manifold;
    // A flat bottom that lies across a low ridge does rest on it.
    if normal.dot(face.plane.normal) > if manifold.gap() < FLUSH { 0.98 } else { PARALLEL } {
        return false;
    }
    let past = met - face.plane.normal * face.plane.height(met)
        + normal.reject_from_normalized(face.plane.normal).normalize_or_zero() * (10.0 * FLUSH);
    let carries_on = |next: &Face| {
        next.plane.normal.dot(face.plane.normal) > SMOOTH
            && next.plane.height(past) < FLUSH
            && next.plane.height(past) > -10.0 * FLUSH
            && next.covers(past)
    };
    faces.iter().any(carries_on)
}
