use std::fs;

use foretick_level::{LoadOptions, load};
use foretick_shared_sim::glam::Vec3;
use foretick_shared_sim::movement::Mesh;
use serde_json::json;

use crate::sample::{
    F32, Gltf, I8, I16, U8, U16, U32, area, assert_bounds, directed_area, loaded, numbers,
};

fn square() -> Mesh {
    loaded("v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4")
}

#[test]
fn binary_and_text_forms_read_the_same() {
    let gltf = Gltf::square();
    assert_eq!(loaded(gltf.glb()), square());
    assert_eq!(loaded(gltf.embedded()), square());
    let from_windows = format!("\u{feff}\n{}", gltf.embedded()).replace('\n', "\r\n\t");
    assert_eq!(loaded(&from_windows), square());
    let wide: Vec<u8> = from_windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(loaded(wide), square());
}

#[test]
fn integers_may_be_written_as_decimals() {
    let mut gltf = Gltf::square();
    gltf.make_sparse(&[1.], &[1., 0., 0.]);
    for number in numbers(&mut gltf.json) {
        *number = json!(number.as_f64());
    }
    assert!(gltf.embedded().contains("5126.0"));
    assert_eq!(loaded(gltf.embedded()), square());
}

#[test]
fn a_buffer_is_read_from_the_folder_and_below() {
    let (gltf, folder) = (Gltf::square(), tempfile::tempdir().unwrap());
    fs::create_dir(folder.path().join("data")).unwrap();
    fs::write(folder.path().join("data/床 1.bin"), &gltf.data).unwrap();
    let path = folder.path().join("level.GLTF");
    for uri in
        ["data/床 1.bin", "./data/%E5%BA%8A%201.bin", "data\\床 1.bin", "data/../data/床 1.bin"]
    {
        fs::write(&path, gltf.with_uri(uri)).unwrap();
        assert_eq!(load(&path, &LoadOptions::default()).unwrap(), square(), "{uri}");
    }
}

#[test]
fn every_index_type_and_topology_gives_the_square() {
    let orders: [(u32, &[f64]); 3] =
        [(4, &[0., 1., 2., 0., 2., 3.]), (5, &[0., 1., 3., 2.]), (6, &[0., 1., 2., 3.])];
    for (mode, order) in orders {
        for component in [Some(U8), Some(U16), Some(U32), None] {
            let mut gltf = Gltf::square();
            *gltf.primitive() = match component {
                Some(component) => {
                    let indices = gltf.accessor(component, 1, order);
                    json!({"mode": mode, "attributes": {"POSITION": 0}, "indices": indices})
                }
                None => {
                    let corners = order.iter().map(|&i| square().vertices[i as usize].as_dvec3());
                    let values: Vec<f64> = corners.flat_map(|corner| corner.to_array()).collect();
                    json!({"mode": mode, "attributes": {"POSITION": gltf.accessor(F32, 3, &values)}})
                }
            };
            let mesh = loaded(gltf.glb());
            assert_eq!((area(&mesh), directed_area(&mesh)), (1.0, Vec3::Z), "{mode} {component:?}");
            assert_eq!(mesh.vertices.len(), 4);
        }
    }
}

#[test]
fn transforms_apply_from_the_leaf_to_the_root() {
    let mut gltf = Gltf::square();
    gltf.json["nodes"] = json!([
        {"children": [1], "matrix": [2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0, 10, 0, 0, 1]},
        // A quarter turn about X, as an exporter rounds it.
        {"mesh": 0, "scale": [1, 3, 1], "rotation": [-0.7, 0, 0, 0.7], "translation": [0, 1, 0]},
        {"mesh": 0, "name": "in no scene"},
    ]);
    assert_bounds(&loaded(gltf.glb()), [10., 2., -6.], [12., 2., 0.]);
}

#[test]
fn a_mirrored_node_keeps_its_front() {
    let mut gltf = Gltf::square();
    gltf.json["nodes"][0]["scale"] = json!([-1, 1, 1]);
    let mesh = loaded(gltf.glb());
    assert_bounds(&mesh, [-1., 0., 0.], [0., 1., 0.]);
    assert_eq!(directed_area(&mesh), Vec3::Z);
}

