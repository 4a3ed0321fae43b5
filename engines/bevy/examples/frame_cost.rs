//! What a frame costs a plain Rust client, and the same in Bevy. `engines/frame-cost` runs it.

use std::hint::black_box;
use std::time::{Duration, Instant};

use bevy_app::App;
use foretick::{Client, ConnectSettings, Farewell};
use foretick_bevy::{CurrentMatch, ForetickPlugin, Match};
use foretick_test_games::sampler::{Sample, Sampler};

/// Times 600 frames at 60 a second, after 120 in which the buffers settle. `frame` returns how many entities it drew.
fn measure(name: &str, mut frame: impl FnMut() -> usize) {
    let mut times = Vec::new();
    for _ in 0..3600 {
        let began = Instant::now();
        if frame() == 256 {
            times.push(began.elapsed());
        }
        if times.len() == 720 {
            break;
        }
        std::thread::sleep(Duration::from_micros(16_667).saturating_sub(began.elapsed()));
    }
    let times = &mut times[120..720];
    times.sort();
    println!("{name} {} {}", times[300].as_micros(), times[594].as_micros());
}

fn main() -> Result<(), Farewell> {
    let joining = |room: &str| {
        let mut settings = std::env::args().nth(1).map(ConnectSettings::to).unwrap_or_default();
        settings.room = room.into();
        settings
    };
    let mut client = Client::<Sampler>::connect(joining("rust")).wait()?;
    measure("Rust", move || {
        client.update(&Sample::default()).ok();
        while client.poll().is_some() {}
        black_box(client.draw()).entities().len()
    });

    let mut app = App::new();
    app.add_plugins(ForetickPlugin::<Sampler>::default()).insert_resource(CurrentMatch(Match::<
        Sampler,
    >::join(
        joining("bevy"),
    )));
    measure("Bevy", || {
        app.update();
        app.world().resource::<CurrentMatch<Sampler>>().scene().entities().len()
    });
    Ok(())
}
