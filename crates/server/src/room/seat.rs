//! Everything that a room keeps for one client.

use std::time::Duration;

use foretick_proto::bits::BitWriter;
use foretick_proto::control::Pace;
use foretick_proto::reliable::Account;
use foretick_proto::snapshot::{ExactSet, Header, MAX_DATAGRAM};
use foretick_shared_sim::game::{Set, Simulation};
use foretick_shared_sim::{Game, PlayerId, Replicate, Tick};

use super::codebooks::Codebooks;
use super::delivery::{Delivery, Sent};
use super::feed::Feed;
use super::history::{History, Track};
use super::input_buffer::InputBuffer;
use super::interest::{Interest, REFRESH, Viewpoint};
use super::packer::{Packed, Packer, Recipient};
use super::rewind::ViewClaim;
use super::sharing::Subscription;
use super::view::View;
use crate::rate_limit::RateLimit;

/// Datagrams from a client: four a tick, and a burst such as a stall leaves behind.
const DATAGRAMS: (f64, f64) = (4.0, 512.0);
/// Events from a client, each counted as 256 bytes more than it is: bytes a second, and a burst.
const EVENT_BYTES: (f64, f64) = (128.0 * 1024.0, 256.0 * 1024.0);
/// A snapshot is worth sending if it has this many bytes for entities.
const LEAST_USEFUL: usize = 48;

pub struct Seat {
    pub player: PlayerId,
    pub spectator: bool,
    pub input_buffer: InputBuffer,
    pub delivery: Delivery,
    pub feed: Feed,
    pub view: View,
    pub view_claim: ViewClaim,
    pub edition: u8,
    pub datagrams: RateLimit,
    pub events: RateLimit,
    /// The rules' answers to its events, until all their recipients have them.
    pub answers: Account,
    /// Its backlog, as the world was last told.
    pub backlog: usize,
    pub subscription: Subscription,
    /// Whether its client lacks the room's map, and whether it did at the latest tick. It is then
    /// sent no entity, since it could neither predict nor draw one.
    pub is_loading: bool,
    was_loading: bool,
    viewpoint: Viewpoint,
    /// The bytes that the next snapshot is likely to need to be of use, and for all its entities.
    least_bytes: usize,
    whole_bytes: usize,
}

/// What all of a tick's snapshots are made from.
pub struct Source<'a, G: Game> {
    pub simulation: &'a Simulation<G>,
    pub history: &'a History<G::State>,
    pub codebooks: &'a Codebooks,
    pub pace: Pace,
    /// When the tick was due, and when it ran.
    pub due: Duration,
    pub now: Duration,
    /// As in the [`Header`].
    pub late_ms: u8,
}

/// The memory in which snapshots are built.
pub struct SnapshotBuffers {
    pub packer: Packer,
    pub out: BitWriter,
    sent: Sent,
    no_baseline: ExactSet,
}

impl SnapshotBuffers {
    pub fn new() -> Self {
        Self {
            packer: Packer::new(),
            out: BitWriter::default(),
            sent: Sent::default(),
            no_baseline: ExactSet::default(),
        }
    }
}

