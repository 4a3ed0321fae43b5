use foretick_level::{LoadOptions, UpAxis, load, write_obj};
use foretick_shared_sim::glam::{DQuat, DVec3, Vec3};
use foretick_shared_sim::movement::Mesh;

use crate::sample::{area, assert_bounds, assert_refused, directed_area, load_with, loaded};

const CORNERS: &str = "v 0 0 0\nv 2 0 0\nv 2 1 0\nv 0 1 0\n";

fn rectangle() -> String {
    format!("{CORNERS}f 1 2 3 4\n")
}

#[test]
fn a_quad_becomes_two_triangles() {
    let mesh = loaded(rectangle());
    assert_eq!(mesh.triangles, [[0, 1, 2], [0, 2, 3]]);
    assert_bounds(&mesh, [0., 0., 0.], [2., 1., 0.]);
}

#[test]
fn spelling_does_not_change_the_mesh() {
    let plain = rectangle();
    let spellings = [
        plain.replace('\n', "\r\n"),
        plain.replace('\n', "\r"),
        plain.replace('\n', "\r\r\n"),
        plain.replace('\n', "  # note \\\n\n \t"),
        plain.replace(' ', "\t"),
        plain.replace(' ', "\u{a0}"),
        plain.replace(' ', " \\\r\n "),
        plain.trim_end().to_owned(),
        plain.to_uppercase(),
        plain.replace(" 0\n", " -0.0e0 0.5 0.5 0.5\n"),
        format!(
            "mtllib missing.mtl\no 床 ❤\ng a \\\n б\nusemtl C:\\stone\\\n{plain}l 1 2\np 1\n\x1a"
        ),
        format!("{CORNERS}f 1/9 2//9 3/9/9 +4/"),
        format!("{CORNERS}f -4 -3 -2 -1\nv 9 9 9"),
        format!("f 1 2 3 4\n{CORNERS}"),
    ];
    for spelling in spellings {
        assert_eq!(loaded(&spelling), loaded(&plain), "{spelling:?}");
    }
}

#[test]
fn encoding_does_not_change_the_mesh() {
    let plain = loaded(rectangle());
    for mark in ["", "\u{feff}"] {
        let text = format!("{mark}{}o 𝔸", rectangle());
        let encodings: [Vec<u8>; 5] = [
            text.bytes().collect(),
            text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            text.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect(),
            text.chars().flat_map(|c| u32::from(c).to_be_bytes()).collect(),
        ];
        for bytes in encodings {
            assert_eq!(loaded(bytes), plain);
        }
    }
    // Latin-1, then a Shift JIS character whose second byte is a backslash.
    assert_eq!(loaded([b"g caf\xe9\no \x95\x5c\n", rectangle().as_bytes()].concat()), plain);
}

#[test]
fn a_concave_face_keeps_its_area_and_side_from_any_corner_in_any_plane() {
    let dart = vec![(0, 0), (2, 1), (4, 0), (2, 4)];
    let horseshoe = vec![(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)];
    let keyhole =
        vec![(0, 0), (3, 0), (3, 3), (0, 3), (0, 0), (1, 1), (1, 2), (2, 2), (2, 1), (1, 1)];
    for (mut outline, expected) in [(dart, 6.0), (horseshoe, 7.0), (keyhole, 8.0)] {
        for facing in [DVec3::X, DVec3::Y, DVec3::Z, DVec3::NEG_Z, DVec3::new(-0.6, 0.48, 0.64)] {
            let turn = DQuat::from_rotation_arc(DVec3::Z, facing);
            for _ in 0..outline.len() {
                outline.rotate_left(1);
                let points =
                    outline.iter().map(|&(x, y)| turn * DVec3::new(x.into(), y.into(), 5.));
                let vertices: String =
                    points.map(|p| format!("v {} {} {}\n", p.x, p.y, p.z)).collect();
                let face: String = (1..=outline.len()).map(|i| format!(" {i}")).collect();
                let mesh = loaded(format!("{vertices}f{face}"));
                assert!((area(&mesh) - expected).abs() < 1e-4, "{outline:?} facing {facing}");
                assert!(directed_area(&mesh).abs_diff_eq(facing.as_vec3() * expected, 1e-4));
            }
        }
    }
}

