//! One watched entity's record: which of its lanes are still, and the error of each other's guess.

use foretick_shared_sim::glam::DVec3;
use foretick_shared_sim::replicate::{Kind, Lane, Schema};

use super::Identity;
use super::codebook::{Choice, Codebook};
use super::codes::{FAMILY, class_of};
use super::motion::{Baselines, CONTEXTS, Motion, SHAPE, ViewLane};
use crate::bits::{BitReader, BitWriter};

/// One lane's surprise is the best hint of the next one's: a turn shows in x, z and yaw alike.
#[inline]
fn surprise(class: usize) -> usize {
    (class / 2).min(SHAPE[3] - 1)
}

/// A lane that has been still. One bit says that all such lanes of an entity still are.
#[inline]
fn calm(lane: ViewLane, past: [i32; 3]) -> bool {
    !lane.smooth | ((past[0] ^ past[1]) | (past[1] ^ past[2]) == 0)
}

/// The lanes that onlookers get of each kind, and the coding of them.
#[derive(Clone, Debug)]
pub struct ViewLayout {
    /// The schema that it came from.
    pub schema: Schema,
    kinds: Vec<Vec<ViewLane>>,
    /// Those of them that blend. Most records change no others.
    smooth: Vec<Vec<ViewLane>>,
    /// For each kind and each axis of its position, the lane and the size of its step.
    axes: Vec<[Option<(usize, f64)>; 3]>,
    pub(super) contexts: usize,
}

impl ViewLayout {
    /// The layout of a schema.
    pub fn new(schema: Schema) -> Self {
        let mut contexts = 0;
        let mut lane = |(index, (_, lane)): (usize, (usize, &Lane))| {
            let view = ViewLane {
                index,
                spare: 32 - u32::from(lane.view_bits()),
                smooth: lane.blends(),
                contexts,
            };
            contexts += if view.smooth { CONTEXTS } else { 0 };
            view
        };
        let kinds: Vec<Vec<_>> = schema
            .kinds
            .iter()
            .map(|kind| kind.public().enumerate().map(&mut lane).collect())
            .collect();
        let smooth = kinds
            .iter()
            .map(|kind| kind.iter().copied().filter(|lane| lane.smooth).collect())
            .collect();
        let axes = |kind: &Kind| {
            [0, 1, 2].map(|axis| {
                let (at, (_, lane)) =
                    kind.public().enumerate().find(|(_, (_, lane))| lane.axis == Some(axis))?;
                Some((at, lane.refine(1) * lane.unit))
            })
        };
        Self { axes: schema.kinds.iter().map(axes).collect(), schema, kinds, smooth, contexts }
    }

    /// The lanes that onlookers get of a kind.
    #[inline]
    pub fn width(&self, kind: u8) -> usize {
        self.kinds[usize::from(kind)].len()
    }

    /// The position in an onlooker's lanes.
    #[inline]
    pub fn position(&self, kind: u8, lanes: &[i32]) -> Option<DVec3> {
        let [x, y, z] = self.axes[usize::from(kind)];
        let metres = |(at, step): (usize, f64)| f64::from(lanes[at]) * step;
        Some(DVec3::new(metres(x?), y.map_or(0.0, metres), z.map_or(0.0, metres)))
    }

