use foretick_arena::{Arena, Event, Mode, Setup};
use foretick_proto::control::{Build, Pace};
use foretick_shared_sim::{PlayerId, Tick};

use super::*;

const SECOND: Duration = Duration::from_secs(1);

/// A connection whose driver does nothing but note what it is asked, and when.
struct Fixture {
    connection: Connection<Arena>,
    now: Duration,
    dials: Vec<(u128, usize)>,
    closed: Vec<u32>,
    written: Vec<u8>,
}

impl Fixture {
    fn new(dials: DialSettings) -> Self {
        let connection = Connection::new(Hello::of::<Arena>("main", "me", false, None), dials);
        let (now, dials, closed, written) = Default::default();
        let mut fixture = Self { connection, now, dials, closed, written };
        fixture.update();
        fixture
    }

    /// With a seat that is kept for 30 s, from dial 0.
    fn seated(dials: DialSettings) -> Self {
        let mut fixture = Self::new(dials);
        fixture.open(0);
        fixture.hear(0, ToClient::Offer { hash: [1; 32], size: 9 });
        let game = Arena::new(Setup::built_in(Mode::Free)).unwrap();
        fixture.connection.loaded([1; 32], Ok(Some(game.into())), fixture.now);
        fixture.hear(0, ToClient::Ticket(Ticket([7; 16]), 30_000));
        let pace = Pace { tick_rate: 60.try_into().unwrap(), interval: 1.try_into().unwrap() };
        let (player, tick) = (PlayerId(1), Tick(0));
        let welcome = Welcome { player, tick, pace, spectator: false, setup: [0; 32] };
        fixture.hear(0, ToClient::Welcome(welcome));
        fixture.run(0.5);
        (fixture.dials, fixture.written) = Default::default();
        fixture
    }

    fn update(&mut self) {
        self.connection.update(self.now);
        while let Some(action) = self.connection.next_action() {
            match action {
                Action::Dial(_, address) => self.dials.push((self.now.as_millis(), address)),
                Action::Close(id, _) => self.closed.push(id.0),
                Action::Write(_, bytes) => self.written.extend(bytes),
                Action::Find(_) | Action::Build(_) => {}
            }
        }
    }

    /// Wakes it whenever it asks, up to this many seconds from the start.
    fn run(&mut self, until: f64) {
        while self.connection.next_due().as_secs_f64() <= until {
            self.now = self.connection.next_due();
            self.update();
        }
    }

    fn open(&mut self, id: u32) {
        self.connection.opened(DialId(id), self.now);
        self.update();
    }

    fn fail(&mut self, id: u32, reason: Reason) {
        self.connection.closed(DialId(id), reason.because("no"), self.now);
        self.update();
    }

    fn hear(&mut self, id: u32, message: ToClient) {
        for piece in control::frame(&message).chunks(7) {
            self.connection.receive_stream(DialId(id), piece, self.now);
        }
        self.update();
    }

    fn reason(&self) -> Option<Reason> {
        self.connection.farewell().map(Farewell::reason)
    }
}

fn addresses(addresses: usize) -> DialSettings {
    DialSettings { addresses, ..DialSettings::default() }
}

#[test]
fn addresses_are_raced_and_the_first_to_answer_wins() {
    let mut client = Fixture::new(addresses(4));
    client.run(0.3);
    client.fail(1, Reason::Unreachable);
    client.run(2.5);
    assert_eq!(client.dials[..6], [(0, 0), (250, 1), (250, 2), (500, 3), (2000, 0), (2250, 2)]);
    client.open(2);
    client.closed.sort();
    assert_eq!(
        (client.connection.current(), client.closed),
        (Some(DialId(2)), vec![0, 1, 3, 4, 5, 6])
    );
}

