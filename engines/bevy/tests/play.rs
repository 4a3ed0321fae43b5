//! Plays real matches in Bevy, without its renderer. Each test hosts its own server, with bots where it needs them.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_math::Vec3;
use bevy_transform::components::Transform;
use foretick::arena::{Arena, Event, Mode, Setup};
use foretick::{Bots, ConnectSettings, Game, Link, Notice, Reason, Server, ServerSettings};
use foretick_bevy::*;
use foretick_test_games::cars::{Lap, Race, TRACK};
use foretick_test_games::sampler::{Motto, Piece, Sampler, Word, hooks};

trait Played: Game<Event: Sync, Effect: Sync> {}
impl<G: Game<Event: Sync, Effect: Sync>> Played for G {}

fn hosting() -> ServerSettings {
    let mut settings = ServerSettings::default();
    settings.listen.set_port(0);
    settings
}

fn through(link: &str, mut settings: ConnectSettings) -> ConnectSettings {
    settings.link = Link::named(link);
    settings
}

fn app<G: Played>(played: Match<G>) -> App {
    let mut app = App::new();
    app.add_plugins(ForetickPlugin::<G>::default()).insert_resource(CurrentMatch(played));
    app
}

/// Runs frames until `done`, which gets the notices of each.
#[track_caller]
fn until<G: Played>(app: &mut App, mut done: impl FnMut(&mut World, &[Notice<G>]) -> bool) {
    let began = Instant::now();
    loop {
        app.update();
        let mut messages = app.world_mut().resource_mut::<Messages<Noticed<G>>>();
        let notices: Vec<_> = messages.drain().map(|noticed| noticed.0).collect();
        if done(app.world_mut(), &notices) {
            return;
        }
        assert!(began.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(16));
    }
}

fn count(world: &mut World) -> usize {
    world.query::<&Networked>().iter(world).count()
}

fn play<G: Played>(
    setup: &G::Setup,
    steer: fn(&mut G::Input),
    event: G::Event,
    is_awaited: fn(&G::Event) -> bool,
) {
    let server = Server::start::<G>(setup, hosting()).unwrap();
    let joining = ConnectSettings::to(server.address());
    let mut bots = Bots::<G>::join(2, 1, |_| joining.clone()).unwrap();
    let mut app = app(Match::<G>::join(through("mobile", joining)));
    until::<G>(&mut app, |world, _| world.resource::<CurrentMatch<G>>().phase() == Phase::Playing);
    app.world_mut().resource_mut::<CurrentMatch<G>>().send(&event).unwrap();

    let (mut starts, mut moved, mut heard) = (HashMap::new(), [false; 2], false);
    until::<G>(&mut app, |world, notices| {
        bots.play(Duration::from_millis(1), |_, _| {}).unwrap();
        steer(&mut world.resource_mut::<LocalInput<G>>());
        for (who, transform) in world.query::<(&Networked, &Transform)>().iter(world) {
            let start: Vec3 =
                *starts.entry((who.id, who.teleports)).or_insert(transform.translation);
            moved[usize::from(who.is_local)] |= who.player.is_some()
                && start.with_y(0.0).distance(transform.translation.with_y(0.0)) > 3.0;
        }
        heard |=
            notices.iter().any(|it| matches!(it, Notice::Event { event, .. } if is_awaited(event)));
        let stats = world.resource::<CurrentMatch<G>>().client().unwrap().stats();
        assert_eq!(stats.desyncs, 0);
        heard && moved == [true; 2] && stats.ticks > 120
    });
    app.world_mut().remove_resource::<CurrentMatch<G>>();
    app.update();
    assert_eq!(count(app.world_mut()), 0);
}

#[test]
fn the_bundled_game_plays() {
    let steer = |input: &mut foretick::arena::Input| {
        (input.walk.movement.y, input.walk.yaw) = (1.0, input.walk.yaw + 0.5);
    };
    let hello = Event::Chat { name: String::new(), text: "hello".into() };
    let is_hello = |event: &Event| matches!(event, Event::Chat { text, .. } if text == "hello");
    play::<Arena>(&Setup::built_in(Mode::Arena), steer, hello, is_hello);
}

#[test]
fn the_tutorials_game_plays() {
    let lap = Lap { player: foretick::PlayerId(1), seconds: 1.0 };
    play::<Race>(
        &TRACK.to_vec(),
        |input| (input.throttle, input.steer) = (1.0, 0.3),
        lap,
        |_| true,
    );
}

#[test]
fn a_hosted_match_goes_from_its_first_map_to_a_kick() {
    let start = || Server::start_with_hooks::<Sampler>(&5, hosting(), hooks());
    let mut app = app(Match::<Sampler>::host(start, through("wifi", ConnectSettings::default())));
    let send = |app: &mut App, word| {
        app.world_mut().resource_mut::<CurrentMatch<Sampler>>().send(&word).unwrap();
    };
    let is_new_map = |_: &mut World, notices: &[Notice<Sampler>]| {
        notices.iter().any(|notice| matches!(notice, Notice::MapChanged))
    };
    until(&mut app, is_new_map);
    until::<Sampler>(&mut app, |world, _| count(world) == 7);
    let mut motes = app.world_mut().query::<(&Networked, &Drawn<Sampler>, &Transform)>();
    for (_, piece, transform) in motes.iter(app.world()) {
        if let Piece::Mote { at, turn } = piece.0 {
            assert_eq!(transform.translation.to_array(), at.as_vec3().to_array());
            assert!(
                transform.rotation.abs_diff_eq(bevy_math::Quat::from_array(turn.to_array()), 1e-3)
            );
        }
    }

    app.world_mut().resource_mut::<LocalInput<Sampler>>().throw = true;
    until::<Sampler>(&mut app, |world, notices| {
        let by = notices.iter().find_map(|notice| match notice {
            Notice::Effect { by, .. } => world.resource::<EntityMap<Sampler>>().get(*by),
            _ => None,
        });
        by.is_some_and(|by| world.get::<Networked>(by).unwrap().is_local)
    });
    send(&mut app, Word::Stun);
    until::<Sampler>(&mut app, |_, all| all.iter().any(|it| matches!(it, Notice::Cancelled(_))));

    send(&mut app, Word::Say("é".into()));
    until::<Sampler>(&mut app, |_, all| all.iter().any(|it| matches!(it, Notice::Shared(_))));
    let current = app.world().resource::<CurrentMatch<Sampler>>();
    assert_eq!(current.shared().unwrap().get(current.player().unwrap()), Some(Motto("é".into())));

    send(&mut app, Word::Move(1));
    until(&mut app, is_new_map);
    assert_eq!(app.world().resource::<CurrentMatch<Sampler>>().setup(), Some(1));
    until::<Sampler>(&mut app, |world, _| count(world) == 3);

    send(&mut app, Word::Kick);
    until::<Sampler>(&mut app, |world, _| {
        world
            .resource_mut::<Messages<PhaseChanged<Sampler>>>()
            .drain()
            .any(|it| it.0 == Phase::Ended)
    });
    let farewell = app.world().resource::<CurrentMatch<Sampler>>().farewell().unwrap();
    assert_eq!(farewell.reason(), Reason::Kicked);
}

#[test]
fn a_replay_is_mirrored_too() {
    let mut app = app(Match::<Arena>::replay("../../tests/fixtures/arena-2.replay"));
    until::<Arena>(&mut app, |world, _| {
        let mut all = world.query::<&Networked>();
        assert!(all.iter(world).all(|who| !who.is_local));
        all.iter(world).any(|who| who.player.is_some())
    });
}
