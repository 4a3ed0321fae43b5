//! Decodes snapshots, and keeps the recent ones as baselines and to draw from.

use foretick_proto::bits::{BitReader, Malformed};
use foretick_proto::common::Chunk;
use foretick_proto::record::RecordError;
use foretick_proto::snapshot::{
    Ages, Baselines, Codebook, ExactSet, Header, Identity, MAX_SNAPSHOT, Op, Segments, ViewLayout,
    WINDOW,
};
use foretick_shared_sim::replicate::MAX_LANES;
use foretick_shared_sim::{Tick, TickRing};

use super::frame::{Coded, Entry, Frame};

/// The codebooks kept, besides the built-in one. The server uses its latest two.
const CODEBOOKS: usize = 3;
/// The choices of baselines that are remembered.
const RECENT: usize = 32;
/// The forgotten frames whose memory waits for a new one. They are forgotten in bursts.
const SPARE: usize = 4;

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

pub struct Frames {
    pub layout: ViewLayout,
    ring: TickRing<Frame>,
    /// The frame just decoded, until it is kept.
    pub decoded: Frame,
    /// Its part of the common set's stream, in a game that has one.
    pub chunk: Option<Chunk>,
    /// Whether that frame has an entity in full, as a new one is, and whether no new one had to wait.
    pub introduces: bool,
    pub is_complete: bool,
    /// The built-in codebook, and then the newest last. One that skips entities keeps only their editions.
    codebooks: Vec<(u8, Option<Codebook>)>,
    /// Baselines that have been worked out.
    recent: Vec<Baselines>,
    /// The oldest tick whose frame [`Frames::forget_before`] has yet to look at.
    unswept: i64,
    spare: Vec<Frame>,
}

impl Frames {
    pub fn new(layout: ViewLayout, has_chunks: bool, skips_entities: bool) -> Self {
        Self {
            chunk: (has_chunks && !skips_entities).then(Chunk::default),
            codebooks: vec![(0, (!skips_entities).then(|| Codebook::built_in(&layout)))],
            layout,
            ring: TickRing::new(WINDOW as usize),
            decoded: Frame::default(),
            introduces: false,
            is_complete: true,
            recent: vec![Baselines::new(Ages::default()); RECENT],
            unswept: i64::MIN,
            spare: Vec::new(),
        }
    }

    #[inline]
    pub fn get(&self, at: i64) -> Option<&Frame> {
        self.ring.get(Tick(at as u32))
    }

    /// The newest codebook's edition.
    pub fn edition(&self) -> u8 {
        self.codebooks.last().map_or(0, |(edition, _)| *edition)
    }

    pub fn add_codebook(&mut self, edition: u8, packed: &[u8]) -> Result<(), RecordError> {
        let unpacked = self.codebooks[0].1.as_ref().map(|_| Codebook::unpack(packed, &self.layout));
        let codebook = unpacked.transpose()?;
        if self.codebooks.len() > CODEBOOKS {
            self.codebooks.remove(1);
        }
        self.codebooks.push((edition, codebook));
        Ok(())
    }

    /// Decodes the rest of a snapshot. Nothing else changes until [`Frames::keep`].
    pub fn decode(&mut self, header: &Header, bits: &mut BitReader<'_>) -> Result<(), Skipped> {
        let Self { layout, ring, decoded, codebooks, recent, introduces, .. } = self;
        let (_, codebook) = codebooks
            .iter()
            .rfind(|(edition, _)| *edition == header.edition)
            .ok_or(Skipped::Stale)?;
        let before =
            |age: u32| ring.get(header.tick - age.min(WINDOW) as i32).ok_or(Skipped::Stale);
        match header.baseline {
            0 => decoded.set.read(bits, &layout.schema, &ExactSet::default())?,
            age => decoded.set.read(bits, &layout.schema, &before(age)?.set)?,
        }
        let Some(codebook) = codebook else { return Ok(()) };
        self.chunk.iter_mut().try_for_each(|chunk| chunk.read(bits))?;
        if decoded.count() == 0
            && let Some(mut spare) = self.spare.pop()
        {
            decoded.take_memory(&mut spare);
        }
        decoded.clear_for(ring.get(header.tick - 1));
        (decoded.reach, *introduces) = (0, false);
        // For each choice of baselines, how far its three frames have been read.
        let mut hints = [[0; 3]; RECENT];
        Segments::read(bits, |bits, slots, op| {
            // Saying that a run of slots is gone takes no bits each, so the datagram does not bound it.
            if decoded.count() + slots.len() > 8 * MAX_SNAPSHOT {
                return Err(Malformed("it has too many entities").into());
            }
            match op {
                Op::Gone => {
                    slots.for_each(|slot| decoded.push(slot, Entry::default(), &[], |_| false))
                }
                Op::Full => {
                    *introduces = true;
                    for slot in slots {
                        let entry = Entry::of(Identity::read(bits, layout.schema.kinds.len())?);
                        let zeros = &[0; MAX_LANES][..layout.width(entry.kind)];
                        decoded.push(slot, entry, zeros, |lanes| {
                            layout.read_full(bits, entry.kind, lanes)
                        });
                    }
                }
                Op::Delta(ages) => {
                    let coded = if ages.0[2] > 0 { Coded::Fully } else { Coded::Afresh };
                    decoded.reach = ages.0.into_iter().fold(decoded.reach, u8::max);
                    let place = ages.place() % RECENT;
                    if recent[place].ages != ages {
                        (recent[place], hints[place]) = (Baselines::new(ages), [0; 3]);
                    }
                    let (coding, [first, second, third]) =
                        ((codebook, &recent[place]), &mut hints[place]);
                    let [a, b, c] = coding.1.lookups();
                    let (a, b, c) = (before(a as u32)?, before(b as u32)?, before(c as u32)?);
                    for slot in slots {
                        let (
                            Some((entry @ Entry { coded: Coded::Afresh | Coded::Fully, .. }, a)),
                            Some(b),
                            Some(c),
                        ) = (a.find(slot, first), b.lanes(slot, second), c.lanes(slot, third))
                        else {
                            return Err(Skipped::Stale);
                        };
                        decoded.push(
                            slot,
                            entry.coded(coded),
                            &a[..layout.width(entry.kind)],
                            |lanes| layout.read_delta(bits, coding, entry.kind, [b, c], lanes),
                        );
                    }
                }
            }
            Ok::<_, Skipped>(())
        })?;
        self.is_complete = !bits.flag();
        Ok(bits.finish()?)
    }

    /// Keeps the decoded frame as that of tick `at`.
    pub fn keep(&mut self, at: i64) {
        self.ring.swap(Tick(at as u32), &mut self.decoded);
    }

    /// Drops the entities of frames that the frame of tick `at` has made useless, given that no
    /// moment before `at` is drawn again. That is most of the window, and most of a client's memory.
    pub fn forget_before(&mut self, at: i64) {
        let Some(reach) = self.get(at).map(|frame| frame.reach).filter(|&reach| reach > 0) else {
            return;
        };
        let end = at - i64::from(reach);
        for old in self.unswept.max(end - i64::from(WINDOW))..end {
            if self.get(at).zip(self.get(old)).is_some_and(|(new, old)| new.outdates(old))
                && let Some(old) = self.ring.get_mut(Tick(old as u32))
            {
                let mut spare = Frame::default();
                spare.take_memory(old);
                if self.spare.len() < SPARE {
                    self.spare.push(spare);
                }
            }
        }
        self.unswept = self.unswept.max(end);
    }
}
