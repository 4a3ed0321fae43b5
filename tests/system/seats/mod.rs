//! How seats begin and end. Each scenario runs in the lab and over real QUIC, to the same outcome.

mod in_lab;
mod over_quic;
mod site;

use foretick::*;

use self::site::Site;
use crate::journal::Call::{Event, Join, Leave, Rejoin};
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
                super::$name::<super::over_quic::OverQuic>();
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
}

fn start<S: Site>(change: impl FnOnce(&mut ServerSettings)) -> (S, Journal) {
    let journal = Journal::new();
    let switches = Switches { journal: Some(journal.0), ..Switches::default() };
    (S::start(switches, with(ServerSettings::default(), change)), journal)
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
