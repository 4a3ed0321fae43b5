//! What each client is sent of the common set, in a game that predicts everyone.

use std::cell::OnceCell;
use std::ops::Range;

use foretick_proto::bits::BitWriter;
use foretick_proto::common::{Chunk, Codec, MAX_BACKLOG, Relayed, Sender};
use foretick_proto::control::Pace;
use foretick_proto::input_log::{InputLanes, PackedInput};
use foretick_shared_sim::game::Simulation;
use foretick_shared_sim::{Game, PlayerId, Tick};

/// A client that lacks records older than this gets the whole set in their place, if that is smaller. In milliseconds.
const BEHIND_MS: u32 = 2000;
/// The least time between two whole sets that a client asks for, in milliseconds.
const ASKED_MS: u32 = 250;
/// The share of bytes that may be lost in every snapshot that first carries them.
const STALLS: f64 = 0.001;

fn public<G: Game>(input: PackedInput) -> InputLanes {
    PackedInput::pack(&G::public_input(input.unpack())).lanes
}

/// The latest tick's records, which all clients share.
pub struct Records {
    codec: Codec,
    tick: BitWriter,
    state: OnceCell<BitWriter>,
    /// For each of the codec's players, how many ticks ahead its inputs have been passed on.
    passed_on: Vec<usize>,
}

impl Records {
    pub fn new<G: Game>() -> Self {
        Self {
            codec: Codec::new::<G>(),
            tick: BitWriter::default(),
            state: OnceCell::new(),
            passed_on: Vec::new(),
        }
    }

    /// Notes the tick that has just run. `ahead` gives a player's input for a later one, if that is settled.
    pub fn write<G: Game>(
        &mut self,
        simulation: &Simulation<G>,
        ahead: impl Fn(PlayerId, Tick) -> Option<PackedInput>,
    ) {
        let (common, world) = (simulation.common(), simulation.world());
        let used: Vec<(PlayerId, InputLanes)> = common
            .inputs
            .iter()
            .map(|(player, input)| (*player, PackedInput::pack(input).lanes))
            .collect();
        let public = |player, tick| ahead(player, tick).map(public::<G>);
        let sets = [&common.stepped, &common.set];
        self.codec.write_tick(
            &mut self.tick,
            (world.tick(), world.input_delay()),
            &used,
            public,
            sets,
        );
        self.state.take();
        self.passed_on = self.codec.players.iter().map(|known| known.inputs.len() - 1).collect();
    }

    /// Takes the inputs for ticks after `tick` that have been settled since the last were passed on.
    pub fn take_new<G: Game>(
        &mut self,
        tick: Tick,
        ahead: impl Fn(PlayerId, Tick) -> Option<PackedInput>,
    ) -> Vec<Relayed> {
        let mut new = Vec::new();
        for (known, passed_on) in self.codec.players.iter().zip(&mut self.passed_on) {
            while let made_for = tick + (*passed_on as i32 + 1)
                && let Some(input) = ahead(known.player, made_for)
            {
                new.push((known.player, made_for, public::<G>(input)));
                *passed_on += 1;
            }
        }
        new
    }

    fn state<G: Game>(&self, simulation: &Simulation<G>) -> &[u8] {
        let write = || {
            let mut out = BitWriter::default();
            self.codec.write_state(&mut out, simulation.world().tick(), &simulation.common().set);
            out
        };
        self.state.get_or_init(write).bytes()
    }
}

/// One client's stream of records.
#[derive(Default)]
pub struct Feed {
    pub sender: Sender,
    /// Whether its latest packet asked for the whole set.
    pub wants_state: bool,
    /// The places and the tick of the latest whole set, or `None` while the stream is to begin anew.
    state: Option<(Range<u64>, Tick)>,
    /// Where the stream ended when it was last checked for being behind, and the ticks since.
    checked: (u64, i32),
}

impl Feed {
    /// Adds the latest tick. A client that lacks the map gets nothing, and starts again once it has that.
    pub fn follow<G: Game>(
        &mut self,
        records: &Records,
        simulation: &Simulation<G>,
        pace: Pace,
        is_loading: bool,
    ) {
        if is_loading {
            self.state = None;
            return;
        }
        let (tick, backlog) = (simulation.world().tick(), self.sender.backlog());
        self.checked.1 += 1;
        let is_old = self.checked.1 >= pace.ticks(BEHIND_MS)
            && backlog.start < std::mem::replace(&mut self.checked, (backlog.end, 0)).0;
        let is_behind = |state: &Range<u64>| {
            let since = backlog.end - backlog.start.max(state.end);
            (is_old && since > state.end - state.start)
                || backlog.end - backlog.start > MAX_BACKLOG as u64
        };
        match &self.state {
            Some((state, sent)) if !is_behind(state) => {
                self.sender.push(records.tick.bytes());
                if !self.wants_state
                    || backlog.start < state.end
                    || tick - *sent < pace.ticks(ASKED_MS)
                {
                    return;
                }
            }
            _ => self.sender.restart(),
        }
        let start = self.sender.backlog().end;
        self.sender.push(records.state(simulation));
        self.state = Some((start..self.sender.backlog().end, tick));
    }

    /// Writes a snapshot's chunk, in `room` bytes, for a link that loses this share of them. Returns its places, and
    /// whether more would have been sent.
    pub fn write(&mut self, out: &mut BitWriter, room: usize, loss: f64) -> (Range<u64>, bool) {
        let copies = std::iter::successors(Some(loss), |lost| Some(lost * loss))
            .take(7)
            .take_while(|&lost| lost > STALLS);
        let room = room.saturating_sub(Chunk::OVERHEAD);
        let chunk = self.sender.write(out, room, (copies.count() + 1).max(3));
        let is_full = chunk.end - chunk.start == room as u64;
        (chunk, is_full)
    }
}
