//! The file, the variables and the flags.

use std::process::Command;

use serde_json::Value;

use crate::process::{Running, bots, fails, folder, foretick, server, succeeds};
use crate::unruly;

const FLOOR: &str = "v -90 0 -90\nv -90 0 90\nv 90 0 90\nv 90 0 -90\nf 1 2 3 4\n";

/// The final world of a short run in the lab, which every setting of the game goes into.
fn world(lab: &mut Command) -> Value {
    let summary = succeeds(lab.args(["--bots", "2", "--seconds", "3", "--json"]));
    serde_json::from_str::<Value>(&summary).unwrap()["hash"].take()
}

#[test]
fn a_flag_comes_before_a_variable_and_that_before_the_file() {
    let folder = folder(&[("a.toml", "tick_rate = 20\nspawn = ['1,1,1', '2,1,2']\n")]);
    let lab = |args: &str, variables: &[(&str, &str)]| {
        world(foretick(&format!("lab {args}")).current_dir(&folder).envs(variables.iter().copied()))
    };
    let worlds = [
        "--tick-rate 20 --spawn 1,1,1 --spawn 2,1,2",
        "--tick-rate 30 --spawn 3,1,3 --spawn -4,1,4",
        "--tick-rate 40 --spawn 5,1,5",
    ]
    .map(|args| lab(args, &[]));
    assert!(worlds[0] != worlds[1] && worlds[1] != worlds[2]);
    let variables = [("FORETICK_TICK_RATE", "30"), ("FORETICK_SPAWN", "3,1,3; -4,1,4")];
    assert_eq!(lab("--config a.toml", &[]), worlds[0]);
    assert_eq!(lab("", &[("FORETICK_CONFIG", "a.toml"), ("FORETICK_TICK_RATE", "")]), worlds[0]);
    assert_eq!(lab("--config a.toml", &variables), worlds[1]);
    assert_eq!(lab("--config a.toml --tick-rate 40 --spawn 5,1,5", &variables), worlds[2]);
}

#[test]
fn a_file_saved_on_windows_reads_the_same_and_its_paths_start_from_its_folder() {
    let text = "# Café\nlevel = 'étage.obj'\nmode = \"free\"\nspawn = [-3, 0, 1.5]\nwalk-speed = 0x7\nmax_rooms = 2\n";
    let folder = folder(&[("étage.obj", FLOOR)]);
    let flags = "lab --level étage.obj --mode free --spawn -3,0,1.5";
    let expected = world(foretick(&format!("{flags} --walk-speed 7")).current_dir(&folder));
    assert_ne!(world(foretick(flags).current_dir(&folder)), expected);
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into(), windows.into_bytes(), wide] {
        std::fs::write(folder.path().join("a.toml"), bytes).unwrap();
        assert_eq!(world(foretick("lab --config").arg(folder.path().join("a.toml"))), expected);
    }
}

