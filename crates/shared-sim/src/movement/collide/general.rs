//! Gaps between shapes that have no closed form, by parry's GJK and EPA. No character needs them.

use glam::{DVec3, Vec3};
use parry3d::math::Pose;
use parry3d::query::details::contact_support_map_support_map;
use parry3d::shape::SupportMap;

use super::Gap;
use super::convex::Core;

impl SupportMap for Core {
    fn local_support_point(&self, direction: Vec3) -> Vec3 {
        let direction = direction.as_dvec3();
        let corner = |half: DVec3, way: DVec3| DVec3::select(way.cmplt(DVec3::ZERO), -half, half);
        let point = match self {
            Self::Segment(half) => {
                if half.dot(direction) < 0.0 {
                    -*half
                } else {
                    *half
                }
            }
            Self::Cuboid(cuboid) => cuboid.world(corner(cuboid.half, cuboid.local(direction))),
            Self::Cylinder(cuboid) => {
                let way = cuboid.local(direction);
                cuboid.world(
                    (way.with_y(0.0).normalize_or_zero() * cuboid.half.x)
                        .with_y(corner(cuboid.half, way).y),
                )
            }
        };
        point.as_vec3()
    }
}

/// The gap from a core to something whose centre is at `offset`.
pub(super) fn gap(core: &Core, other: &dyn SupportMap, offset: DVec3) -> Gap {
    let size = [core, other].map(|shape| shape.local_support_point(Vec3::ONE).length_squared());
    // parry panics at what is not a number, and gives up where shapes only just touch.
    let is_sound = (offset.length_squared() + f64::from(size[0] + size[1])) < 1e14;
    let place = Pose::from_translation(offset.as_vec3());
    let contact = is_sound
        .then(|| contact_support_map_support_map(&place, core as &dyn SupportMap, other, f32::MAX))
        .flatten();
    let Some(contact) = contact.filter(|contact| contact.dist.is_finite()) else {
        return Gap {
            distance: if is_sound { 0.0 } else { f64::MAX },
            face: false,
            ..Gap::against(offset)
        };
    };
    let (normal, point) = (-contact.normal1.as_dvec3(), offset + contact.point2.as_dvec3());
    Gap { distance: contact.dist.into(), normal, point, face: false }
}
