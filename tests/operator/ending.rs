//! SIGTERM and SIGINT.
#![cfg(unix)]

use std::io::{self, BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;
use tempfile::TempDir;

use crate::process::{
    Running, bots, command, fails, folder, foretick, server, succeeds, wait_until,
};
use crate::unruly::{self, Order};

/// A server that records two bots, who would play for ever.
fn in_play(drain: u32) -> (TempDir, Running, Running) {
    let folder = folder(&[]);
    let args = format!("--record . --metrics 127.0.0.1:0 --drain {drain}");
    let host = Running::start(server(&args).current_dir(&folder));
    let players = Running::start(&mut bots(&host, "--count 2 --seconds 3600"));
    (folder, host, players)
}

#[track_caller]
fn ends_cleanly(mut host: Running, folder: &TempDir) {
    assert_eq!(host.next("summary")["players_peak"], 2);
    assert_eq!(host.finish().0, Some(0));
    let file = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    assert!(succeeds(foretick("replay --verify --json").arg(&file)).contains(r#""complete":true"#));
    assert!(succeeds(foretick("replay --at 1").arg(file)).contains("; driven by player 1\n"));
}

#[test]
fn sigterm_keeps_new_players_out_and_lets_the_match_finish() {
    let (folder, host, mut players) = in_play(3600);
    host.signal("TERM");
    assert_eq!(host.next("draining")["players"], 2);
    fails(&mut bots(&host, "--count 1"), 1, "draining");
    host.signal("TERM");
    players.goes_on_for(2);
    assert_eq!(host.get("/health").0, 200);
    players.signal("INT");
    assert_eq!(players.finish().0, Some(0));
    ends_cleanly(host, &folder);
}

#[test]
fn a_match_that_outlasts_the_drain_is_ended_with_the_reason() {
    let (folder, host, mut players) = in_play(1);
    host.signal("TERM");
    ends_cleanly(host, &folder);
    let (code, log) = players.finish();
    assert!(code == Some(1) && log.contains("shutting down"), "{log}");
}

#[test]
fn sigint_does_not_wait_even_in_a_drain() {
    for is_draining in [false, true] {
        let (folder, host, _players) = in_play(3600);
        if is_draining {
            host.signal("TERM");
            host.next("draining");
        }
        host.signal("INT");
        ends_cleanly(host, &folder);
    }
}

#[test]
fn a_hung_room_does_not_keep_the_host_from_ending() {
    let mut host = Running::start(&mut unruly::server());
    let _player = unruly::player(&host, "ada", "stuck", Order::Hang);
    wait_until("health fails", || host.get("/health").0 == 503);
    host.signal("INT");
    assert_eq!(host.finish().0, Some(0));
}

#[test]
fn sighup_ends_nothing() {
    let (folder, host, players) = in_play(1);
    host.signal("HUP");
    wait_until("it is noted", || host.log().contains("SIGHUP"));
    players.goes_on_for(1);
    host.signal("INT");
    ends_cleanly(host, &folder);
}

#[test]
fn a_launcher_may_close_the_output_once_it_has_the_first_line() {
    let mut host = server("--seconds 120 --log-format json");
    let mut host = host.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let parse = |line: io::Result<String>| serde_json::from_str::<Value>(&line.unwrap()).unwrap();
    let ready = parse(BufReader::new(host.stdout.take().unwrap()).lines().next().unwrap());
    let mut log = BufReader::new(host.stderr.take().unwrap()).lines().map(parse);
    assert!(log.any(|entry| entry["message"].to_string().contains("standard output")));
    let address = ready["address"].as_str().unwrap();
    succeeds(&mut foretick(&format!("bots --count 1 --seconds 1 --room den --connect {address}")));
    assert!(log.any(|entry| entry["span"]["room"] == "den"));
    host.kill().and(host.wait()).unwrap();
}

#[test]
fn output_that_nobody_reads_does_not_keep_a_signal_from_ending_it() {
    let (reader, mut writer) = io::pipe().unwrap();
    let mut host = server("--seconds 600");
    let mut host = host.stdout(writer.try_clone().unwrap()).stderr(Stdio::null()).spawn().unwrap();
    let mut reader = BufReader::new(reader);
    let ready: Value =
        serde_json::from_str(&(&mut reader).lines().next().unwrap().unwrap()).unwrap();
    // This stands for the twenty minutes of lines that fill a pipe.
    std::thread::spawn(move || io::copy(&mut io::repeat(b'x'), &mut writer));
    succeeds(&mut foretick(&format!(
        "bots --count 1 --seconds 2 --connect {}",
        ready["address"].as_str().unwrap()
    )));
    succeeds(command("sh", "-c").arg(format!("kill -TERM {}", host.id())));
    wait_until("the server ends", || host.try_wait().unwrap().is_some());
    assert_eq!(host.wait().unwrap().code(), Some(0));
}

#[test]
fn a_limit_on_the_size_of_files_stops_the_recording_and_not_the_server() {
    let (folder, mut limited) = (folder(&[]), command("sh", "-c"));
    limited.arg(r#"ulimit -f 20 && exec "$0" --json --listen 127.0.0.1:0 --record ."#);
    let host = Running::start(limited.arg(server("").get_program()).current_dir(&folder));
    let players = Running::start(&mut bots(&host, "--count 4 --seconds 3600"));
    host.logs("the recording in . has stopped");
    players.goes_on_for(1);
    assert_eq!(host.next("second")["event"], "second");
}
