//! The real binaries, together, as separate processes.

use std::io::{BufRead, BufReader};
use std::net::UdpSocket;
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;

use crate::middlebox::{Blocked, Middlebox};

const FORETICK: &str = env!("CARGO_BIN_EXE_foretick");
const SERVER: &str = env!("CARGO_BIN_EXE_foretick-server");
const BOTS: &str = env!("CARGO_BIN_EXE_foretick-bots");

fn run(binary: &str, args: &[&str]) -> Output {
    Command::new(binary).args(args).output().unwrap()
}

fn lines(binary: &str, args: &[&str]) -> Vec<Value> {
    let output = run(binary, &[args, &["--json"]].concat());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
}

/// A server that is killed when this is dropped.
struct Running {
    child: Child,
    address: String,
    fingerprint: String,
}

impl Running {
    fn start(args: &[&str]) -> Self {
        let mut command = Command::new(SERVER);
        command.args(["--listen", "127.0.0.1:0", "--seconds", "300", "--json"]).args(args);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut ready = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut ready).unwrap();
        let ready: Value = serde_json::from_str(&ready).unwrap();
        let text = |key: &str| ready[key].as_str().unwrap().to_owned();
        Self { child, address: text("address"), fingerprint: text("fingerprint") }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

#[test]
fn bots_get_a_level_from_the_server_play_it_and_a_killed_server_leaves_a_replay() {
    let folder = tempfile::tempdir().unwrap();
    let (level, replays) = (folder.path().join("floor.obj"), folder.path().join("replays"));
    std::fs::write(&level, "v -90 0 -90\nv -90 0 90\nv 90 0 90\nv 90 0 -90\nf 1 2 3 4\n").unwrap();
    let server = Running::start(&[
        "--level",
        level.to_str().unwrap(),
        "--spawn",
        "-3,0,-3",
        "--mode",
        "free",
        "--record",
        replays.to_str().unwrap(),
    ]);
    let rows = lines(
        BOTS,
        &[
            "--connect",
            &server.address,
            "--fingerprint",
            &server.fingerprint,
            "--count",
            "3",
            "--seconds",
            "3",
            "--net",
            "mobile",
        ],
    );

    let events: Vec<_> = rows.iter().map(|row| row["event"].as_str().unwrap()).collect();
    assert_eq!(events, ["second", "second", "second", "summary"]);
    let total = &rows[3];
    assert!(
        total["connected"] == 3
            && total["corrections"]["desync"] == 0
            && total["corrections"]["outside"] == 0,
        "{total}"
    );
    assert!(
        total["mean_speed"].as_f64() > Some(1.0)
            && total["seen_players"].as_f64() > Some(1.0)
            && total["rtt_ms"].as_f64() > Some(70.0),
        "{total}"
    );

    drop(server);
    let file = replays.read_dir().unwrap().next().unwrap().unwrap().path();
    assert!(
        lines(FORETICK, &["replay", file.to_str().unwrap(), "--verify"])[0]["ticks"].as_u64()
            >= Some(60)
    );
}

#[test]
fn bots_whose_server_is_killed_fail_with_the_reason() {
    let server = Running::start(&[]);
    let mut command = Command::new(BOTS);
    command.args(["--connect", &server.address, "--count", "1", "--seconds", "6", "--json"]);
    let mut bots = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(bots.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    drop(server);
    let output = bots.wait_with_output().unwrap();
    assert!(
        output.status.code() == Some(1)
            && String::from_utf8_lossy(&output.stderr).contains("silent"),
        "{output:?}"
    );
}

#[test]
fn bots_whose_uplink_is_dead_sum_up_and_fail() {
    let server = Running::start(&["--grace", "120"]);
    let router = Middlebox::to(server.address.parse().unwrap());
    let mut command = Command::new(BOTS);
    command.args([
        "--connect",
        &router.address.to_string(),
        "--count",
        "1",
        "--seconds",
        "8",
        "--json",
    ]);
    let mut bots = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(bots.stdout.take().unwrap()).lines();
    lines.next();
    router.block(Blocked::Upstream, Blocked::Upstream);
    let summary: Value = serde_json::from_str(&lines.last().unwrap().unwrap()).unwrap();
    assert!(summary["event"] == "summary" && summary["connected"] == 0, "{summary}");
    assert_eq!(bots.wait().unwrap().code(), Some(1));
}

#[test]
fn the_demo_ends_by_itself_with_a_table_and_a_summary() {
    let output = run(FORETICK, &["--bots", "2", "--seconds", "1"]);
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success()
            && ["starved", "2 bots played for 1 s", "0 desync"]
                .iter()
                .all(|words| text.contains(words)),
        "{text}"
    );
}

#[test]
fn a_server_ends_by_itself_with_a_summary() {
    let rows = lines(SERVER, &["--listen", "127.0.0.1:0", "--seconds", "0.2"]);
    assert!(rows[0]["event"] == "ready" && rows.last().unwrap()["players_peak"] == 0, "{rows:?}");
}

#[test]
fn one_seed_gives_one_run_of_the_lab() {
    let lab = |seed| {
        lines(
            FORETICK,
            &["lab", "--bots", "4", "--seconds", "12", "--net", "awful", "--seed", seed],
        )
    };
    let first = lab("1");
    assert!(first == lab("1") && first[0]["hash"] != lab("2")[0]["hash"]);
}

#[test]
fn the_lab_says_when_its_run_ends_before_its_trace() {
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("trace.txt");
    std::fs::write(&trace, "1 rtt=50\n30 outage for=1\n").unwrap();
    let output = run(
        FORETICK,
        &["lab", "--bots", "1", "--seconds", "11", "--trace", trace.to_str().unwrap()],
    );
    assert!(
        output.status.success()
            && String::from_utf8_lossy(&output.stderr).contains("before line 2")
    );
}

#[test]
fn each_failure_is_one_line_that_names_its_cause() {
    let taken = UdpSocket::bind("127.0.0.1:0").unwrap();
    let busy = taken.local_addr().unwrap().to_string();
    // Connected to itself, the socket keeps its port and the system refuses everyone else.
    taken.connect(&busy).unwrap();
    let cases = [
        (SERVER, vec!["--listen", "127.0.0.1:0", "--level", "missing.glb"], 1, "missing.glb"),
        (SERVER, vec!["--listen", &busy], 1, &busy),
        (SERVER, vec!["--tick-rate", "0"], 2, "tick rate"),
        (BOTS, vec!["--connect", &busy], 1, &busy),
        (BOTS, vec!["--loss", "101"], 2, "loss"),
        (FORETICK, vec!["lab", "--loss", "100", "--seconds", "11"], 1, "no bot"),
        (FORETICK, vec!["replay", FORETICK], 1, "not a replay"),
        (FORETICK, vec!["desync", FORETICK], 1, "not a desync file"),
        (FORETICK, vec!["lab", "--scale", "0.01"], 2, "no --level"),
    ];
    for (binary, args, code, cause) in cases {
        let output = run(binary, &args);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(code)
                && message.lines().count() == 1
                && message.contains(cause),
            "{args:?}: {message}"
        );
    }
}