    /// The lanes of the widest kind.
    pub fn widest(&self) -> usize {
        self.kinds.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// Each lane of a kind, with its three baselines.
    #[inline]
    fn lanes<'a>(
        &'a self,
        kind: u8,
        [a, b, c]: [&'a [i32]; 3],
    ) -> impl Iterator<Item = (ViewLane, [i32; 3])> {
        self.kinds[usize::from(kind)]
            .iter()
            .zip(a)
            .zip(b)
            .zip(c)
            .map(|(((&lane, &a), &b), &c)| (lane, [a, b, c]))
    }

    /// Writes an entity that the client has no baseline for.
    pub fn write_full(
        &self,
        out: &mut BitWriter,
        identity: Identity,
        resting: bool,
        lanes: &[i32],
    ) {
        identity.write(out);
        out.flag(resting);
        lanes[..self.width(identity.kind)].iter().for_each(|&lane| out.sized(lane));
    }

    /// Reads what follows the identity in a full record, and returns whether it rests.
    pub fn read_full(&self, bits: &mut BitReader<'_>, kind: u8, lanes: &mut [i32]) -> bool {
        let resting = bits.flag();
        lanes[..self.width(kind)].fill_with(|| bits.sized());
        resting
    }

    /// Writes an entity's `lanes` against its `past` ones.
    #[inline]
    pub fn write_delta(
        &self,
        out: &mut BitWriter,
        (book, baselines): (&Codebook, &Baselines),
        kind: u8,
        past: [&[i32]; 3],
        resting: bool,
        lanes: &[i32],
    ) {
        let all = || self.lanes(kind, past).zip(lanes);
        let stirred =
            resting || all().any(|((lane, past), &now)| now != past[0] && calm(lane, past));
        if out.flag(stirred)
            && out.flag(resting)
            && out.flag(all().all(|((_, past), &now)| now == past[0]))
        {
            return;
        }
        let (family, mut before) = (FAMILY.as_slice(), 0);
        for ((lane, past), &now) in all() {
            if !calm(lane, past) {
                let motion = Motion::new(lane, baselines, past);
                let Choice { guess, code } = book.choice(motion.context + before);
                let residual = motion.residual(guess, now);
                family[usize::from(code)].write(out, residual);
                before = surprise(class_of(residual));
            } else if stirred && out.flag(now != past[0]) {
                out.signed(lane.wrap(now.wrapping_sub(past[0])), if lane.smooth { 5 } else { 1 });
            }
        }
    }

    /// Reads what [`ViewLayout::write_delta`] wrote into `lanes`, which hold the latest baseline, and
    /// returns whether the entity rests.
    #[inline(never)]
    pub fn read_delta(
        &self,
        source: &mut BitReader<'_>,
        (book, baselines): (&Codebook, &Baselines),
        kind: u8,
        [earlier, earliest]: [&[i32]; 2],
        lanes: &mut [i32],
    ) -> bool {
        // A copy stays in registers.
        let (mut bits, family, mut before) = (*source, &**FAMILY, 0);
        // A slot that has changed its kind has baselines of another width, and only a liar names them.
        let width = lanes.len().min(earlier.len()).min(earliest.len());
        let (lanes, earlier, earliest) =
            (&mut lanes[..width], &earlier[..width], &earliest[..width]);
        let stirred = bits.flag();
        let resting = stirred && bits.flag();
        let unchanged = resting && bits.flag();
        let visited = match (unchanged, stirred) {
            (true, _) => &[][..],
            (_, true) => &self.kinds[usize::from(kind)],
            _ => &self.smooth[usize::from(kind)],
        };
        for &lane in visited {
            let Some(now) = lanes.get_mut(lane.index) else { break };
            let past = [*now, earlier[lane.index], earliest[lane.index]];
            if !calm(lane, past) {
                let motion = Motion::new(lane, baselines, past);
                let Choice { guess, code } = book.choice(motion.context + before);
                let (residual, class) = family[usize::from(code)].read(&mut bits);
                before = surprise(class);
                *now = lane.wrap(motion.guess(guess).wrapping_add(residual));
            } else if stirred && bits.flag() {
                *now = lane.wrap(now.wrapping_add(bits.signed(if lane.smooth { 5 } else { 1 })));
            }
        }
        *source = bits;
        resting
    }

    /// Visits each lane that would be entropy-coded, with its context, motion and value.
    pub(super) fn each_coded(
        &self,
        (book, baselines): (&Codebook, &Baselines),
        kind: u8,
        past: [&[i32]; 3],
        lanes: &[i32],
        mut visit: impl FnMut(usize, &Motion<'_>, i32),
    ) {
        let mut before = 0;
        for ((lane, past), &now) in
            self.lanes(kind, past).zip(lanes).filter(|((lane, past), _)| !calm(*lane, *past))
        {
            let motion = Motion::new(lane, baselines, past);
            visit(motion.context + before, &motion, now);
            before = surprise(class_of(
                motion.residual(book.choice(motion.context + before).guess, now),
            ));
        }
    }
}
