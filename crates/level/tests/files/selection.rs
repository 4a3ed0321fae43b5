//! Choosing nodes and groups by their names.

use foretick_level::{Convention, LoadOptions, Selection, load_selection};
use foretick_shared_sim::movement::Layers;
use serde_json::json;

use crate::sample::Gltf;

/// The depth of each solid square, with its layers.
fn solid(file: &[u8], change: impl FnOnce(&mut Selection)) -> Result<Vec<(u32, u32)>, String> {
    let (folder, mut selection) = (tempfile::tempdir().unwrap(), Selection::default());
    let path = folder.path().join("level");
    std::fs::write(&path, file).unwrap();
    change(&mut selection);
    let geometry = load_selection(path, &LoadOptions::default(), &selection)
        .map_err(|error| error.to_string())?;
    let corners = geometry
        .meshes
        .iter()
        .flat_map(|(mesh, layers)| mesh.vertices.iter().map(|vertex| (vertex.z as u32, layers.0)));
    Ok(corners.collect::<std::collections::BTreeSet<_>>().into_iter().collect())
}

fn depths(file: &[u8], change: impl FnOnce(&mut Selection)) -> Vec<u32> {
    solid(file, change).unwrap().into_iter().map(|(depth, _)| depth).collect()
}

/// A square for each name, as deep as its place. The last is below the one before.
fn files(names: &[&str]) -> [Vec<u8>; 2] {
    let (mut gltf, mut obj, last) = (Gltf::square(), String::new(), names.len() - 1);
    gltf.json["scenes"] = json!([]);
    let node = |(z, name): (usize, &&str)| json!({"mesh": 0, "name": name, "translation": [0, 0, if z == last { 1 } else { z }]});
    gltf.json["nodes"] = names.iter().enumerate().map(node).collect();
    gltf.json["nodes"][last - 1]["children"] = json!([last]);
    for (z, name) in names.iter().enumerate() {
        obj += &format!(
            "{} {name}\r\nv 0 0 {z}\nv 1 0 {z}\nv 0 1 {z}\nf -1 -2 -3\n",
            if z == last { 'g' } else { 'o' }
        );
    }
    [gltf.glb(), obj.into_bytes()]
}

#[test]
fn patterns_choose_nodes_with_all_below_them() {
    for file in files(&["Wall.001", "Rose Bush", "Fence", "Props", "Bürste"]) {
        assert_eq!(depths(&file, |_| {}), [0, 1, 2, 3, 4]);
        assert_eq!(depths(&file, |it| it.skip = vec!["*bush".into(), "props".into()]), [0, 2]);
        assert_eq!(
            depths(&file, |it| it.only = vec!["wall.00?".into(), "Props".into()]),
            [0, 3, 4]
        );
        let layered = solid(&file, |it| {
            (it.only, it.skip) = (vec!["Wall*".into()], vec!["B?rste".into()]);
            it.layers = vec![
                ("Fence".into(), Layers(8)),
                ("*e".into(), Layers(16)),
                ("Props".into(), Layers(32)),
            ];
        });
        assert_eq!(layered.unwrap(), [(0, 1), (2, 8), (3, 32)]);
        assert!(
            solid(&file, |it| it.only = vec!["Wall".into()])
                .unwrap_err()
                .contains("no name matches `Wall`")
        );
    }
}

#[test]
fn the_conventions_of_godot_and_unreal_are_followed_when_asked_for() {
    for file in files(&[
        "Bush",
        "Floor-col",
        "Clip_ColOnly.001",
        "Nav-navmesh",
        "Protocol",
        "Draft-noimp",
        "Box-col",
    ]) {
        assert_eq!(depths(&file, |it| it.convention = Some(Convention::Godot)), [1, 2]);
        assert_eq!(depths(&file, |_| {}).len(), 7);
    }
    for file in files(&["Tree_01", "UCX_Tree_01_00", "UCX_Tree_01_01", "Floor", "Rock", "UBX_Rock"])
    {
        assert_eq!(depths(&file, |it| it.convention = Some(Convention::Unreal)), [1, 2, 3, 5]);
    }
}
