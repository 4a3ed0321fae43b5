//! How seats begin and end. Each scenario runs in the lab, over real QUIC and over a real WebSocket, to the same outcome.

mod in_lab;
mod over_sockets;
mod site;

use foretick::*;

use self::site::Site;
use crate::backend::{self, Saves};
use crate::journal::Call::{self, Event, Join, Leave, Rejoin};
use crate::journal::Journal;
use crate::sockets::{SECRET, token};
use crate::toy::*;

macro_rules! scenarios {
    ($($name:ident,)*) => {$(
        mod $name {
            #[test]
            fn in_the_lab() {
                super::$name::<super::in_lab::InLab>();
            }

            #[test]
            fn over_quic() {
                super::$name::<super::over_sockets::OverSockets<false>>();
            }

            #[test]
            fn over_websocket() {
                super::$name::<super::over_sockets::OverSockets<true>>();
            }
        }
    )*};
}

scenarios! {
    the_last_player_leaves_after_its_last_events,
    the_end_of_a_match_has_everyone_leave_and_closes_no_other_room,
    a_burst_in_the_last_tick_of_a_match_arrives_whole,
    a_stop_has_everyone_leave,
    a_broken_connection_is_resumed_and_each_event_arrives_once,
    a_client_that_leaves_over_a_broken_connection_still_delivers_its_events,
    a_crashed_client_leaves_when_its_grace_is_over,
    a_token_is_needed_and_gives_a_restarted_client_its_seat,
    a_drain_keeps_newcomers_out_and_lets_players_come_back,
    a_full_room_refuses_until_someone_leaves,
    a_kicked_player_reads_why_even_if_it_was_away,
    a_change_of_map_keeps_the_seats_and_the_values,
    a_request_is_answered_or_fails_and_holds_up_no_other,
    a_stop_waits_for_the_saves_of_leave_and_of_the_last_call,
    hooks_refuse_a_client_and_give_each_room_its_own_setup_and_size,
    a_posted_message_reaches_its_room,
}

fn start<S: Site>(change: impl FnOnce(&mut ServerSettings)) -> (S, Journal) {
    let journal = Journal::new();
    let switches = Switches { journal: Some(journal.0), ..Switches::default() };
    (S::start(switches, with(ServerSettings::default(), change), Hooks::default()), journal)
}

fn start_with_hooks<S: Site>(more: impl FnOnce(Hooks<Toy>) -> Hooks<Toy>) -> (S, Journal, Saves) {
    let journal = Journal::new();
    let switches = Switches { journal: Some(journal.0), saves: true, ..Switches::default() };
    let (hooks, saves) = backend::hooks(switches);
    (S::start(switches, ServerSettings::default(), more(hooks)), journal, saves)
}

fn text(text: &str) -> Word {
    Word::Text(text.into())
}

fn enter(site: &mut impl Site, room: &str, name: &str) -> usize {
    let client = site.join(room, name, None).unwrap();
    site.until(|site| site.session(client).is_playing());
    client
}

fn the_last_player_leaves_after_its_last_events<S: Site>() {
    let (mut site, journal) = start::<S>(|_| {});
    let ada = enter(&mut site, "main", "ada");
    (0..200).for_each(|number| site.send(ada, Word::Note(number)));
    site.leave(ada);
    site.until(|site| site.stats().rooms == 0);
    assert_eq!(
        journal.of("ada"),
        [vec![Join], (0..200).map(Event).collect(), vec![Leave]].concat()
    );
}

fn the_end_of_a_match_has_everyone_leave_and_closes_no_other_room<S: Site>() {
    let (mut site, journal) = start::<S>(|_| {});
    let [ada, bob, cy] = [("main", "ada"), ("main", "bob"), ("other", "cy")]
        .map(|(room, name)| enter(&mut site, room, name));
    site.send(ada, Word::Echo(1));
    site.send(ada, Word::EndMatch);
    for client in [ada, bob] {
        assert_eq!(
            (site.ending(client), site.heard(client)),
            (Reason::MatchOver, vec![Word::Echo(1), Word::EndMatch])
        );
    }
    assert_eq!(
        [journal.of("ada"), journal.of("bob")],
        [vec![Join, Event(1), Leave], vec![Join, Leave]]
    );
    site.send(cy, Word::Echo(2));
    assert_eq!((site.hear(cy, 1), journal.of("cy")), (vec![Word::Echo(2)], vec![Join, Event(2)]));
    let again = enter(&mut site, "main", "ada");
    assert_eq!((site.session(again).player(), site.stats().rooms_opened), (PlayerId(1), 3));
}

fn a_burst_in_the_last_tick_of_a_match_arrives_whole<S: Site>() {
    let (mut site, _) = start::<S>(|_| {});
    let ada = enter(&mut site, "main", "ada");
    site.send(ada, Word::Burst(100, 8000));
    site.send(ada, Word::EndMatch);
    assert_eq!(site.ending(ada), Reason::MatchOver);
    assert!(site.heard(ada).into_iter().eq(burst(100, 8000).chain([Word::EndMatch])));
}

