//! One room's requests that wait for the server's program.

use std::sync::Arc;
use std::time::Duration;

use foretick_shared_sim::Game;
use foretick_shared_sim::game::{Asked, Command};

use super::backend::{Backend, Call};
use super::maps::Map;
use crate::Room;

/// The most bytes of answers that one tick takes. The others wait for the next.
const MOST_TAKEN: usize = 4 << 20;

pub struct Requests<G> {
    /// In the order that they were made.
    answers: Vec<(u64, Call<Vec<u8>>)>,
    map: Option<(u64, Call<Arc<Map<G>>>)>,
}

impl<G: Game> Requests<G> {
    pub fn new() -> Self {
        Self { answers: Vec::new(), map: None }
    }

    /// Starts those that the latest tick has made. A room that has closed needs no other map.
    pub fn start(
        &mut self,
        room: &mut Room<G>,
        backend: &Backend<G>,
        is_open: bool,
        now: Duration,
    ) {
        for (id, asked) in std::mem::take(&mut room.output().asked) {
            match asked {
                Asked::Request(request, name) => {
                    self.answers.push((id, backend.answer(request, name, now)))
                }
                Asked::Map(name) if is_open => self.map = Some((id, backend.load_map(name, now))),
                Asked::Map(_) => {}
            }
        }
    }

    /// Hands the room the answers that have come. Returns the map that it is to move to, if one has.
    pub fn finish(&mut self, room: &mut Room<G>, now: Duration) -> Option<Arc<Map<G>>> {
        let mut taken = 0;
        self.answers.retain(|(id, call)| {
            let Some(reply) = call.poll(now).filter(|_| taken < MOST_TAKEN) else { return true };
            taken += reply.as_ref().map_or(0, Vec::len);
            room.command(Command::Answer(*id, reply.clone()));
            false
        });
        let (id, call) = self.map.take_if(|(_, call)| call.poll(now).is_some())?;
        let outcome = call.poll(now)?.clone();
        room.command(Command::Answer(
            id,
            outcome.as_ref().map(|_| Vec::new()).map_err(Clone::clone),
        ));
        outcome.ok()
    }
}
