//! A spectator of the bundled game, which prints where it draws each fighter, ten times a second.
//!
//! `cargo run --example watch -- 127.0.0.1:4000`

use std::error::Error;
use std::io::Write;
use std::time::Duration;

use foretick::arena::{Arena, Input, Thing};
use foretick::{Client, ConnectSettings};

fn main() -> Result<(), Box<dyn Error>> {
    let mut joining = std::env::args().nth(1).map(ConnectSettings::to).unwrap_or_default();
    joining.spectator = true;
    let mut client = Client::<Arena>::connect(joining).wait()?;
    loop {
        for _ in 0..10 {
            client.update(&Input::default())?;
            while client.poll().is_some() {}
            std::thread::sleep(Duration::from_millis(10));
        }
        for entity in client.draw().entities() {
            if let Thing::Fighter(fighter) = entity.state {
                let line =
                    serde_json::json!({"player": entity.player(), "at": fighter.body.position});
                writeln!(std::io::stdout(), "{line}")?;
            }
        }
    }
}