fn a_stop_has_everyone_leave<S: Site>() {
    let (mut site, journal) = start::<S>(|_| {});
    let clients =
        [("main", "ada"), ("other", "bob")].map(|(room, name)| enter(&mut site, room, name));
    site.stop();
    assert_eq!([journal.of("ada"), journal.of("bob")], [[Join, Leave]; 2]);
    assert_eq!(clients.map(|client| site.ending(client)), [Reason::Shutdown; 2]);
}

fn a_broken_connection_is_resumed_and_each_event_arrives_once<S: Site>() {
    let (mut site, journal) = start::<S>(|_| {});
    let ada = enter(&mut site, "main", "ada");
    (0..50).for_each(|number| site.send(ada, Word::Echo(number)));
    site.until(|_| journal.of("ada").len() > 1);
    site.break_connection(ada);
    (50..100).for_each(|number| site.send(ada, Word::Echo(number)));
    assert_eq!(site.hear(ada, 100), (0..100).map(Word::Echo).collect::<Vec<_>>());
    assert_eq!(journal.of("ada"), [vec![Join], (0..100).map(Event).collect()].concat());
    assert!(site.session(ada).stats().resumes > 0);
}

fn a_client_that_leaves_over_a_broken_connection_still_delivers_its_events<S: Site>() {
    let (mut site, journal) = start::<S>(|settings| settings.grace = seconds(120.0));
    let ada = enter(&mut site, "main", "ada");
    site.break_connection(ada);
    site.send(ada, Word::Note(1));
    site.leave(ada);
    site.until(|site| site.stats().rooms == 0);
    assert_eq!(journal.of("ada"), [Join, Event(1), Leave]);
}

fn a_crashed_client_leaves_when_its_grace_is_over<S: Site>() {
    let (mut site, journal) = start::<S>(|settings| settings.grace = seconds(5.0));
    let ada = enter(&mut site, "main", "ada");
    site.crash(ada);
    let before = site.stats().totals;
    site.until(|site| site.stats().rooms == 0);
    let after = site.stats().totals;
    assert_eq!(journal.of("ada"), [Join, Leave]);
    // Its absence is not lateness.
    assert!(
        after.ticks > before.ticks + 100 && after.stand_ins < before.stand_ins + 30,
        "{after:?}"
    );
}

fn a_token_is_needed_and_gives_a_restarted_client_its_seat<S: Site>() {
    let (mut site, journal) =
        start::<S>(|settings| settings.tokens = TokenKey::secret(SECRET).ok());
    assert_eq!(site.join("main", "ada", None), Err(Reason::Token));
    let first = site.join("main", "x", token("ada", false)).unwrap();
    site.send(first, Word::Echo(1));
    site.hear(first, 1);
    site.crash(first);
    let second = site.join("main", "y", token("ada", false)).unwrap();
    assert_eq!(
        (site.hear(second, 1), site.session(second).player()),
        (vec![Word::Again], PlayerId(1))
    );
    site.leave(second);
    site.until(|site| site.stats().rooms == 0);
    assert_eq!(journal.of("ada"), [Join, Event(1), Rejoin, Leave]);
}

fn a_drain_keeps_newcomers_out_and_lets_players_come_back<S: Site>() {
    let (mut site, journal) = start::<S>(|_| {});
    let ada = enter(&mut site, "main", "ada");
    site.drain();
    assert_eq!(site.join("main", "bob", None), Err(Reason::Shutdown));
    site.break_connection(ada);
    site.send(ada, Word::Echo(1));
    assert_eq!(site.hear(ada, 1), [Word::Echo(1)]);
    site.leave(ada);
    site.until(|site| site.stats().rooms == 0);
    assert_eq!([journal.of("ada"), journal.of("bob")], [vec![Join, Event(1), Leave], vec![]]);
}

fn a_full_room_refuses_until_someone_leaves<S: Site>() {
    let (mut site, journal) = start::<S>(|settings| settings.room.max_players = 2);
    let [ada, _] = ["ada", "bob"].map(|name| enter(&mut site, "main", name));
    assert_eq!(site.join("main", "cy", None), Err(Reason::Full));
    site.leave(ada);
    site.until(|_| journal.of("ada") == [Join, Leave]);
    let cy = enter(&mut site, "main", "cy");
    assert_eq!(site.session(cy).player(), PlayerId(3));
}

fn a_kicked_player_reads_why_even_if_it_was_away<S: Site>() {
    let (mut site, journal, _) = start_with_hooks::<S>(|hooks| hooks);
    let [ada, bob, cy] = ["ada", "bob", "cy"].map(|name| enter(&mut site, "main", name));
    site.break_connection(cy);
    (2..=3).for_each(|player| site.send(ada, Word::Kick(PlayerId(player))));
    assert_eq!([bob, cy].map(|client| site.ending(client)), [Reason::Kicked; 2]);
    let calls = |name| {
        with(journal.of(name), |calls| calls.retain(|call| !matches!(call, Call::Presence(_))))
    };
    assert_eq!([calls("bob"), calls("cy")], [[Join, Leave]; 2]);
}

