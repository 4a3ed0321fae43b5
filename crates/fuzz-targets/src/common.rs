//! A client of a game that predicts everyone, whose server damages some of its datagrams.

use std::sync::Arc;
use std::time::Duration;

use foretick_client::{ClientSettings, Session};
use foretick_proto::control::{self, ToClient};
use foretick_server::{Output, Pass, Room, RoomSettings};
use foretick_shared_sim::glam::Vec2;
use foretick_shared_sim::{Entity, Game, PlayerId, Replicate, Step, World};

use crate::script::Script;

/// The most ticks in one run, which is enough for every history to come round.
const MOST_TICKS: usize = 600;

#[derive(Clone, Debug, Default, PartialEq, Replicate)]
struct Pad {
    walk: i8,
    #[net(press)]
    drop: bool,
}

#[derive(Clone, Debug, PartialEq, Replicate)]
enum Piece {
    Walker {
        #[net(position, precision = 0.01)]
        at: Vec2,
    },
    Crumb {
        ticks: u8,
    },
}

struct Crumbs;

impl Game for Crumbs {
    const NAME: &str = "crumbs";
    const PREDICT_EVERYONE: bool = true;
    type Setup = ();
    type Input = Pad;
    type State = Piece;
    type Event = ();
    type Effect = ();
    type Secrets = ();
    type Brain = ();

    fn new((): ()) -> Result<Self, String> {
        Ok(Self)
    }

    fn step(&self, set: &mut [Entity<Piece>], step: &mut Step<Self>) {
        for entity in set {
            let (id, pad) = (entity.id(), step.input(entity).cloned().unwrap_or_default());
            match &mut entity.state {
                Piece::Walker { at } => at.x += f32::from(pad.walk) * step.dt,
                Piece::Crumb { ticks: 0 } => step.remove(id),
                Piece::Crumb { ticks } => *ticks -= 1,
            }
            if pad.drop {
                step.spawn(id, Piece::Crumb { ticks: 20 });
                step.effect(id, ());
            }
        }
    }

    fn join(&self, world: &mut World<Self>, player: PlayerId) {
        world.spawn_for(player, Piece::Walker { at: Vec2::ZERO });
    }

    fn rules(&self, world: &mut World<Self>) {
        if world.tick().0.is_multiple_of(7) {
            world.spawn(Piece::Crumb { ticks: 9 });
        }
    }
}

/// Plays a tick for each byte, which says what the players do and what becomes of the first one's datagrams. Returns
/// whether that client ends up playing.
pub fn run(bytes: &[u8]) -> bool {
    let (mut script, game, mut sessions) = (Script(bytes), Arc::new(Crumbs), Vec::new());
    let mut room = Room::new(game.clone(), RoomSettings::default(), Duration::ZERO)
        .expect("settings in range");
    for _ in 0..2 {
        let joined = room.join(&Pass::new("bot"), Duration::ZERO, &mut |output| {
            if let Output::Message(_, message) = output
                && let Ok(ToClient::Welcome(welcome)) = control::parse(message.body())
            {
                sessions.push(Session::new(
                    game.clone(),
                    welcome,
                    ClientSettings::default(),
                    Duration::ZERO,
                ));
            }
        });
        joined.expect("it has room");
    }
    let mut is_honest = true;
    for _ in 0..MOST_TICKS {
        let (Some(step), now) = (script.step(255), room.next_due()) else { break };
        for session in &mut sessions {
            let player = session.player();
            if let Some(packet) =
                session.update(now, &Pad { walk: step as i8, drop: step & 16 != 0 })
            {
                room.receive_datagram(player, packet, now)
                    .expect("a client's packet decodes, whatever it has been told");
            }
            session.begin_frame(now);
            assert!(
                session
                    .scene()
                    .entities()
                    .iter()
                    .all(|entity| entity.state.position().is_none_or(|at| at.is_finite()))
            );
            while session.poll().is_some() {}
        }
        let mut deliver = |output: Output<'_>| {
            let Output::Datagram(player, datagram) = output else { return };
            let (session, is_first) = (&mut sessions[player.0 as usize - 1], player == PlayerId(1));
            if is_first && step % 8 == 7 {
                is_honest = false;
                _ = session.receive_datagram(&script.damage(datagram), now);
            } else if !is_first || step % 8 < 5 {
                assert!(
                    session.receive_datagram(datagram, now).is_ok() || (is_first && !is_honest),
                    "it refused a real packet"
                );
            }
        };
        room.relay(now, &mut deliver);
        room.tick(now, &mut |_| {}, &mut deliver);
    }
    assert!(sessions[usize::from(!is_honest)..].iter().all(|session| session.stats().desyncs == 0));
    sessions[0].is_playing()
}

/// A match on a perfect link, and one on a lossy link.
pub fn seeds() -> Vec<Vec<u8>> {
    [5, 7].map(|fates| (0..200u8).map(|tick| tick / 8 * 8 + tick % fates).collect()).into()
}
