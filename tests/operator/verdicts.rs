//! A run in which nothing was played, or a bot was lost, does not pass.

use serde_json::Value;

use crate::process::{Running, bots, command, folder, foretick, server};

/// The summary and the reason of a lab that must fail, and its report.
fn failed_lab(args: &str, trace: &str) -> (Value, String, String) {
    let folder = folder(&[("trace", trace)]);
    let mut lab = foretick(&format!("lab --bots 2 --json --trace trace --report page.html {args}"));
    let output = lab.current_dir(&folder).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{trace}");
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    (
        serde_json::from_slice(&output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
        page,
    )
}

#[test]
fn a_lab_with_no_samples_says_so_and_fails() {
    for (args, trace, cause) in
        [("", "5 outage for=1000", "was lost"), ("--loss 100", "0 speed=1", "no bot")]
    {
        let (summary, reason, page) = failed_lab(args, trace);
        assert!(reason.contains(cause), "{reason}");
        assert!(
            ["late_percent", "input_delay_ms", "rtt_ms"]
                .iter()
                .all(|key| summary.get(key) == Some(&Value::Null)),
            "{summary}"
        );
        assert!(
            page.contains("<dt>Late inputs</dt><dd><b>–</b>") && !page.contains(r#"class="good""#)
        );
    }
}

#[test]
fn a_lab_fails_when_one_bot_never_plays_or_is_lost() {
    for (args, trace, cause) in [
        ("", "0 bot=2 outage for=1000", "bot 2 never played"),
        ("--seconds 20", "12 bot=2 up outage for=1000", "bot 2 was lost"),
        ("", "12 bot=1 freeze for=1000", "bot 1 was lost"),
    ] {
        let (summary, reason, _) = failed_lab(args, trace);
        assert!(reason.contains(cause) && summary["late_percent"].is_number(), "{trace}: {reason}");
    }
}

#[test]
#[cfg(unix)]
fn bots_sum_up_and_say_goodbye_on_sigterm() {
    let host = Running::start(&mut server("--grace 120"));
    let mut players = Running::start(&mut bots(&host, "--count 2 --seconds 3600"));
    players.signal("TERM");
    assert_eq!((&players.next("summary")["connected"], players.finish().0), (&2.into(), Some(0)));
    host.logs("player 2 left: the client left");
}

#[test]
fn bots_that_are_lost_sum_up_and_fail() {
    let host = Running::start(&mut server("--grace 3"));
    let mut players = Running::start(&mut bots(&host, "--count 1 --seconds 3600"));
    drop(host);
    let (summary, (code, log)) = (players.next("summary"), players.finish());
    assert!(
        summary["connected"] == 0 && code == Some(1) && log.contains("a bot was lost"),
        "{log}"
    );
}

#[test]
fn a_crashed_client_is_logged_long_before_its_seat_ends() {
    let host = Running::start(&mut server("--grace 25"));
    drop(Running::start(&mut bots(&host, "--count 1 --seconds 3600")));
    host.logs("player 1 is out of reach");
    assert!(host.next("second")["players"] == 1 && !host.log().contains("left"));
}

#[test]
fn a_desync_fails_the_lab_and_the_demo_after_their_summaries() {
    for name in ["lab", "demo"] {
        let (folder, program) = (folder(&[]), std::env::current_exe().unwrap());
        let output = command(program, &format!("{name} --exact --ignored"))
            .current_dir(&folder)
            .output()
            .unwrap();
        let [summary, reason] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        assert!(
            summary.contains("starved frames") && reason.contains("error: desyncs"),
            "{summary}{reason}"
        );
        assert_eq!(output.status.code(), Some(1));
    }
}
