//! `foretick level` and `foretick walk`, run as a user runs them.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use foretick_shared_sim::Replicate;
use foretick_shared_sim::glam::{DVec3, Vec2};
use foretick_shared_sim::movement::{
    Level, PlayerInput, PlayerSettings, PlayerState, Surroundings, simulate,
};
use serde_json::{Value, json};
use tempfile::TempDir;

const FLOOR: &str = "v -50 0 -50\nv -50 0 50\nv 50 0 50\nv 50 0 -50\nf 1 2 3 4\n";
const WALK: &str = "walk floor.obj --inputs script.jsonl";

/// A folder that holds `floor.obj`, for commands to run in.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap()).with("floor.obj", FLOOR)
    }

    fn with_script(script: impl AsRef<[u8]>) -> Self {
        Self::new().with("script.jsonl", script)
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::write(self.0.path().join(name), content).unwrap();
        self
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_foretick"));
        command.args(args.split(' ')).current_dir(self.0.path());
        command
    }

    #[track_caller]
    fn text(&self, args: &str) -> String {
        let output = self.command(args).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn rows(&self, args: &str) -> Vec<Value> {
        self.text(args).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn assert_refuses(&self, args: &str, code: i32, naming: &str) {
        let output = self.command(args).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(code), "{message}");
        assert!(message.contains(naming), "`{naming}` is not in: {message}");
        assert!(output.stdout.is_empty());
        assert!(code == 2 || !message.trim_end().contains(char::is_control), "{message}");
    }
}

fn vector(row: &Value, key: &str) -> DVec3 {
    serde_json::from_value(row[key].clone()).unwrap()
}

#[test]
fn level_measures_the_mesh_for_scripts_and_for_people() {
    let folder = Folder::new();
    assert_eq!(
        folder.rows("level floor.obj --json"),
        [json!({"triangles": 2, "bounds": [[-50., 0., -50.], [50., 0., 50.]], "area": 10000.})]
    );
    assert!(folder.text("level floor.obj").contains("100.000 x 0.000 x 100.000 m"));
}

#[test]
fn level_exports_the_mesh_scaled_and_upright() {
    let folder = Folder::new().with("cad.obj", "v 0 0 0\nv 200 0 0\nv 0 300 50\nf 1/1 2/2 3/3");
    folder.text("level cad.obj --scale 0.01 --up-axis z --export out.obj");
    assert_eq!(folder.read("out.obj"), "v 0 0 0\nv 2 0 0\nv 0 0.5 -3\nf 1 2 3\n");
}

#[test]
fn level_lists_the_nodes_and_points_out_a_convention_and_what_a_server_would_refuse() {
    let folder = Folder::new()
        .with("yard.obj", format!("o Floor-col\n{FLOOR}o Bush\nf 1 2 3\no Fence\nf 1 3 4\n"));
    let text = folder.text("level yard.obj --skip bush --layer F?nce=movers");
    for line in
        ["2  all      Floor-col", "1  nothing  Bush", "1  movers   Fence", "add --convention godot"]
    {
        assert!(text.contains(line), "{text}");
    }
    let summary = &folder.rows("level yard.obj --convention godot --nodes --json")[0];
    assert_eq!(
        (&summary["triangles"], &summary["nodes"][1]["stops"]),
        (&json!(2), &json!("nothing"))
    );
    let output = folder.command("level yard.obj --scale 1e4 --skip tree").output().unwrap();
    let warnings = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.success()
            && warnings.contains("no name matches `tree`")
            && warnings.contains("a server would refuse it")
    );
    folder.assert_refuses("lab --level yard.obj --scale 1e4", 1, "yard.obj: the vertex");
    for flag in ["--scale 2", "--skip bush", "--convention godot"] {
        folder.assert_refuses(&format!("lab {flag}"), 2, "there is no --level");
    }
}

#[test]
fn a_match_runs_with_no_gravity_and_from_a_given_spawn_point() {
    for flags in ["--gravity 0", "--spawn 0,1,0"] {
        let summary = &Folder::new()
            .rows(&format!("lab --level floor.obj --bots 2 --seconds 12 --json {flags}"))[0];
        assert!(summary["mean_speed"].as_f64().unwrap() > 1.0, "{summary}");
    }
}

#[test]
fn level_does_not_export_over_its_source() {
    let folder = Folder::new();
    folder.assert_refuses("level floor.obj --export ./floor.obj", 1, "the level itself");
    assert_eq!(folder.read("floor.obj"), FLOOR);
}

