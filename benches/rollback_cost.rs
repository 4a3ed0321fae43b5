//! What a frame costs a client of `examples/ball`, three against three on `mobile`, beside the steps that it runs.
//!
//!     cargo bench --bench rollback_cost

#[allow(dead_code, reason = "the example has other uses for it")]
#[path = "../examples/ball/game.rs"]
mod game;

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use foretick::{ClientSettings, Game, Link, Rng, RoomSettings, Session};
use foretick_link::{DelayQueue, Path};
use foretick_proto::control::{self, ToClient};
use foretick_server::{Output, Pass, Room};
use foretick_shared_sim::game::{BotEvents, Inputs, Set, Stepper};

use self::game::{Ball, Controls};

const FRAMES: u32 = 60 * 120;
/// The frames in which the buffers settle.
const SETTLE: u32 = 600;

struct Player {
    session: Session<Ball>,
    /// Up, and down.
    ways: [(Path, DelayQueue); 2],
}

impl Player {
    /// Runs a whole frame at `now`, and returns the steps that it ran.
    fn frame(&mut self, now: Duration, input: &Controls) -> anyhow::Result<u64> {
        let ([(up, sent), (_, coming)], session) = (&mut self.ways, &mut self.session);
        let (tick, replayed) = (session.predicted().0, session.stats().replayed_ticks);
        while let Some((at, datagram)) = coming.pop(now) {
            session.receive_datagram(datagram, at)?;
        }
        if let Some(datagram) = session.update(now, input) {
            sent.push(up.send(now, datagram.len()), datagram);
        }
        session.begin_frame(now);
        black_box(session.scene());
        while black_box(session.poll()).is_some() {}
        Ok((session.predicted().0 - tick).max(0) as u64 + session.stats().replayed_ticks - replayed)
    }
}

fn main() -> anyhow::Result<()> {
    let (game, mut rng) = (Arc::new(Ball::new(()).map_err(anyhow::Error::msg)?), Rng::new(1));
    let (mut room, link) = (
        Room::new(game.clone(), RoomSettings::default(), Duration::ZERO)?,
        Link::named("mobile").context("no such link")?,
    );
    let mut players = Vec::new();
    for _ in 0..6 {
        room.join(&Pass::new("bot"), Duration::ZERO, &mut |output| {
            if let Output::Message(_, message) = output
                && let Ok(ToClient::Welcome(welcome)) = control::parse(message.body())
            {
                let session =
                    Session::new(game.clone(), welcome, ClientSettings::default(), Duration::ZERO);
                players.push(Player {
                    session,
                    ways: [(); 2].map(|()| (Path::new(link, rng.fork()), DelayQueue::new(1024))),
                });
            }
        })?;
    }

    let (mut frames, mut bare, mut steps, mut stepper) =
        (Vec::new(), Duration::ZERO, 0, Stepper::new(60));
    for frame in 0..FRAMES {
        let now = room.next_due();
        let think = |Player { session, .. }: &mut Player| {
            (session.player(), session.think(&mut (), &mut rng, &mut BotEvents::default()))
        };
        let inputs: Vec<_> = players.iter_mut().map(think).collect();
        for (player, (id, input)) in players.iter_mut().zip(&inputs) {
            let began = Instant::now();
            let count = player.frame(now, input)?;
            if frame >= SETTLE {
                frames.push(began.elapsed());
                // As many steps again, from the set that the frame ended with, and nothing else.
                let (tick, entities) = player.session.predicted();
                let (mut set, began) =
                    (Set { entities: entities.to_vec(), ..Set::default() }, Instant::now());
                (0..count).for_each(|_| {
                    stepper.run(
                        &*game,
                        tick,
                        &Inputs::Everyone(&inputs),
                        black_box(&mut set),
                        &mut (),
                    )
                });
                (bare, steps) = (bare + began.elapsed(), steps + count);
            }
            while let Some((at, datagram)) = player.ways[0].1.pop(now) {
                room.receive_datagram(*id, datagram, at)?;
            }
        }
        room.tick(now, &mut |_| {}, &mut |output| {
            if let Output::Datagram(player, datagram) = output {
                let (down, coming) = &mut players[player.0 as usize - 1].ways[1];
                coming.push(down.send(now, datagram.len()), datagram);
            }
        });
    }

    frames.sort();
    let (total, count) = (frames.iter().sum::<Duration>(), frames.len());
    println!(
        "{:.1} steps a frame, of {:.1?} each",
        steps as f64 / count as f64,
        bare.div_f64(steps as f64)
    );
    println!("a frame takes {:.2} times its bare steps", total.div_duration_f64(bare));
    println!(
        "{:.0?} at the median, and {:.0?} at the 99th percentile",
        frames[count / 2],
        frames[count * 99 / 100]
    );
    Ok(())
}
