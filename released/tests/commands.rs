//! Runs the released programs with the released flags, and reads the released keys.

use std::process::Command;

use serde_json::Value;

const FIGURES: [&str; 6] =
    ["rtt_ms", "late_percent", "starved_percent", "mean_speed", "seen_players", "update_hz"];

fn summary(program: &str, args: &str) -> Value {
    let output = Command::new(program).args(args.split(' ')).output().unwrap();
    assert!(output.status.success(), "{args}: {}", String::from_utf8_lossy(&output.stderr));
    let last = String::from_utf8(output.stdout).unwrap().lines().last().unwrap().to_owned();
    serde_json::from_str(&last).unwrap()
}

#[test]
fn each_game_plays_in_the_lab_and_over_quic() {
    for program in [env!("CARGO_BIN_EXE_released-dots"), env!("CARGO_BIN_EXE_released-cars")] {
        for args in ["lab --bots 3 --seconds 20 --json", "demo --bots 3 --seconds 3 --json"] {
            let summary = summary(program, args);
            assert_eq!(summary["connected"], 3, "{summary}");
            assert_eq!(summary["corrections"]["desync"], 0, "{summary}");
            assert!(FIGURES.iter().all(|key| summary[key].is_number()), "{summary}");
        }
    }
}