#[test]
fn quic_has_a_head_start_over_the_websocket_in_every_round() {
    let mut client = Fixture::new(DialSettings { websockets: 2, ..addresses(4) });
    client.run(1.0);
    assert_eq!(client.dials, [(0, 0), (250, 1), (500, 2), (600, 4), (750, 3), (850, 5)]);

    let mut client = Fixture::seated(DialSettings { websockets: 1, ..addresses(1) });
    client.run(2.9);
    client.open(2);
    client.hear(2, ToClient::Resumed(0));
    client.run(5.5);
    let order: Vec<_> = client.dials.iter().map(|dial| dial.1).collect();
    assert_eq!((order, client.connection.dialer.preferred), (vec![0, 1, 0, 1], 1));
}

#[test]
fn a_join_that_falls_silent_over_quic_starts_again_over_the_websocket() {
    let mut client = Fixture::new(DialSettings { websockets: 1, ..addresses(1) });
    client.open(0);
    client.hear(0, ToClient::Offer { hash: [1; 32], size: 9 });
    client.run(5.0);
    client.connection.loaded([1; 32], Ok(None), client.now);
    client.run(7.7);
    assert_eq!(client.dials, [(0, 0), (7000, 1), (7600, 0)]);
    client.open(2);
    client.open(1);
    client.hear(1, ToClient::Offer { hash: [1; 32], size: 9 });
    assert_eq!((client.connection.current(), client.reason()), (Some(DialId(1)), None));
    assert_eq!(client.closed, [2, 0]);
}

#[test]
fn the_websocket_goes_first_once_a_resume_over_quic_has_fallen_silent_too() {
    for (is_answered, lives, first) in [(false, 0, 1), (true, 1, 1), (true, 10, 0)] {
        let mut client = Fixture::seated(DialSettings { websockets: 1, ..addresses(1) });
        client.run(2.3);
        client.open(1);
        if is_answered {
            client.hear(1, ToClient::Resumed(0));
        }
        for second in 3..3 + lives {
            client.run(f64::from(second));
            client.hear(1, ToClient::Heard(0));
        }
        client.run(client.now.as_secs_f64() + 2.3);
        assert_eq!(client.dials.iter().map(|dial| dial.1).collect::<Vec<_>>(), [0, first]);
    }
}

#[test]
fn when_udp_is_silent_the_websockets_failure_is_told_too() {
    let mut client = Fixture::new(DialSettings { websockets: 1, ..addresses(1) });
    client.run(0.7);
    client.fail(1, Reason::Certificate);
    client.run(21.0);
    assert!(client.connection.farewell().unwrap().to_string().ends_with("within 20 s; and no"));
}

#[test]
fn a_join_fails_only_when_every_address_has_and_gives_the_most_telling_reason() {
    let mut client = Fixture::new(addresses(3));
    for (id, reason) in (0..).zip([Reason::Unreachable, Reason::Certificate, Reason::Unreachable]) {
        assert_eq!(client.reason(), None);
        client.fail(id, reason);
    }
    assert_eq!(client.reason(), Some(Reason::Certificate));
}

#[test]
fn a_dial_and_a_join_have_deadlines_and_dials_back_off() {
    let mut client = Fixture::new(DialSettings {
        longest_pause: 8 * SECOND,
        timeout: 4 * SECOND,
        ..addresses(1)
    });
    client.run(19.9);
    assert_eq!(client.dials, [0, 1500, 4500, 10_500, 18_500].map(|at| (at, 0)));
    assert_eq!((&client.closed, client.reason()), (&vec![0, 1, 2, 3], None));
    client.run(20.0);
    assert_eq!(client.reason(), Some(Reason::Unreachable));
}

#[test]
fn a_silent_server_is_dialled_again_until_the_grace_is_over() {
    let mut client = Fixture::seated(addresses(1));
    client.run(30.0);
    assert!(client.dials[0].0 < 2250 && client.dials.len() == 19, "{:?}", client.dials);
    assert!(client.connection.is_reconnecting());
    client.run(30.3);
    assert_eq!(
        (client.reason(), client.connection.is_finished()),
        (Some(Reason::Unreachable), true)
    );
}