fn a_change_of_map_keeps_the_seats_and_the_values<S: Site>() {
    let (mut site, journal, _) = start_with_hooks::<S>(|hooks| hooks);
    let clients = ["ada", "bob"].map(|name| enter(&mut site, "main", name));
    // With this number the room's value is for everyone.
    let number = (0..)
        .find(|&number| with(Rng::new(number), |rng| _ = rng.bits()).below(5) == 0)
        .unwrap() as u32;
    site.send(clients[0], Word::Share(number));
    for (map, outcome, speed) in [
        ("nowhere", r#"Err(Failed("no such map"))"#, SPEED),
        ("4 50", "Ok(())", SPEED + 4.0),
        ("0 0", "Ok(())", SPEED),
    ] {
        site.send(clients[0], Word::Move(map.into()));
        for client in clients {
            assert_eq!(site.hear(client, 1), [text(outcome)]);
            site.until(|site| {
                site.session(client).loading().is_none()
                    && !site.session(client).confirmed().1.is_empty()
            });
            let pawn = |site: &mut S| {
                site.session(client)
                    .predicted()
                    .1
                    .first()
                    .map(place)
                    .zip(site.session(client).input_tick())
            };
            site.until(|site| pawn(site).is_some());
            // A tick's stride shows which map the client steps on.
            let mut last = pawn(&mut site).unwrap();
            site.until(|site| {
                let (before, now) = (last, pawn(site).unwrap());
                last = now;
                now.1 != before.1
                    && ((now.0.x - before.0.x) * 60.0 / (now.1 - before.1) as f32 - speed).abs()
                        < 0.1
            });
            assert_eq!(site.session(client).shared().get(Owner::Room), Some(Tally(number)));
            assert_eq!(site.session(client).stats().desyncs, 0);
        }
    }
    assert!(!journal.of("bob").contains(&Leave));
}

fn a_request_is_answered_or_fails_and_holds_up_no_other<S: Site>() {
    let (mut site, _, _) = start_with_hooks::<S>(|hooks| hooks.timeout(seconds(5.0)));
    let ada = enter(&mut site, "main", "ada");
    site.send(ada, Word::Ask(600_000));
    let panicked = r#"Err(Failed("the server's program panicked"))"#;
    for (ms, answer) in [(20, "Ok(20)"), (13, r#"Err(Failed("unlucky"))"#), (14, panicked)] {
        site.send(ada, Word::Ask(ms));
        assert_eq!(site.hear(ada, 1), [text(answer)]);
    }
    assert_eq!(site.hear(ada, 1), [text("Err(TimedOut)")]);
}

fn a_stop_waits_for_the_saves_of_leave_and_of_the_last_call<S: Site>() {
    let (mut site, _, saves) = start_with_hooks::<S>(|hooks| hooks);
    ["ada", "bob"].into_iter().for_each(|name| _ = enter(&mut site, "main", name));
    site.stop();
    assert_eq!(
        with(saves.lock().unwrap().clone(), |saves| saves.sort()),
        [None, Some(PlayerId(1)), Some(PlayerId(2))]
    );
}

fn hooks_refuse_a_client_and_give_each_room_its_own_setup_and_size<S: Site>() {
    let (mut site, _, _) = start_with_hooks::<S>(|hooks| {
        let admit = |who: Applicant| async move {
            if who.pass.player == "mallory" { Err("banned") } else { Ok(()) }
        };
        hooks.admit(admit).open(|first, mut settings| async move {
            (settings.tick_rate, settings.max_players) =
                (first.room.parse()?, first.pass.player.len());
            Ok::<_, std::num::ParseIntError>((Switches::default(), settings))
        })
    });
    let [slow, fast] =
        [("20", "a"), ("120", "bo")].map(|(room, name)| enter(&mut site, room, name));
    assert_eq!([slow, fast].map(|client| (1.0 / site.session(client).dt()).round()), [20.0, 120.0]);
    for (room, name, reason) in [
        ("20", "cy", Reason::Full),
        ("120", "mallory", Reason::Refused),
        ("x", "cy", Reason::Refused),
        ("999", "cy", Reason::Refused),
    ] {
        assert_eq!(site.join(room, name, None), Err(reason), "{room}");
    }
    enter(&mut site, "120", "cy");
}

fn a_posted_message_reaches_its_room<S: Site>() {
    let mut poster = None;
    let (mut site, _, _) =
        start_with_hooks::<S>(|hooks| with(hooks, |hooks| poster = Some(hooks.poster())));
    let (poster, ada) = (poster.unwrap(), enter(&mut site, "main", "ada"));
    assert!(poster.post("other", &text("hi")).unwrap_err().contains("not open"));
    assert!(poster.post("main", &text(&"x".repeat(70_000))).unwrap_err().contains("limit"));
    poster.post("main", &Tally(1)).and(poster.post("main", &text("hi"))).unwrap();
    assert_eq!((site.hear(ada, 1), poster.rooms()), (vec![text("hi")], vec!["main".to_owned()]));
}