impl Seat {
    /// The game's rule on what it sees, which never hides what it drives.
    pub fn sight<'a, G: Game>(
        &self,
        simulation: &'a Simulation<G>,
    ) -> impl Fn(&Track<G::State>) -> bool + use<'a, G> {
        let (game, world, player, has_map) =
            (simulation.game(), simulation.world(), self.player, !self.is_loading);
        move |track| {
            has_map
                && (game.can_see(world, player, &track.entity)
                    || track.entity.player() == Some(player))
        }
    }

    pub fn new(player: PlayerId, spectator: bool, pace: Pace, now: Duration) -> Self {
        Self {
            player,
            spectator,
            input_buffer: InputBuffer::new(pace),
            delivery: Delivery::new(pace, now),
            feed: Feed::default(),
            view: View::default(),
            view_claim: ViewClaim::default(),
            edition: 0,
            datagrams: RateLimit::new(
                DATAGRAMS.0 * f64::from(pace.tick_rate.get().max(60)),
                DATAGRAMS.1,
                now,
            ),
            events: RateLimit::new(EVENT_BYTES.0, EVENT_BYTES.1, now),
            answers: Account::default(),
            backlog: 0,
            subscription: Subscription::default(),
            is_loading: false,
            was_loading: false,
            viewpoint: Viewpoint::default(),
            least_bytes: 0,
            whole_bytes: usize::MAX,
        }
    }

    /// Takes in the tick that has just run.
    pub fn follow<G: Game>(
        &mut self,
        simulation: &Simulation<G>,
        history: &History<G::State>,
        interest: &mut Interest,
    ) {
        let Some((set, touched)) = simulation.set_of(self.player) else { return };
        let was_loading = std::mem::replace(&mut self.was_loading, self.is_loading);
        self.input_buffer.end_tick(touched || was_loading || self.is_loading);
        self.delivery.begin_tick();
        let (world, watched) = (simulation.world(), simulation.world().watched_by(self.player));
        self.viewpoint.set_everywhere(self.spectator && watched.is_empty());
        let moved = if watched.is_empty() {
            let own = simulation
                .common()
                .set
                .entities
                .iter()
                .chain(&set.entities)
                .filter(|entity| entity.player() == Some(self.player));
            let placed = own
                .map(|entity| (entity.id(), entity.state.position()))
                .find(|(_, at)| at.is_some());
            self.viewpoint.centre_on(placed.into_iter())
        } else {
            let position = |id| world.get(id).and_then(|entity| entity.state.position());
            self.viewpoint.centre_on(watched.iter().map(|&id| (id, position(id))))
        };
        let thorough = moved || (history.frame + i64::from(self.player.0)) % REFRESH == 0;
        interest.update(&mut self.view.near, history, &self.viewpoint, thorough);
        self.view.note_changes(history);
        if thorough {
            self.view.recheck(history, self.sight(simulation));
        }
    }

    /// Brings into the cache what the snapshot of `tick` will read, and returns nothing of use.
    #[inline]
    pub fn touch(&self, tick: Tick) -> u64 {
        self.view.touch() ^ self.delivery.baseline(tick).map_or(0, |(_, set)| set.touch())
    }

    /// Builds this tick's snapshot in `buffers`, if the link has room for one. Returns how many
    /// entities had to wait for a later one.
    pub fn snapshot<G: Game>(
        &mut self,
        source: &Source<'_, G>,
        buffers: &mut SnapshotBuffers,
    ) -> Option<usize> {
        let Source { simulation, history, codebooks, pace, due, now, late_ms } = *source;
        let SnapshotBuffers { packer, out, sent, no_baseline } = buffers;
        let ((set, _), tick) = (simulation.set_of(self.player)?, simulation.world().tick());
        let limit = self.delivery.budget.offer(
            now,
            self.least_bytes.min(self.whole_bytes),
            self.whole_bytes,
        )?;

        let (baseline, before) = self.delivery.baseline(tick).unwrap_or((0, no_baseline));
        let codebook = codebooks.for_client(self.edition);
        let pause =
            self.delivery.gap().map_or(0, |gap| gap.saturating_sub(pace.interval.get())) as u8;
        let echoes = self.input_buffer.echoes(pace, due);
        Header { tick, edition: codebook.0, baseline, pause, late_ms, echoes }.write(out);
        if G::PREDICT_EVERYONE {
            // It relays no input.
            out.flag(false);
        }
        let empty = Set { entities: Vec::new(), spawned: set.spawned, raised: set.raised };
        sent.set.pack(self.input_buffer.status(tick), if self.is_loading { &empty } else { set });
        sent.set.write(out, &history.layout.schema, before);
        let own_bytes = out.bytes().len();

        let mut is_cut = false;
        if G::PREDICT_EVERYONE {
            // The watched entities keep an eighth.
            let room = limit.min(MAX_DATAGRAM).saturating_sub(own_bytes + 4) * 7 / 8;
            (sent.chunk, is_cut) = self.feed.write(out, room, self.delivery.loss());
        }

        let (sight, common) = (self.sight(simulation), &simulation.common().set);
        let sight = |track: &Track<G::State>| {
            (!G::PREDICT_EVERYONE || common.get(track.entity.id()).is_none()) && sight(track)
        };
        let recipient = Recipient {
            view: &mut self.view,
            acked: self.delivery.acked,
            viewpoint: &self.viewpoint,
            codebook,
            limit,
        };
        let Packed { waiting, next_bytes } = packer.pack(history, recipient, sight, out);
        let bytes = out.bytes().len();
        self.least_bytes = own_bytes + LEAST_USEFUL + next_bytes;
        self.whole_bytes = if waiting == 0 && !is_cut { bytes + bytes / 4 + 8 } else { usize::MAX };
        self.delivery.record(tick, now, bytes, sent);
        Some(waiting)
    }
}
