//! A level file, in OBJ, glTF or GLB, on its way to a level that can be collided with.

use base64::prelude::{BASE64_STANDARD, Engine};
use foretick_level::{LoadOptions, load};
use foretick_shared_sim::movement::Level;

use crate::fixture::assert_plain;
use crate::script::{Script, blob};

/// After this byte come a GLB's binary chunk and its JSON, whose lengths this fills in.
const GLB: u8 = 0;

fn glb(mut script: Script<'_>) -> Vec<u8> {
    let chunk = |kind: &[u8], bytes: &[u8], padding| {
        let mut bytes = bytes.to_vec();
        bytes.resize(bytes.len().next_multiple_of(4), padding);
        [&(bytes.len() as u32).to_le_bytes(), kind, &bytes].concat()
    };
    let binary = chunk(b"BIN\0", script.blob(), 0);
    let chunks = [chunk(b"JSON", script.0, b' '), binary].concat();
    [&b"glTF\x02\0\0\0"[..], &(12 + chunks.len() as u32).to_le_bytes(), &chunks].concat()
}

/// Takes a file. Returns whether it loaded.
pub fn run(bytes: &[u8]) -> bool {
    thread_local! {
        // A folder of its own, since a file can name buffers beside it.
        static FOLDER: tempfile::TempDir = tempfile::tempdir().expect("a temporary folder");
    }
    let file = bytes.strip_prefix(&[GLB]).map_or_else(|| bytes.to_vec(), |rest| glb(Script(rest)));
    let path = FOLDER.with(|folder| folder.path().join("level"));
    std::fs::write(&path, file).expect("a temporary file");
    let loaded = load(&path, &LoadOptions::default());
    // Some file systems flush a file that is written over, and not one that is made anew.
    std::fs::remove_file(&path).expect("a temporary file");
    let Ok(mesh) = loaded.map_err(|error| assert_plain(&error.to_string())) else { return false };
    assert!(!mesh.triangles.is_empty() && mesh.vertices.iter().all(|vertex| vertex.is_finite()));
    assert!(mesh.triangles.as_flattened().iter().all(|&at| (at as usize) < mesh.vertices.len()));
    Level::new(&mesh).is_ok()
}

/// One small file of each format, with every feature that is read.
pub fn seeds() -> Vec<Vec<u8>> {
    let obj = "o a\nv 0 0 0\nv 3 0 0\nv 3 3 0\nv 2 1 0\nv 1 1 0\nv 0 3e0 0\n\
               f 3 4 5 \\\n6 1 2\nf -1/1 -2/2 -3//3 # note\n";
    let corners = [0.0f32, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0, 0.0];
    let data = [corners.map(f32::to_le_bytes).as_flattened(), &[0, 1, 2, 3]].concat();
    let json = |uri: &str| {
        let rest = r#""asset":{"version":"2.0"},"scene":0,"scenes":[{"nodes":[0]}],
"nodes":[{"children":[1,2],"rotation":[0,0,0,1],"scale":[1,2,1],"translation":[0,1,0]},
{"mesh":0,"extensions":{"EXT_mesh_gpu_instancing":{"attributes":{"TRANSLATION":2,"SCALE":2}}}},
{"mesh":0,"matrix":[1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1]}],
"meshes":[{"primitives":[{"attributes":{"POSITION":0},"indices":1,"mode":5},
{"attributes":{"POSITION":2},"mode":6}]}],
"accessors":[{"bufferView":0,"byteOffset":0,"componentType":5126,"type":"VEC3","count":4,
"sparse":{"count":1,"indices":{"bufferView":1,"componentType":5121},"values":{"bufferView":2}}},
{"bufferView":1,"componentType":5121,"type":"SCALAR","count":4},
{"bufferView":2,"componentType":5122,"normalized":true,"type":"VEC3","count":4}],
"bufferViews":[{"buffer":0,"byteLength":48,"byteStride":12},
{"buffer":0,"byteOffset":48,"byteLength":4},{"buffer":0,"byteOffset":12,"byteLength":36}]"#;
        format!(r#"{{{rest},"buffers":[{{{uri}"byteLength":52}}]}}"#).into_bytes()
    };
    let uri = format!(
        r#""uri":"data:application/octet-stream;base64,{}","#,
        BASE64_STANDARD.encode(&data)
    );
    let parts = [vec![GLB], blob(&data), json("")].concat();
    let [draco, meshopt] = [
        &include_bytes!("../../level/tests/fixtures/draco.glb")[..],
        include_bytes!("../../level/tests/fixtures/meshopt-floats.glb"),
    ];
    vec![obj.into(), json(&uri), glb(Script(&parts[1..])), parts, draco.into(), meshopt.into()]
}