#[test]
fn a_failure_exits_1_and_a_wrong_call_exits_2() {
    let folder = Folder::with_script(r#"{"ticks":1}"#).with("broken.obj", "v 0 0 0\nf 1 2 3");
    folder.assert_refuses("level broken.obj", 1, "broken.obj: line 2");
    folder.assert_refuses("level missing.glb", 1, "missing.glb");
    folder.assert_refuses("level floor.obj --export nowhere/out.obj", 1, "nowhere/out.obj");
    folder.assert_refuses("walk floor.obj --from 0,0,0 --inputs lost.jsonl", 1, "lost.jsonl");
    folder.assert_refuses(&format!("{WALK} --from 0,0,0 --scale 1e6"), 1, "floor.obj");
    folder.assert_refuses("level floor.obj --scale -1", 2, "above zero");
    folder.assert_refuses("level floor.obj --up-axis w", 2, "y or z");
    folder.assert_refuses(&format!("{WALK} --from 0,0,0 --tick-rate 0"), 2, "--tick-rate");
    for point in ["1,2", "1,2,3,4", "1,x,2,3", "nan,0,0"] {
        folder.assert_refuses(&format!("{WALK} --from {point}"), 2, "three numbers");
    }
}

#[test]
fn walk_prints_what_the_simulation_makes_of_snapped_inputs() {
    let folder = Folder::with_script(
        r#"{"ticks":40,"move":[0.333,0.71],"yaw":401.2345,"run":true}
           {"ticks":70,"jump":true}
           {"ticks":10,"crouch":true}"#,
    );
    let rows = folder.rows(&format!("{WALK} --from 1.23456,0.5,0 --tick-rate 50"));

    let idle = PlayerInput::default();
    let run = PlayerInput { movement: Vec2::new(0.333, 0.71), yaw: 41.2345, run: true, ..idle };
    let (jump, crouch) = (PlayerInput { jump: true, ..idle }, PlayerInput { crouch: true, ..idle });
    let inputs = [vec![run; 40], vec![jump; 70], vec![crouch; 10]].concat();
    assert_eq!(rows.len(), inputs.len());

    let mesh = foretick_level::load(folder.0.path().join("floor.obj"), &Default::default());
    let level = Level::new(&mesh.unwrap()).unwrap();
    let (settings, surroundings) = (PlayerSettings::default(), Surroundings::new(&level));
    let mut state = PlayerState::at(DVec3::new(1.23456, 0.5, 0.0));
    for ((row, input), tick) in rows.iter().zip(inputs).zip(1..) {
        (state, _) = simulate(&state, &input.snapped(), &settings, &surroundings, 0.02);
        assert_eq!(row["tick"], tick);
        assert_eq!(vector(row, "position"), state.position);
        assert_eq!(vector(row, "velocity").as_vec3(), state.velocity);
        assert_eq!([&row["grounded"], &row["crouched"]], [state.grounded, state.crouched]);
    }
    assert!(state.crouched && state.position.z < -1.0);
}

#[test]
fn negative_numbers_work_with_and_without_an_equals_sign() {
    let folder = Folder::with_script(r#"{"ticks":1}"#);
    let rows = folder.rows(&format!("{WALK} --from -3,9,-4 --velocity -6,0,0 --json"));
    assert_eq!(rows, folder.rows(&format!("{WALK} --from=-3,9,-4 --velocity=-6,0,0")));
    assert!(vector(&rows[0], "position").abs_diff_eq(DVec3::new(-3.1, 9.0, -4.0), 0.01));
}

#[test]
fn a_script_reads_the_same_however_it_was_saved() {
    let walked = |script: &[u8]| Folder::with_script(script).text(&format!("{WALK} --from 0,0,0"));
    let plain = "{\"ticks\":5,\"move\":[0,1]}\n{\"ticks\":5,\"yaw\":90,\"move\":[1,0]}\n";
    let from_windows = format!("\u{feff}{plain}").replace('\n', "\r\n \r\n");
    let expected = walked(plain.as_bytes());
    assert_eq!(expected.lines().count(), 10);
    for script in [
        from_windows.clone().into_bytes(),
        from_windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        plain.replace(',', ",\n\t").replace('5', "5.0").trim_end().into(),
    ] {
        assert_eq!(walked(&script), expected);
    }
}

#[test]
fn a_mistake_in_a_script_is_refused_with_its_line_before_any_tick() {
    let walk = format!("{WALK} --from 0,0,0");
    for (line, cause) in [
        (r#"{"ticks":1,"jmup":true}"#, "unknown key `jmup`"),
        (r#"{"\u001b[2J":1}"#, "unknown key `\\u{1b}[2J`"),
        (r#"{"ticks":-1}"#, "`ticks` must be"),
        (r#"{"ticks":1.5}"#, "`ticks` must be"),
        (r#"{"move":[1]}"#, "`move` must be"),
        (r#"{"yaw":"90"}"#, "`yaw` must be"),
        (r#"{"run":1}"#, "`run` must be"),
        (r#"[{"ticks":1}]"#, "expected one object a line"),
        (r#"{"ticks":1"#, "invalid JSON: expected `,` or `}`"),
    ] {
        let folder = Folder::with_script(format!("{{\"ticks\":1}}\r\n\r\n{line}\r\n{{}}"));
        folder.assert_refuses(&walk, 1, &format!("script.jsonl: line 3: {cause}"));
    }
    Folder::with_script("\n").assert_refuses(&walk, 1, "no line has `ticks`");
}

#[test]
fn walk_ends_quietly_when_its_reader_leaves() {
    let folder = Folder::with_script(r#"{"ticks":1000000}"#);
    let mut command = folder.command(&format!("{WALK} --from 0,0,0"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(first.starts_with(r#"{"tick":1,"#));
    assert!(output.status.success() && output.stderr.is_empty());
}