#[test]
fn a_skinned_mesh_follows_its_joints_and_not_its_node() {
    let mut gltf = Gltf::square();
    let half = |z| [0.5, 0., 0., 0., 0., 0.5, 0., 0., 0., 0., 0.5, 0., 0., 0., z, 1.];
    let binds = gltf.accessor(F32, 16, &[half(0.), half(2.)].concat());
    let joints = gltf.accessor(U8, 4, &[0., 1., 9., 9.].repeat(4));
    let weights = gltf.accessor(F32, 4, &[[1., 0., 0., 0.], [0.5, 0.5, 0., 0.]].repeat(2).concat());
    gltf.primitive()["attributes"] =
        json!({"POSITION": 0, "JOINTS_0": joints, "WEIGHTS_0": weights});
    gltf.json["skins"] = json!([{"joints": [1, 2], "inverseBindMatrices": binds}]);
    // The armature is in no scene.
    gltf.json["nodes"] = json!([{"mesh": 0, "skin": 0, "translation": [5, 5, 5]}, {"translation": [50, 0, 0], "children": [2]}, {}]);
    assert_bounds(&loaded(gltf.glb()), [50., 0., 0.], [50.5, 0.5, 1.]);
    gltf.json["skins"][0]["joints"] = json!([1]);
    crate::sample::assert_refused(gltf.glb(), "there is no joint 1");
}

#[test]
fn morph_targets_have_the_weights_of_the_node_or_else_of_the_mesh() {
    let mut gltf = Gltf::square();
    let [up, out] = [[0., 2., 0.], [0., 0., 1.]]
        .map(|way| json!({"POSITION": gltf.accessor(F32, 3, &way.repeat(4))}));
    gltf.primitive()["targets"] = json!([up, {}, out]);
    assert_eq!(loaded(gltf.glb()), square());
    gltf.json["meshes"][0]["weights"] = json!([0.5, 1, 3]);
    assert_bounds(&loaded(gltf.glb()), [0., 1., 3.], [1., 2., 3.]);
    gltf.json["nodes"][0]["weights"] = json!([0, 0, -1]);
    assert_bounds(&loaded(gltf.glb()), [0., 0., -1.], [1., 1., -1.]);
}

#[test]
fn required_extensions_that_cannot_change_a_mesh_are_passed_over() {
    let mut gltf = Gltf::square();
    gltf.json["asset"]["minVersion"] = json!("2.0");
    gltf.json["extensionsRequired"] = json!([
        "KHR_physics_rigid_bodies",
        "KHR_implicit_shapes",
        "OMI_physics_shape",
        "KHR_node_visibility",
        "KHR_interactivity",
        "GODOT_single_root"
    ]);
    assert_eq!(loaded(gltf.glb()), square());
}

#[test]
fn the_default_scene_is_read_or_else_the_root_nodes_or_else_the_meshes() {
    let mut gltf = Gltf::square();
    gltf.json["nodes"] =
        json!([{"mesh": 0}, {"children": [2], "translation": [0, 0, 4]}, {"mesh": 0}]);
    gltf.json["scenes"] = json!([{"nodes": [0]}, {"nodes": [1]}]);
    gltf.json["scene"] = json!(1);
    assert_bounds(&loaded(gltf.glb()), [0., 0., 4.], [1., 1., 4.]);
    gltf.json["scenes"] = json!([]);
    assert_eq!(area(&loaded(gltf.glb())), 2.0);
    gltf.json["nodes"] = json!([]);
    assert_eq!(loaded(gltf.glb()), square());
}

#[test]
fn a_very_deep_hierarchy_loads() {
    let mut gltf = Gltf::square();
    let links = (1..=20_000).map(|child| json!({"children": [child], "translation": [0, 0, 1]}));
    gltf.json["nodes"] = links.chain([json!({"mesh": 0})]).collect();
    assert_bounds(&loaded(gltf.glb()), [0., 0., 20_000.], [1., 1., 20_000.]);
}