#[test]
fn a_mistake_is_refused_with_its_name_and_its_line() {
    for (line, says) in [
        ("tik_rate = 30", "tik_rate: no such setting"),
        ("config = 'b.toml'", "config: no such setting"),
        ("tick_rate = 0", "tick_rate: the tick rate must be from 1"),
        ("tick_rate = -1", "tick_rate: invalid value '-1'"),
        ("tick_rate = 'fast'", "tick_rate: invalid value 'fast'"),
        ("tick_rate = [30]", "tick_rate: expected one value"),
        ("tick_rate = 2026-01-01", "tick_rate: expected text"),
        ("snapshot_rate = 61", "snapshot_rate: the snapshot rate must be"),
        ("view_distance = nan", "view_distance: the view distance must be"),
        ("max_players = 0", "max_players: max players must be"),
        ("max_spectators = 5000", "max_spectators: max spectators must be"),
        ("max_rooms = 0", "max_rooms: invalid value '0'"),
        ("grace = 121", "grace: invalid value '121'"),
        ("gravity = -1", "gravity: gravity is -1"),
        ("mode = 'duel'", "mode: expected one of arena, free"),
        ("mode = free", "mode: "),
        ("open = 'perhaps'", "open: expected true or false"),
        ("spawn = [[1, 2]]", "spawn: invalid value '1,2'"),
        ("listen = 4000", "listen: invalid value '4000'"),
        ("max-rewind = 5", "max-rewind: given twice"),
        ("max_rewind = 5", "max_rewind: duplicate key"),
        ("[server]", "server: settings stand at the top"),
        (r#"record = "C:\new""#, "record: write a path with backslashes in single quotes"),
        ("certificate = 'a.pem'", "certificate: a certificate needs --certificate-key"),
    ] {
        let folder = folder(&[("a.toml", &format!("# Ours\r\nmax_rewind = 100\r\n{line}\r\n"))]);
        let mut start = server("--config a.toml --seconds 0");
        let message = fails(start.current_dir(&folder), 2, &format!("a.toml, line 3: {says}"));
        assert_eq!(message.lines().count(), 1, "{message}");
    }
    fails(&mut server("--config missing.toml --seconds 0"), 2, "missing.toml");
    fails(
        server("--seconds 0").env("FORETICK_TICK_RATE", "999"),
        2,
        "FORETICK_TICK_RATE: the tick rate",
    );
    let both = "FORETICK_OPEN: the argument";
    fails(server("--seconds 0 --token-secret-file a").env("FORETICK_OPEN", "true"), 2, both);
}

#[test]
fn one_file_serves_the_host_the_demo_and_a_walk() {
    let folder = folder(&[
        (
            "a.toml",
            "level = 'floor.obj'\nmax_rooms = 1\nopen = false\nwalk_speed = 3\nrun_speed = 3\n",
        ),
        ("floor.obj", FLOOR),
        ("inputs", r#"{"ticks":120,"move":[1,0]}"#),
    ]);
    let host = Running::start(server("--config a.toml").current_dir(&folder));
    let players = Running::start(&mut bots(&host, "--count 1 --seconds 300"));
    assert_eq!(players.next("second")["corrections"]["desync"], 0);
    fails(&mut bots(&host, "--count 1 --room other"), 1, "room");

    for demo in ["", "demo"] {
        let args = format!("{demo} --config a.toml --bots 1 --seconds 0.1 --level missing.glb");
        fails(foretick(&args).current_dir(&folder), 1, "missing.glb");
    }
    let mut walk = foretick("walk floor.obj --from 0,0.02,0 --inputs inputs --config a.toml");
    let rows = succeeds(walk.current_dir(&folder));
    let last: Value = serde_json::from_str(rows.lines().last().unwrap()).unwrap();
    assert!((last["velocity"][0].as_f64().unwrap() - 3.0).abs() < 0.01, "{last}");
}

#[test]
fn a_games_own_flag_is_a_key_of_the_file_even_a_required_one() {
    let folder = folder(&[("a.toml", "motto = 'play fair'")]);
    let mut start = unruly::server();
    start.env_remove("FORETICK_MOTTO").env("FORETICK_CONFIG", folder.path().join("a.toml"));
    Running::start(&mut start).logs("the motto is play fair");
}

#[test]
fn the_settings_in_the_fleets_manifest_are_sound() {
    let manifest = include_str!("../../deploy/fleet.yaml");
    let variables = manifest.lines().filter_map(|line| {
        let (name, value) =
            line.trim().strip_prefix("- { name: FORETICK_")?.split_once(", value: ")?;
        Some((format!("FORETICK_{name}"), value.trim_end_matches(" }").trim_matches('"')))
    });
    let variables: Vec<_> = variables.collect();
    assert_eq!(variables.len(), manifest.matches("FORETICK_").count());
    let folder = folder(&[]);
    succeeds(foretick("key --private key --public pub").current_dir(&folder));
    let mut start = server(
        "--listen 127.0.0.1:0 --metrics 127.0.0.1:0 --token-public-key-file pub --seconds 0",
    );
    let (code, log) = Running::start(start.envs(variables.clone()).current_dir(&folder)).finish();
    assert!(code == Some(0) && variables.iter().all(|(name, _)| !log.contains(name)), "{log}");
}
