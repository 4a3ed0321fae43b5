//! What the engines' adapters are built on. `engines/` has their own tests.

use foretick::arena::{Arena, Input, Name};
use foretick::engine::{Match, Phase};
use foretick::*;

use crate::middlebox::{Blocked, Middlebox};
use crate::sockets::*;
use crate::toy::*;

fn until_phase(played: &mut Match<Toy>, phase: Phase) {
    until(|| {
        played.update(&RIGHT);
        played.phase() == phase
    });
}

#[test]
fn a_match_says_when_it_joins_reconnects_and_ends() {
    let server = serve();
    let router = Middlebox::to(server.address());
    let mut played = Match::<Toy>::join(ConnectSettings::to(router.address));
    assert_eq!((played.phase(), played.player()), (Phase::Joining, None));
    assert!(played.send(&Word::Echo(1)).is_err());
    until_phase(&mut played, Phase::Playing);
    assert!(matches!(played.poll(), Some(Notice::MapChanged)));
    assert!(played.setup().is_some() && played.progress() == 1.0);

    router.block(Blocked::Both, Blocked::Both);
    until_phase(&mut played, Phase::Reconnecting);
    router.block(Blocked::Nothing, Blocked::Nothing);
    until_phase(&mut played, Phase::Playing);

    played.send(&Word::EndMatch).unwrap();
    until_phase(&mut played, Phase::Ended);
    assert_eq!(played.farewell().unwrap().reason(), Reason::MatchOver);
}

#[test]
fn a_server_that_cannot_start_ends_the_match_with_the_cause() {
    let taken = serve();
    let settings = with(ServerSettings::default(), |settings| settings.listen = taken.address());
    let start = || Server::start::<Toy>(&Switches::default(), settings);
    let mut played = Match::<Toy>::host(start, ConnectSettings::default());
    until_phase(&mut played, Phase::Ended);
    let why = played.farewell().unwrap().to_string();
    assert!(why.starts_with("cannot host") && why.contains(&taken.address().to_string()), "{why}");
}

#[test]
fn a_replay_tells_of_each_shared_value_that_a_seek_changes() {
    let mut played = Match::<Arena>::replay("tests/fixtures/arena-2.replay");
    let (mut names, mut seen) = (std::collections::BTreeSet::new(), 0);
    for seconds in [1e9, 0.0, 1e9] {
        played.seek(seconds, 0.0);
        until(|| {
            played.update(&Input::default());
            played.phase() == Phase::Playing
        });
        let notices: Vec<_> = std::iter::from_fn(|| played.poll()).collect();
        let shared = played.shared().unwrap();
        for notice in notices {
            if let Notice::Shared(key) = notice {
                match shared.get::<Name>(key.owner) {
                    Some(_) => names.insert(key.owner),
                    None => names.remove(&key.owner),
                };
            }
        }
        assert_eq!(names, shared.all::<Name>().map(|(owner, _)| owner).collect());
        seen += names.len();
    }
    let (seconds, duration) = played.replay_time().unwrap();
    assert!(seen > 0 && seconds == duration);
}
