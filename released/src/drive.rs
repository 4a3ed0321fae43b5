//! A frame loop plays the cars, on a server in the same process.

#[allow(dead_code, reason = "it has a `main` of its own")]
mod cars;

use std::error::Error;
use std::time::{Duration, Instant};

use cars::{Car, Controls, Race, TRACK};
use foretick::{Client, ConnectSettings, Notice, Scene, Server, ServerSettings};

/// Where an engine would read its keys or its pad, this steers for the next gate.
fn read_controls(car: Option<&Car>) -> Controls {
    let Some(car) = car else { return Controls::default() };
    let forward = foretick::glam::Vec2::from_angle(car.heading.to_radians());
    let steer = forward.angle_to(TRACK[usize::from(car.next_gate)] - car.place);
    Controls { throttle: 1.0 - steer.abs() / 3.0, steer, boost: false }
}

/// Where an engine would draw, this prints.
fn render(scene: &Scene<Car>) {
    for car in scene.entities() {
        let Car { place, next_gate, .. } = car.state;
        println!("{} is at {place:.1}, on its way to gate {next_gate}", car.id());
    }
}

/// Plays until `done` says so, and returns the player's car as it was last drawn.
fn play(done: impl Fn(&Car) -> bool) -> Result<Car, Box<dyn Error>> {
    let mut hosting = ServerSettings::default();
    hosting.listen = "127.0.0.1:0".parse()?;
    let server = Server::start::<Race>(&TRACK.to_vec(), hosting)?;

    let mut joining = ConnectSettings::to(server.address());
    joining.fingerprint = Some(server.fingerprint());
    let mut client = Client::<Race>::connect(joining).wait()?;

    let (me, mut mine, mut rendered) = (client.player(), None, Instant::now());
    loop {
        client.update(&read_controls(mine.as_ref()))?;
        while let Some(notice) = client.poll() {
            match notice {
                Notice::Effect { by, effect, .. } => {
                    println!("{by} bumps at {:.0} m/s", effect.speed)
                }
                Notice::Event { event: lap, .. } => {
                    println!("{} laps in {:.2} s", lap.player, lap.seconds)
                }
                _ => {}
            }
        }
        let scene = client.draw();
        mine = scene.entity_of(me).map(|car| car.state.clone());
        if rendered.elapsed() > Duration::from_secs(1) {
            rendered = Instant::now();
            render(scene);
        }
        if let Some(car) = mine.take_if(|car| done(car)) {
            return Ok(car);
        }
        std::thread::sleep(Duration::from_millis(7));
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let start = Instant::now();
    play(|_| start.elapsed() > Duration::from_secs(12)).map(drop)
}

#[test]
fn the_frame_loop_drives_through_a_gate_that_only_the_server_judges() {
    let start = Instant::now();
    let car = play(|car| car.next_gate > 0 || start.elapsed().as_secs() > 120).unwrap();
    assert_eq!((car.next_gate, car.boosts), (1, 2));
}
