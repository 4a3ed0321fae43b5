//! Logs, metrics and health.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::process::{Running, bots, fails, server, wait_until};
use crate::unruly::{self, Order};

const FORGERY: &str = "é名\"}\nFORGED\r\x1b[2J\u{9b}\u{202e}\u{2028}";

/// The metrics of a server that has two players, and has refused a third.
fn metrics_in_play() -> String {
    let host = Running::start(&mut server("--metrics 127.0.0.1:0 --max-players 2"));
    let _players =
        Running::start(&mut bots(&host, r#"--count 2 --seconds 300 --net wifi --room a"}\b"#));
    fails(&mut bots(&host, r#"--count 1 --room a"}\b"#), 1, "full");
    host.goes_on_for(1);
    assert_eq!((host.get("/health").0, host.get("/").0), (200, 404));
    let (status, metrics) = host.get("/metrics");
    assert_eq!(status, 200);
    metrics
}

#[test]
fn metrics_tell_of_the_play_and_hold_no_names() {
    let metrics = metrics_in_play();
    let total = |part: &str| -> f64 {
        let samples = metrics.lines().filter(|line| !line.starts_with('#') && line.contains(part));
        samples.map(|line| line.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap()).sum()
    };
    assert_eq!((total("foretick_players "), total("refusals")), (2.0, 1.0), "{metrics}");
    for part in ["tick", "rtt", "bytes"] {
        assert!(total(&format!("_{part}")) > 0.0, "no {part} in {metrics}");
    }
    assert!(metrics.contains("late_inputs") && metrics.contains("loss_ratio"), "{metrics}");
    assert!(!metrics.contains("bot-") && !metrics.contains(r"\b"), "{metrics}");
}

#[test]
#[ignore = "needs Prometheus' promtool; .ci/run runs it"]
fn promtool_finds_no_fault_in_the_metrics() {
    let metrics = metrics_in_play();
    assert!(metrics.contains("foretick_players"), "{metrics}");
    let mut check = Command::new("promtool");
    let mut check = check.args(["check", "metrics"]).stdin(Stdio::piped()).spawn().unwrap();
    check.stdin.take().unwrap().write_all(metrics.as_bytes()).unwrap();
    assert!(check.wait().unwrap().success(), "{metrics}");
}

#[test]
fn an_idle_host_is_healthy_and_one_with_a_hung_room_is_not() {
    let host = Running::start(&mut unruly::server());
    host.goes_on_for(6);
    assert_eq!(host.get("/health"), (200, "ok\n".into()));
    let _player = unruly::player(&host, "ada", "stuck", Order::Hang);
    wait_until("health fails", || host.get("/health").0 == 503);
    assert_eq!(host.get("/metrics").0, 200);
}

#[test]
fn names_chat_and_panics_stay_one_line_of_plain_text_in_either_format() {
    for format in ["text", "json"] {
        let host = Running::start(unruly::server().env("FORETICK_LOG_FORMAT", format));
        let _talker = unruly::player(&host, FORGERY, "one", Order::Chat(FORGERY.into(), 1));
        let _breaker = unruly::player(&host, "bob", "two", Order::Panic(format!("boom {FORGERY}")));
        host.logs("chat: é名");
        host.logs("boom é名");
        for line in host.log().lines() {
            let steers = |c: char| c.is_control() || ('\u{2028}'..='\u{202e}').contains(&c);
            assert!(!line.contains(steers) && !line.starts_with("FORGED"), "{line:?}");
            if format == "json" {
                let entry: Value = serde_json::from_str(line).unwrap();
                assert!(["timestamp", "level", "message"].iter().all(|key| entry[key].is_string()));
            }
        }
    }
}

#[test]
fn a_failure_to_start_is_json_too_and_the_level_is_heeded() {
    let message = fails(&mut server("--log-format json --level missing.glb"), 1, "missing.glb");
    assert_eq!(serde_json::from_str::<Value>(&message).unwrap()["level"], "ERROR");

    let host = Running::start(
        unruly::server().envs([("FORETICK_LOG_LEVEL", "WARN"), ("FORETICK_TIK", "1")]),
    );
    host.logs("name no setting");
    assert!(host.log().contains("FORETICK_TIK") && !host.log().contains("motto"));
}

#[test]
fn a_log_that_nobody_reads_holds_up_no_room() {
    let mut host = Running::start_unread(&mut unruly::server());
    unruly::await_answer(&mut unruly::player(
        &host,
        "ada",
        "one",
        Order::Chat("hello".into(), 20_000),
    ));
    host.read_log();
    host.logs("lines were dropped");
}

#[test]
fn a_metrics_address_that_is_taken_is_named() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    fails(&mut server(&format!("--metrics {address} --seconds 0")), 1, &address);
}
