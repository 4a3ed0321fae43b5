use std::fs;
use std::path::Path;

use foretick_level::{LoadOptions, load};
use foretick_shared_sim::movement::Mesh;
use serde_json::{Value, json};

use crate::sample::{F32, Gltf, U8, assert_refused};

/// The square with one key of the object at `pointer` set.
fn changed(pointer: &str, key: &str, value: Value) -> Vec<u8> {
    let mut gltf = Gltf::square();
    gltf.json.pointer_mut(pointer).unwrap()[key] = value;
    gltf.glb()
}

const PRIMITIVE: &str = "/meshes/0/primitives/0";

#[test]
fn what_cannot_be_decoded_is_named() {
    assert_refused(changed("", "extensionsRequired", json!(["ACME_voxels"])), "ACME_voxels");
    assert_refused(
        changed("/asset", "minVersion", json!("2.1")),
        "minVersion asks for a reader of glTF 2.1",
    );
    // Files that forget to list their compression as required.
    let packed = json!({"ACME_compression": {}});
    assert_refused(changed("/bufferViews/0", "extensions", packed.clone()), "ACME_compression");
    let mut gltf = Gltf::square();
    gltf.primitive()["extensions"] = packed;
    gltf.json["accessors"][0]["bufferView"] = json!(null);
    assert_refused(gltf.glb(), "ACME_compression");

    assert_refused(r#"{"nodes": {"a": {}}, "asset": {"version": "1.0"}}"#, "version 1.0");
}

#[test]
fn points_and_lines_alone_are_refused() {
    for mode in 0..4 {
        assert_refused(changed(PRIMITIVE, "mode", json!(mode)), "no triangles");
    }
}

#[test]
fn a_broken_document_is_refused_with_the_place() {
    for (pointer, key, value, place) in [
        ("", "scene", json!(3), "no scene 3"),
        ("/nodes/0", "children", json!([0]), "node 0: it has two parents, or is its own ancestor"),
        ("/nodes/0", "children", json!([8]), "no node 8"),
        ("/nodes/0", "mesh", json!(2), "node 0: there is no mesh 2"),
        ("/nodes/0", "rotation", json!([0, 0, 0, 0]), "node 0: its rotation"),
        ("/nodes/0", "scale", json!([1e300, 1, 1]), "node 0: mesh 0: primitive 0: the vertex"),
        ("/nodes/0", "scale", json!("large"), "line 1 column"),
        ("/nodes/0", "mesh", json!(0.5), "line 1 column"),
        (PRIMITIVE, "mode", json!(7), "mesh 0: primitive 0: 7 is not"),
        (PRIMITIVE, "indices", json!(5), "no accessor 5"),
        ("/accessors/0", "count", json!(3), "primitive 0: index 3 is past the end"),
        ("/accessors/0", "count", json!(u32::MAX), "accessor 0: 4294967295 elements"),
        ("/accessors/0", "type", json!("VEC2"), "accessor 0: its type"),
        ("/accessors/0", "componentType", json!(1), "accessor 0: 1 is not"),
        ("/accessors/1", "count", json!(5), "5 corners"),
        ("/accessors/1", "componentType", json!(5122), "accessor 1: indices must be unsigned"),
        ("/bufferViews/0", "byteStride", json!(4), "accessor 0: its elements of 12 bytes overlap"),
        ("/bufferViews/1", "byteLength", json!(999), "buffer view 1: 999 bytes"),
        ("/buffers/0", "uri", json!("data:;base64,!!"), "buffer 0: invalid base64"),
        ("/buffers/0", "uri", json!("lost.bin"), "buffer 0: `lost.bin`"),
    ] {
        assert_refused(changed(pointer, key, value), place);
    }
    assert_refused("{\n\"asset\": {\"version\": \"2.0\"},\n\"nodes\": [,", "line 3");
}

#[test]
fn broken_data_is_refused_with_the_place() {
    let mut gltf = Gltf::square();
    gltf.data[..4].copy_from_slice(&f32::NAN.to_le_bytes());
    assert_refused(gltf.glb(), "primitive 0: the vertex [NaN");
    for indices in [[2., 1.], [1., 1.], [1., 4.]] {
        let mut gltf = Gltf::square();
        gltf.make_sparse(&indices, &[0.; 6]);
        assert_refused(gltf.glb(), "accessor 0: its sparse indices");
    }
}

#[test]
fn a_glb_cut_anywhere_is_refused_with_the_byte() {
    let whole = Gltf::square().glb();
    for length in 4..whole.len() {
        assert_refused(&whole[..length], &format!("byte {length}: the file is cut short"));
    }
}

#[test]
fn a_small_file_cannot_ask_for_endless_work() {
    let limit = format!("limit of {} triangles", Mesh::MAX_TRIANGLES);

    let mut copied = Gltf::square();
    copied.primitive()["indices"] = json!(copied.accessor(U8, 1, &[0.; 30_000]));
    let nodes = Mesh::MAX_TRIANGLES / 10_000 + 1;
    copied.json["nodes"] = (0..nodes).map(|_| json!({"mesh": 0})).collect();
    copied.json["scenes"] = json!([]);
    // The refusal comes before any buffer is looked for.
    assert_refused(copied.with_uri("missing.bin"), &limit);

    let mut instanced = Gltf::square();
    instanced.json["accessors"][1] =
        json!({"componentType": F32, "type": "VEC3", "count": 3_u32 << 30});
    instanced.json["nodes"][0]["extensions"] =
        json!({"EXT_mesh_gpu_instancing": {"attributes": {"SCALE": 1}}});
    assert_refused(instanced.glb(), &limit);
    instanced.primitive()["mode"] = json!(0);
    assert_refused(instanced.glb(), "no triangles");

    let doubling =
        (1..64).map(|next| json!({"children": [next, next]})).chain([json!({"mesh": 0})]);
    assert_refused(changed("", "nodes", doubling.collect()), "two parents");

    let huge = json!([{"uri": "data.bin", "byteLength": 1_u64 << 40}]);
    assert_refused(changed("", "buffers", huge), "limit of 2 GiB");
}

/// Why `root/level/level.gltf` cannot use `uri`, with a valid buffer at `root/outside.bin`.
fn refusal_of(root: &Path, uri: &str) -> String {
    let (gltf, path) = (Gltf::square(), root.join("level/level.gltf"));
    fs::create_dir_all(root.join("level")).unwrap();
    fs::write(root.join("outside.bin"), &gltf.data).unwrap();
    fs::write(&path, gltf.with_uri(uri)).unwrap();
    load(&path, &LoadOptions::default()).unwrap_err().to_string()
}

#[test]
fn a_buffer_outside_the_folder_is_refused() {
    let root = tempfile::tempdir().unwrap();
    let absolute = root.path().join("outside.bin").display().to_string();
    for uri in [
        "../outside.bin",
        "../missing.bin",
        "..\\outside.bin",
        "%2e%2e%2foutside.bin",
        "a/../../outside.bin",
        &absolute,
        &format!("file://{absolute}"),
        "https://example.invalid/outside.bin",
    ] {
        assert!(refusal_of(root.path(), uri).contains("own folder"), "{uri}");
    }
    assert!(refusal_of(root.path(), ".").contains("not a regular file"));
}

#[cfg(unix)]
#[test]
fn a_link_out_of_the_folder_is_refused() {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join("level")).unwrap();
    std::os::unix::fs::symlink("../outside.bin", root.path().join("level/link.bin")).unwrap();
    std::os::unix::fs::symlink("..", root.path().join("level/up")).unwrap();
    for uri in ["link.bin", "up/outside.bin"] {
        assert!(refusal_of(root.path(), uri).contains("own folder"), "{uri}");
    }
}