#[test]
fn equal_vertices_are_joined_and_unused_ones_and_flat_triangles_dropped() {
    let mesh = loaded(format!("{CORNERS}{CORNERS}v 7 0 0\nf 1 2 3\nf 5 7 8\nf 1 5 2\nf 1 2 9"));
    assert_eq!(mesh, loaded(rectangle()));
}

#[test]
fn scale_and_up_axis_turn_without_mirroring() {
    let mut options = LoadOptions::default();
    (options.scale, options.up_axis) = (0.5, UpAxis::Z);
    let mesh = load_with(rectangle(), &options).unwrap();
    assert_bounds(&mesh, [0., 0., -0.5], [1., 0., 0.]);
    assert_eq!(directed_area(&mesh), Vec3::Y * 0.5);
    for scale in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        options.scale = scale;
        assert!(load_with(rectangle(), &options).unwrap_err().contains("scale"));
    }
}

#[test]
fn an_export_reads_back_exactly() {
    let mesh = loaded("v 5000.1234 1e-9 -0.1\nv 0.3 7 1\nv 1 2 3.3333333\nf 1 2 3");
    let mut export = Vec::new();
    write_obj(&mesh, &mut export).unwrap();
    assert_eq!(loaded(export), mesh);
}

#[test]
fn a_broken_statement_is_refused_with_its_line() {
    let long_word = format!("v {} 0 0", "я".repeat(5000));
    let long_face = format!("f{}", " 1".repeat(5000));
    for (statement, cause) in [
        ("v 1 2", "three coordinates"),
        ("v 1 nan 2", "`nan`"),
        ("v 1,5 0 0", "decimal point"),
        ("v 1 \x1b[2J 2", "\\u{1b}[2J"),
        (&long_word, "..."),
        (&long_face, "has 5000"),
        ("f 1 2", "has 2"),
        ("f 0 1 2", "count from 1"),
        ("f 1 2 5", "no vertex 5"),
        ("f 1 2 -5", "no vertex -5"),
        ("f 1 2 x/1", "`x/1`"),
        ("f 1 2 -1 -1\0", "not a vertex number"),
        ("3 4", "`3`"),
        ("<<<<<<< HEAD", "`<<<<<<<`"),
        ("surf 0 1 0 1 1 2 3 4", "free-form"),
    ] {
        for ending in ["\n", "\r\n", "\r"] {
            let file = format!("{}{statement}\n", rectangle()).replace('\n', ending);
            assert_refused(&file, "line 6: ");
            assert_refused(&file, cause);
        }
    }
    assert_refused(format!("{CORNERS}v 1e300 0 0\nf 1 2 5"), "out of range");
}

#[test]
fn a_file_with_nothing_to_stand_on_is_refused() {
    for file in ["", "some words", CORNERS, &format!("{CORNERS}l 1 2 3\nf 1 1 2")] {
        assert_refused(file, "no triangles");
    }
}

#[test]
fn other_kinds_of_file_are_named() {
    assert_refused(b"Kaydara FBX Binary  \0", "an FBX file");
    assert_refused("version https://git-lfs.github.com/spec/v1\n", "Git LFS");
    assert_refused(b"\x89PNG\r\n\x1a\n", "not a valid glTF, GLB or OBJ file");
    let folder = tempfile::tempdir().unwrap();
    let refusal = |path| load(path, &LoadOptions::default()).unwrap_err().to_string();
    assert!(refusal(folder.path().to_owned()).contains("a folder"));
    assert!(refusal(folder.path().join("missing.glb")).contains("missing.glb"));
}

#[test]
fn too_many_triangles_are_refused_before_a_vertex_is_read() {
    let thousand_triangles = format!("f{}\n", " 1".repeat(1002));
    let faces = thousand_triangles.repeat(Mesh::MAX_TRIANGLES / 1000);
    assert_refused(format!("v broken\n{faces}f 1 1 1"), "limit of 4000000 triangles");
    assert_refused(format!("v broken\n{faces}"), "`broken`");
}
