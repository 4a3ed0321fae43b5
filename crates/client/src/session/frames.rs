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
        if self.entries.get(*hint).is_none_or(|entry| entry.slot != slot) {
            *hint = self.entries.binary_search_by_key(&slot, |entry| entry.slot).ok()?;
        }
        *hint += 1;
        Some(&self.entries[*hint - 1])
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
}

impl Frames {
    pub fn new(layout: ViewLayout) -> Self {
        Self {
            books: vec![(0, Codebook::built_in(&layout))],
            layout,
            ring: TickRing::new(WINDOW as usize),
            decoded: Frame::default(),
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
        let Self { layout, ring, decoded: Frame { set, entries, lanes }, books } = self;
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
        let (mut baselines, mut frames, mut hints) =
            (Baselines::new(Ages::default()), [None; 3], [0; 3]);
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
                    if baselines.ages != ages {
                        baselines = Baselines::new(ages);
                        frames = baselines.lookups().map(|age| before(age as u32).ok());
                    }
                    let mut sample = |n: usize| {
                        frames[n]
                            .and_then(|frame: &Frame| frame.sample(0, slot, &mut hints[n]))
                            .ok_or(Skipped::Stale)
                    };
                    let (a, b, c) = (sample(0)?, sample(1)?, sample(2)?);
                    lanes.resize(start + layout.width(a.identity.kind), 0);
                    let past = [a.lanes, b.lanes, c.lanes];
                    (
                        Some(a.identity),
                        layout.read_delta(
                            bits,
                            (book, &baselines),
                            a.identity.kind,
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
