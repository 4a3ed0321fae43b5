//! A seat outlasts a connection.

use foretick::*;
use foretick_proto::control::{Hello, Resume, Ticket, ToClient};
use foretick_transport::runtime;

use crate::middlebox::{Blocked, Middlebox};
use crate::sockets::*;
use crate::toy::*;

fn join_through(server: &Server) -> (Client<Toy>, Middlebox) {
    let router = Middlebox::to(server.address());
    let mut client = connect(server, |to| to.address = router.address.to_string()).unwrap();
    play(&mut client, RIGHT, |client| client.stats().metres > 0.5);
    (client, router)
}

#[test]
fn a_client_resumes_from_a_new_address_by_itself_and_each_event_arrives_once() {
    let server = serve();
    let (mut client, router) = join_through(&server);
    let (player, mut sent, mut heard) = (client.player(), 0, Vec::new());
    for blocked in [Blocked::Both, Blocked::Upstream] {
        let (before, mut noticed, mut frames) = (client.stats().resumes, false, 0);
        play(&mut client, RIGHT, |client| {
            frames += 1;
            if frames == 100 {
                router.block(blocked, Blocked::Nothing);
            }
            // Few enough that they are not a flood when they all arrive together.
            let is_sent = sent < heard.len() as u32 + 300 && client.send(&Word::Echo(sent)).is_ok();
            sent += u32::from(is_sent);
            heard.extend(words(notices(client)));
            noticed |= client.is_reconnecting();
            frames > 100 && client.stats().resumes > before
        });
        assert!(noticed);
    }
    let metres = client.stats().metres;
    play(&mut client, RIGHT, |client| {
        heard.extend(words(notices(client)));
        heard.len() >= sent as usize
            && client.stats().metres > metres + 20.0
            && !client.is_reconnecting()
    });
    assert_eq!(heard, (0..sent).map(Word::Echo).collect::<Vec<_>>());
    assert_eq!((client.player(), client.stats().desyncs), (player, 0));
    assert_eq!(server.stats().players_peak, 1);
}

#[test]
fn a_first_dial_that_gets_no_answer_is_followed_by_another() {
    let server = serve();
    let router = Middlebox::to(server.address());
    router.block(Blocked::Both, Blocked::Both);
    let connecting = Client::<Toy>::connect(ConnectSettings::to(router.address));
    until(|| router.flows() > 1);
    router.block(Blocked::Both, Blocked::Nothing);
    assert!(connecting.wait().is_ok());
}

#[test]
fn a_seat_is_kept_for_the_grace_period_and_then_both_ends_give_up() {
    let server = serve_with(Switches::default(), |settings| settings.grace = seconds(5.0));
    let (mut client, router) = join_through(&server);
    router.block(Blocked::Both, Blocked::Both);
    let (ticks, end) = (server.stats().totals.ticks, farewell(&mut client));
    assert!(end.reason() == Reason::Unreachable && end.to_string().contains("within 5 s"), "{end}");
    until(|| server.stats().rooms == 0);
    assert!(server.stats().totals.ticks > ticks + 60);
    assert_eq!(metric(&server, r#"departures_total{reason="seat_lost"}"#), 1.0);
}

#[test]
fn a_client_that_comes_back_hears_why_its_match_ended_meanwhile() {
    let server = serve();
    let ((mut away, router), mut other) = (join_through(&server), join(&server, Link::PERFECT));
    router.block(Blocked::Both, Blocked::Both);
    other.send(&Word::EndMatch).unwrap();
    until(|| server.stats().rooms == 0);
    router.block(Blocked::Both, Blocked::Nothing);
    assert_eq!(farewell(&mut away).reason(), Reason::MatchOver);
}

#[test]
fn a_client_is_told_when_another_server_has_taken_the_address() {
    let first = serve();
    let (address, (mut client, router)) = (first.address(), join_through(&first));
    router.block(Blocked::Both, Blocked::Both);
    drop(first);
    let mut second = None;
    until(|| {
        let settings = with(ServerSettings::default(), |settings| settings.listen = address);
        second = Server::start::<Toy>(&Switches::default(), settings).ok();
        second.is_some()
    });
    router.block(Blocked::Both, Blocked::Nothing);
    assert_eq!(farewell(&mut client).reason(), Reason::Certificate);
}

#[test]
fn one_who_leaves_frees_the_seat_and_an_empty_room_closes() {
    let server = serve_with(Switches::default(), |settings| settings.grace = seconds(120.0));
    drop(join(&server, net("wifi")));
    until(|| server.stats().rooms == 0);
    assert_eq!(metric(&server, r#"departures_total{reason="left"}"#), 1.0);
}

#[test]
fn only_its_ticket_takes_a_seat_and_an_old_claim_cannot_take_it_back() {
    let server = serve();
    runtime().unwrap().block_on(async {
        let mut owner = dial(server.address(), &hello().frame()).await.unwrap();
        let claim = async |ticket, attempt, heard| {
            let hello = Hello { resume: Some(Resume { ticket, attempt, heard }), ..hello() };
            let (connection, writer, mut reader) = say(server.address(), &hello.frame()).await;
            (
                hear(&mut reader).await.map_err(|farewell| farewell.reason()),
                connection,
                writer,
                reader,
            )
        };
        let guess = Ticket(with(owner.ticket.0, |bytes| bytes[15] ^= 1));
        assert_eq!(claim(guess, 1, 1).await.0, Err(Reason::SeatLost));
        assert_eq!(claim(owner.ticket, 1, 99).await.0, Err(Reason::Malformed));
        let namesake = dial(server.address(), &hello().frame()).await.unwrap();
        assert_ne!(namesake.welcome.player, owner.welcome.player);

        owner.writer.write_all(&event(&Word::Echo(7))).await.unwrap();
        while !matches!(hear(&mut owner.reader).await.unwrap(), ToClient::Events(..)) {}
        // The old connection is alive and well, and the new one has missed the echo.
        let (answer, _connection, _writer, mut reader) = claim(owner.ticket, 2, 1).await;
        assert_eq!(answer, Ok(ToClient::Resumed(1)));
        while !matches!(hear(&mut reader).await.unwrap(), ToClient::Events(..)) {}
        assert_eq!(last_words(&mut owner.reader).await.reason(), Reason::Unreachable);
        assert_eq!(claim(owner.ticket, 2, 1).await.0, Err(Reason::Unreachable));
    });
    assert_eq!(metric(&server, "resumes_total"), 1.0);
}

#[test]
fn a_token_gives_a_restarted_client_its_own_seat_and_no_other() {
    let server = serve_with_tokens();
    let enter = |player, name: &str| {
        connect::<Toy>(&server, |to| (to.token, to.name) = (token(player, false), name.into()))
            .unwrap()
    };
    let mut first = enter("ada", "x");
    play(&mut first, RIGHT, |client| client.stats().metres > 2.0);
    assert_ne!(enter("bob", "ada").player(), first.player());

    server.drain();
    let (mut second, mut heard) = (enter("ada", "y"), Vec::new());
    assert_eq!(farewell(&mut first).reason(), Reason::Replaced);
    play(&mut second, RIGHT, |client| {
        heard.extend(words(notices(client)));
        client.stats().metres > 1.0 && !heard.is_empty()
    });
    assert_eq!((second.player(), heard), (first.player(), vec![Word::Again]));
    assert!(find(second.confirmed().1, second.player()).unwrap().at.x > 2.9);
    assert_eq!(second.stats().desyncs, 0);
}
