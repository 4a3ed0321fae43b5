//! Decodes snapshots, and keeps the recent ones as baselines and to draw from.

use foretick_proto::bits::{BitReader, Malformed};
use foretick_proto::snapshot::{
    Ages, Baselines, Codebook, ExactSet, Header, Identity, Op, Sample, Segments, ViewLayout, WINDOW,
};
use foretick_shared_sim::{Tick, TickRing};

/// The codebooks kept, besides the built-in one. The server uses its latest two.
const BOOKS: usize = 3;

/// Why a snapshot was not decoded.
pub enum Skipped {
    /// It came so late that what it builds on is gone. It counts as lost.
    Stale,
    Malformed(Malformed),
}

impl From<Malformed> for Skipped {
    fn from(error: Malformed) -> Self {
        Self::Malformed(error)
    }
}

/// What a snapshot said of one slot.
#[derive(Clone, Copy)]
pub struct Entry {
    /// `None` if it is gone.
    pub identity: Option<Identity>,
    pub resting: bool,
    pub slot: u32,
    /// Where its lanes start.
    start: u32,
}

/// One decoded snapshot. Its entities lie side by side, as the next snapshots will read them.
#[derive(Default)]
pub struct Frame {
    pub set: ExactSet,
    /// In the order of their slots.
    pub entries: Vec<Entry>,
    lanes: Vec<i32>,
}

impl Frame {
    /// The entry of a slot. The search starts at `hint`, and leaves it just after the entry.
    #[inline]
    fn find(&self, slot: u32, hint: &mut usize) -> Option<&Entry> {
        let entry = match self.entries.get(*hint) {
            Some(entry) if entry.slot == slot => entry,
            _ => self.search(slot, hint)?,
        };
        *hint += 1;
        Some(entry)
    }

    #[inline(never)]
    fn search(&self, slot: u32, hint: &mut usize) -> Option<&Entry> {
        let near = self.entries.iter().skip(*hint).take(16).position(|entry| entry.slot == slot);
        let search = || self.entries.binary_search_by_key(&slot, |entry| entry.slot).ok();
        *hint = near.map(|ahead| *hint + ahead).or_else(search)?;
        self.entries.get(*hint)
    }

    /// The sample of a slot, if this frame is of tick `at`. Its lanes run on past its own.
    #[inline]
    pub fn sample(&self, at: i64, slot: u32, hint: &mut usize) -> Option<Sample<'_>> {
        let entry = self.find(slot, hint)?;
        Some(Sample {
            at,
            identity: entry.identity?,
            resting: entry.resting,
            lanes: &self.lanes[entry.start as usize..],
        })
    }
}

pub struct Frames {
    pub layout: ViewLayout,
    ring: TickRing<Frame>,
    /// The frame just decoded, until it is kept.
    pub decoded: Frame,
    /// The built-in codebook, and then the newest last.
    books: Vec<(u8, Codebook)>,
    /// Baselines that have been worked out, each with how far it has read in its three frames.
    recent: Vec<(Baselines, [usize; 3])>,
}

impl Frames {
    pub fn new(layout: ViewLayout) -> Self {
        Self {
            books: vec![(0, Codebook::built_in(&layout))],
            layout,
            ring: TickRing::new(WINDOW as usize),
            decoded: Frame::default(),
            recent: vec![(Baselines::new(Ages::default()), [0; 3]); 32],
        }
    }

    #[inline]
    pub fn get(&self, at: i64) -> Option<&Frame> {
        self.ring.get(Tick(at as u32))
    }

    /// The newest codebook's edition.
    pub fn edition(&self) -> u8 {
        self.books.last().map_or(0, |(edition, _)| *edition)
    }

    pub fn add_book(&mut self, edition: u8, book: Codebook) {
        if self.books.len() > BOOKS {
            self.books.remove(1);
        }
        self.books.push((edition, book));
    }

    /// Decodes the rest of a snapshot. Nothing else changes until [`Frames::keep`].
    pub fn decode(&mut self, header: &Header, bits: &mut BitReader<'_>) -> Result<(), Skipped> {
        let Self { layout, ring, decoded: Frame { set, entries, lanes }, books, recent } = self;
        let (_, book) =
            books.iter().rfind(|(edition, _)| *edition == header.edition).ok_or(Skipped::Stale)?;
        let before =
            |age: u32| ring.get(header.tick - age.min(WINDOW) as i32).ok_or(Skipped::Stale);
        match header.baseline {
            0 => set.read(bits, &layout.schema, &ExactSet::default())?,
            age => set.read(bits, &layout.schema, &before(age)?.set)?,
        }
        entries.clear();
        lanes.clear();
        let (mut current, mut frames) = (0, [None; 3]);
        recent.iter_mut().for_each(|(_, hints)| *hints = [0; 3]);
        Segments::read(bits, |bits, slot, op| {
            let start = lanes.len();
            let (identity, resting) = match op {
                Op::Gone => (None, false),
                Op::Full => {
                    let identity = Identity::read(bits, layout.schema.kinds.len())?;
                    lanes.resize(start + layout.width(identity.kind), 0);
                    (Some(identity), layout.read_full(bits, identity.kind, &mut lanes[start..]))
                }
                Op::Delta(ages) => {
                    if recent[current].0.ages != ages || frames[0].is_none() {
                        current = ages.place() % recent.len();
                        if recent[current].0.ages != ages {
                            recent[current] = (Baselines::new(ages), [0; 3]);
                        }
                        frames = recent[current].0.lookups().map(|age| before(age as u32).ok());
                    }
                    let (baselines, hints) = &mut recent[current];
                    let [Some(a), Some(b), Some(c)]: [Option<&Frame>; 3] = frames else {
                        return Err(Skipped::Stale);
                    };
                    let found = (
                        a.find(slot, &mut hints[0]),
                        b.find(slot, &mut hints[1]),
                        c.find(slot, &mut hints[2]),
                    );
                    let (
                        Some(&Entry { identity: Some(identity), start: first, .. }),
                        Some(second),
                        Some(third),
                    ) = found
                    else {
                        return Err(Skipped::Stale);
                    };
                    let past = [
                        &a.lanes[first as usize..],
                        &b.lanes[second.start as usize..],
                        &c.lanes[third.start as usize..],
                    ];
                    lanes.resize(start + layout.width(identity.kind), 0);
                    (
                        Some(identity),
                        layout.read_delta(
                            bits,
                            (book, baselines),
                            identity.kind,
                            past,
                            &mut lanes[start..],
                        ),
                    )
                }
            };
            entries.push(Entry { identity, resting, slot, start: start as u32 });
            // Saying that a run of slots is gone takes no bits each, so the datagram does not bound it.
            if entries.len() > 8 * foretick_proto::snapshot::MAX_DATAGRAM {
                return Err(Malformed("it has too many entities").into());
            }
            Ok::<_, Skipped>(())
        })?;
        Ok(bits.finish()?)
    }

    /// Keeps the decoded frame as that of tick `at`.
    pub fn keep(&mut self, at: i64) {
        let sizes = (self.decoded.entries.len(), self.decoded.lanes.len());
        self.ring.swap(Tick(at as u32), &mut self.decoded);
        // Grown by doubling, the ring would hold up to twice the memory that it uses.
        let Frame { entries, lanes, .. } = &mut self.decoded;
        entries.clear();
        lanes.clear();
        entries.reserve_exact(sizes.0.next_multiple_of(8));
        lanes.reserve_exact(sizes.1.next_multiple_of(64));
    }
}