#[test]
fn a_server_that_says_it_hears_nothing_is_dialled_again() {
    let mut client = Fixture::seated(addresses(1));
    for quarter in 3..12 {
        client.run(f64::from(quarter) / 4.0);
        assert!(client.dials.is_empty() || client.now > 2 * SECOND);
        client.connection.receive_datagram(DialId(0), &keep_alive::encode(client.now), client.now);
    }
    assert!(client.dials.len() == 1 && client.connection.is_reconnecting());
}

#[test]
fn a_resume_repeats_what_the_server_lacks_and_closes_nothing_until_it_is_answered() {
    let mut client = Fixture::seated(addresses(1));
    client.connection.send(&Event::Follow).unwrap();
    client.run(2.3);
    let event = std::mem::take(&mut client.written);
    client.open(1);
    client.run(4.5);
    client.written.clear();
    client.open(2);
    let hello = Hello::accept(&client.written[4..], &Build::of::<Arena>()).unwrap();
    assert_eq!(hello.resume, Some(Resume { ticket: Ticket([7; 16]), attempt: 2, heard: 1 }));
    assert!(client.closed.is_empty() && client.connection.is_reconnecting());
    client.hear(2, ToClient::Resumed(0));
    assert!(client.written.ends_with(&event) && !event.is_empty());
    assert_eq!((client.connection.is_reconnecting(), client.closed), (false, vec![0, 1]));
}

#[test]
fn an_unanswered_resume_is_waited_for_only_while_the_link_stays_slow() {
    for (dial_takes, current) in [(3.0, 1), (0.0, 3)] {
        let mut client = Fixture::seated(addresses(1));
        client.run(5.0);
        client.open(1);
        client.run(7.0 + dial_takes);
        client.open(3);
        assert_eq!(client.connection.current(), Some(DialId(current)), "{:?}", client.dials);
    }
}

#[test]
fn another_server_at_another_address_does_not_end_the_seat() {
    let mut client = Fixture::seated(addresses(2));
    client.run(2.6);
    client.open(2);
    client.hear(2, ToClient::Closed(Reason::SeatLost.because("no")));
    client.run(4.5);
    assert_eq!(client.dials.iter().map(|dial| dial.1).collect::<Vec<_>>(), [0, 1, 0]);
    client.fail(3, Reason::Certificate);
    assert_eq!(client.reason(), Some(Reason::Certificate));
}

#[test]
fn time_spent_frozen_is_not_the_servers_silence() {
    let mut client = Fixture::seated(addresses(1));
    client.now = 3600 * SECOND;
    client.update();
    assert_eq!((client.reason(), client.dials), (None, vec![]));
}

#[test]
fn leaving_follows_the_last_event_and_waits_for_the_servers_answer() {
    let mut client = Fixture::seated(addresses(1));
    client.connection.send(&Event::Follow).unwrap();
    client.connection.leave();
    client.run(1.0);
    assert!(
        client.written.len() > 10 && client.written.ends_with(&control::frame(&ToServer::Leave))
    );
    assert_eq!((client.reason(), client.connection.is_finished()), (Some(Reason::Left), false));
    client.hear(0, ToClient::Closed(left()));
    assert_eq!((client.connection.is_finished(), client.closed), (true, vec![0]));
}

#[test]
fn a_level_that_does_not_match_its_hash_is_refused() {
    let mut client = Fixture::new(addresses(1));
    client.open(0);
    client.hear(0, ToClient::Offer { hash: [1; 32], size: 3 });
    client.connection.loaded([1; 32], Ok(None), client.now);
    client.hear(0, ToClient::Chunk(vec![1, 2, 3]));
    assert!(client.connection.farewell().unwrap().to_string().contains("does not match its hash"));
}
