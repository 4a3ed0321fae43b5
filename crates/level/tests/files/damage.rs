//! Whatever happens to a file, it loads as a sound mesh or is refused in one line.

use foretick_level::LoadOptions;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::sample::{F32, Gltf, load_with, numbers};

const OBJ: &str = "o a\nv 0 0 0\nv 3 0 0\nv 3 3 0\nv 2 1 0\nv 1 1 0\nv 0 3 0\n\
                   f 3 4 5 \\\n6 1 2\nf -1/1 -2/2 -3//3 # note\n";

fn gltf() -> Gltf {
    let mut gltf = Gltf::square();
    gltf.make_sparse(&[1., 2.], &[3., 0., 0., 3., 1., 0.]);
    let attributes = json!({"TRANSLATION": gltf.accessor(F32, 3, &[0., 0., 0., 0., 0., 5.])});
    gltf.json["nodes"] = json!([
        {"children": [1], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]},
        {"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {"attributes": attributes}}},
    ]);
    gltf.json["bufferViews"][0]["byteStride"] = json!(12);
    gltf.json["accessors"][0]["byteOffset"] = json!(0);
    gltf.primitive()["mode"] = json!(5);
    gltf
}

fn assert_sound_or_refused(bytes: &[u8]) {
    if let Ok(mesh) = load_with(bytes, &LoadOptions::default()) {
        assert!(!mesh.triangles.is_empty());
        assert!(mesh.vertices.iter().all(|vertex| vertex.is_finite()));
        assert!(mesh.triangles.as_flattened().iter().all(|&i| (i as usize) < mesh.vertices.len()));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_bytes(
        mut bytes in select(vec![OBJ.into(), gltf().glb(), gltf().embedded().into_bytes()]),
        edits in vec((any::<Index>(), 0..3, prop_oneof![any::<u8>(), select(&b"0129-e \n\\"[..])]), 1..4),
    ) {
        for (place, edit, byte) in edits {
            let at = place.index(bytes.len());
            match edit {
                0 => bytes[at] = byte,
                1 => bytes.insert(at, byte),
                _ => drop(bytes.remove(at)),
            }
        }
        assert_sound_or_refused(&bytes);
    }

    #[test]
    fn wrong_numbers_in_a_document(
        edits in vec(
            (any::<Index>(), prop_oneof![0..8_u64, 5120..5127_u64, select(&[1 << 32, 1 << 63, u64::MAX][..])]),
            1..4,
        ),
    ) {
        let mut gltf = gltf();
        let mut numbers = numbers(&mut gltf.json);
        for (place, number) in edits {
            **place.get_mut(&mut numbers) = json!(number);
        }
        assert_sound_or_refused(&gltf.glb());
    }

    #[test]
    fn tangled_faces(
        corners in vec([-3..3, -3..3, 0..2], 3..120),
        exponent in select(&[0, 0, 0, -40, -320, 37, 150, 307][..]),
    ) {
        let vertices: String =
            corners.iter().map(|[x, y, z]| format!("v {x}e{exponent} {y}e{exponent} {z}\n")).collect();
        let face: String = (1..=corners.len()).map(|i| format!(" {i}")).collect();
        assert_sound_or_refused(format!("{vertices}f{face}").as_bytes());
    }
}
