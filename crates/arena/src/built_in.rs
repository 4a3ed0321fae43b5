//! The built-in level: a walled yard with ramps, stairs, a tunnel, ledges and pillars.

use foretick::glam::{DVec3, Vec3};
use foretick::movement::{BodySettings, Mesh, Platform, Shape};

use crate::setup::crate_at;

/// Half the yard's width, in metres.
const HALF: f32 = 30.0;

/// Adds a block from `[x, y, z]` to `[x, z]`, whose top runs from one height at its least z to
/// another at its greatest.
fn block(mesh: &mut Mesh, [x0, y0, z0]: [f32; 3], [x1, z1]: [f32; 2], [near, far]: [f32; 2]) {
    let first = mesh.vertices.len() as u32;
    for (x, z, top) in [(x0, z0, near), (x0, z1, far), (x1, z1, far), (x1, z0, near)] {
        mesh.vertices.extend([Vec3::new(x, y0, z), Vec3::new(x, top, z)]);
    }
    let faces =
        [[1, 3, 5, 7], [6, 4, 2, 0], [0, 2, 3, 1], [2, 4, 5, 3], [4, 6, 7, 5], [6, 0, 1, 7]];
    for [a, b, c, d] in faces.map(|face| face.map(|corner| first + corner)) {
        mesh.triangles.extend([[a, b, c], [a, c, d]]);
    }
}

pub fn mesh() -> Mesh {
    let mut mesh = Mesh::default();
    let mut flat = |low, high, top| block(&mut mesh, low, high, [top; 2]);
    flat([-HALF, -1.0, -HALF], [HALF, HALF], 0.0);
    for side in [-HALF - 1.0, HALF] {
        flat([side, -1.0, -HALF - 1.0], [side + 1.0, HALF + 1.0], 8.0);
        flat([-HALF, -1.0, side], [HALF, side + 1.0], 8.0);
    }
    // A terrace along the north wall, and stairs up to it.
    flat([-HALF, 0.0, -HALF], [10.0, -22.0], 3.0);
    for stair in (0..11).map(|stair| stair as f32) {
        flat([2.0, 0.0, -22.0 + 0.5 * stair], [8.0, -21.5 + 0.5 * stair], 2.75 - 0.25 * stair);
    }
    // A tunnel, with a stretch that is only high enough to crouch through.
    flat([14.0, 0.0, 6.0], [15.0, 20.0], 2.6);
    flat([19.0, 0.0, 6.0], [20.0, 20.0], 2.6);
    flat([14.0, 2.6, 6.0], [20.0, 20.0], 3.0);
    flat([15.0, 1.3, 12.0], [17.0, 14.0], 2.6);
    // Ledges: one to step onto, and three to jump up.
    for (along, top) in [(0.0, 0.35), (3.0, 1.0), (6.0, 2.0), (9.0, 3.0)] {
        flat([-27.0 + along, 0.0, 22.0], [-24.0 + along, 27.0], top);
    }
    for (x, z) in [(-9.0, -7.0), (7.0, -7.0), (-9.0, 9.0), (7.0, 9.0)] {
        flat([x, 0.0, z], [x + 2.0, z + 2.0], 4.0);
    }
    // Ramps up to the terrace: 14°, 31°, and one of 56° that is too steep to climb.
    for (x, run) in [(-28.0, 12.0), (-19.0, 5.0), (-10.0, 2.0)] {
        block(&mut mesh, [x, 0.0, -22.0], [x + 6.0, run - 22.0], [3.0, 0.0]);
    }
    mesh
}

/// A lift beside the terrace, a ferry across the yard, and a turntable in its middle.
pub fn platforms() -> Vec<Platform> {
    let along = |points: &[[f64; 3]], period| {
        let mut platform = Platform::default();
        platform.waypoints = points.iter().copied().map(DVec3::from_array).collect();
        platform.period = period;
        platform
    };
    let mut table = along(&[[0.0, 0.1, 2.0]], 10.0);
    (table.shape, table.turns) = (Shape::Box { half_extents: Vec3::new(3.0, 0.2, 3.0) }, 1);
    vec![
        along(&[[12.1, 0.0, -26.0], [12.1, 2.8, -26.0]], 8.0),
        along(&[[-22.0, 0.1, 0.0], [-22.0, 0.1, 14.0]], 12.0),
        table,
    ]
}

pub fn crates() -> Vec<(BodySettings, DVec3)> {
    let spots = [
        (2.0, 18.0, -8.0),
        (20.0, 22.0, -4.0),
        (20.0, -14.0, 4.0),
        (20.0, 2.0, 20.0),
        (300.0, -4.0, 16.0),
    ];
    spots.map(|(mass, x, z)| crate_at(mass, DVec3::new(x, 0.0, z))).to_vec()
}