#[test]
fn gpu_instances_are_all_solid() {
    let mut gltf = Gltf::square();
    let attributes = json!({
        "TRANSLATION": gltf.accessor(F32, 3, &[0., 0., 0., 0., 0., 5.]),
        "ROTATION": gltf.accessor(F32, 4, &[0., 0., 0., 1., 0., 0., 1., 0.]),
        "SCALE": gltf.accessor(F32, 3, &[1., 1., 1., 2., 2., 2.]),
    });
    gltf.json["extensionsRequired"] = json!(["EXT_mesh_gpu_instancing"]);
    gltf.json["nodes"][0]["translation"] = json!([10, 0, 0]);
    gltf.json["nodes"][0]["extensions"] =
        json!({"EXT_mesh_gpu_instancing": {"attributes": attributes}});
    assert_bounds(&loaded(gltf.glb()), [8., -2., 0.], [11., 1., 5.]);
}

#[test]
fn quantised_and_interleaved_positions_are_decoded() {
    for (component, low, high) in
        [(I8, -128., 127.), (U8, 0., 255.), (I16, -32768., 32767.), (U16, 0., 65535.)]
    {
        let mut gltf = Gltf::square();
        // Each position follows one component of something else.
        let rows =
            [[9., low, low, 0.], [9., high, low, 0.], [9., high, high, 0.], [9., low, high, 0.]];
        let view = gltf.view(component, rows.as_flattened());
        let size = if matches!(component, I8 | U8) { 1 } else { 2 };
        gltf.json["bufferViews"][view]["byteStride"] = json!(4 * size);
        gltf.json["accessors"][0] = json!({
            "bufferView": view, "byteOffset": size, "componentType": component, "type": "VEC3", "count": 4,
        });
        gltf.json["extensionsRequired"] = json!(["KHR_mesh_quantization"]);
        let (low, high) = (low as f32, high as f32);
        assert_bounds(&loaded(gltf.glb()), [low, low, 0.], [high, high, 0.]);
        gltf.json["accessors"][0]["normalized"] = json!(true);
        assert_bounds(&loaded(gltf.glb()), [low.max(-1.), low.max(-1.), 0.], [1., 1., 0.]);
    }
}

#[test]
fn sparse_values_replace_stored_ones_or_zeros() {
    let mut gltf = Gltf::square();
    gltf.make_sparse(&[1., 2.], &[3., 0., 0., 3., 1., 0.]);
    assert_eq!(area(&loaded(gltf.glb())), 3.0);
    gltf.json["accessors"][0]["bufferView"] = json!(null);
    assert_eq!(loaded(gltf.glb()), loaded("v 0 0 0\nv 3 0 0\nv 3 1 0\nf 1 2 3"));
}

#[test]
fn looks_do_not_matter() {
    let mut gltf = Gltf::square();
    gltf.json["extensionsRequired"] = json!([
        "KHR_texture_basisu",
        "EXT_texture_webp",
        "KHR_materials_unlit",
        "KHR_lights_punctual"
    ]);
    gltf.json["materials"] = json!([{"alphaMode": 7}]);
    gltf.json["images"] = json!([{"uri": "../missing.png"}]);
    let buffer = gltf.json["buffers"][0].take();
    gltf.json["buffers"] = json!([buffer, {"uri": "missing.bin", "byteLength": 9}]);
    gltf.primitive()["material"] = json!(99);
    gltf.primitive()["attributes"]["TEXCOORD_0"] = json!(99);
    assert_eq!(loaded(gltf.glb()), square());
}

#[test]
fn compression_with_a_plain_copy_loads() {
    let mut gltf = Gltf::square();
    gltf.primitive()["extensions"] = json!({"KHR_draco_mesh_compression": {}});
    gltf.json["bufferViews"][0]["extensions"] = json!({"EXT_meshopt_compression": {}});
    assert_eq!(loaded(gltf.embedded()), square());
}
