//! A floor of 10 m, whose skin moves it to (20, 3, 0), as Draco's encoder and gltfpack compress it.

use foretick_level::LoadOptions;
use foretick_shared_sim::glam::Vec3;
use serde_json::json;

use crate::sample::{Gltf, directed_area, load_with, loaded, numbers};

const FILES: [&[u8]; 3] = [
    include_bytes!("../fixtures/draco.glb"),
    include_bytes!("../fixtures/meshopt.glb"),
    include_bytes!("../fixtures/meshopt-floats.glb"),
];

fn parts(glb: &[u8]) -> Gltf {
    let end = 20 + u32::from_le_bytes(glb[12..16].try_into().unwrap()) as usize;
    Gltf { json: serde_json::from_slice(&glb[20..end]).unwrap(), data: glb[end + 8..].into() }
}

#[test]
fn each_decodes_to_the_floor_that_was_exported() {
    for mesh in FILES.map(loaded) {
        let low = mesh.vertices.iter().copied().reduce(Vec3::min).unwrap();
        assert!(
            low.abs_diff_eq(Vec3::new(20.0, 3.0, 0.0), 2e-3) && mesh.triangles.len() == 32,
            "{low}"
        );
        assert!(directed_area(&mesh).abs_diff_eq(Vec3::Y * 100.0, 0.05));
    }
}

#[test]
fn any_wrong_byte_or_number_gives_a_mesh_or_a_refusal() {
    for whole in FILES.map(parts) {
        let mut damaged = Vec::new();
        for (at, change) in
            (0..whole.data.len()).flat_map(|at| [1, 0x10, 0x80, 0xff].map(|change| (at, change)))
        {
            damaged.push(whole.clone());
            damaged.last_mut().unwrap().data[at] ^= change;
        }
        for at in 0..numbers(&mut whole.json.clone()).len() {
            for number in [0, 1, 2, 3, 5, 260, 3_000_000, 1 << 32, u64::MAX] {
                damaged.push(whole.clone());
                *numbers(&mut damaged.last_mut().unwrap().json)[at] = json!(number);
            }
        }
        let refused =
            damaged.iter().filter(|gltf| load_with(gltf.glb(), &LoadOptions::default()).is_err());
        assert!(refused.count() > damaged.len() / 10);
    }
}
