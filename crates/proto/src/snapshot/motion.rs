//! Guesses a lane from its earlier samples, and classes how it has been moving.

use super::WINDOW;

/// Samples closer than this many ticks give a velocity that is mostly rounding noise.
const SPACING: u32 = 2;
/// The sizes of the parts of a context: age, speed, bend, and how the lane before went.
pub(super) const SHAPE: [usize; 4] = [7, 4, 6, 4];
/// The contexts of one lane.
pub(super) const CONTEXTS: usize = SHAPE[0] * SHAPE[1] * SHAPE[2] * SHAPE[3];
/// What each size adds to a context, as a speed and as a bend. It goes by the size's width in bits.
const CLASSES: [[u8; 2]; 33] = {
    let (mut classes, mut size) = ([[0; 2]; 33], 1usize);
    while size < classes.len() {
        let width = size.ilog2() as usize + 1;
        let bend = if width < SHAPE[2] { width } else { SHAPE[2] - 1 };
        classes[size] = [(width / 2 * SHAPE[2] * SHAPE[3]) as u8, (bend * SHAPE[3]) as u8];
        size += 1;
    }
    classes
};
/// The guesses to choose from. Each is a sum of these, in eighths: the newer and the older velocity
/// carried forward, the bend between them, and the newer and the older step themselves, which
/// average out a shake.
pub(super) const GUESSES: [[i64; 5]; 12] = [
    [8, 0, 0, 0, 0],
    [0, 0, 0, 0, 0],
    [0, 0, 0, -5, -3],
    [3, 0, 0, 0, 0],
    [6, 0, 0, 0, 0],
    [4, 4, 0, 0, 0],
    [6, 2, 0, 0, 0],
    [8, 0, 2, 0, 0],
    [8, 0, 4, 0, 0],
    [8, 0, 6, 0, 0],
    [8, 0, 8, 0, 0],
    [4, 0, 3, 0, 0],
];

/// The ages in ticks of up to three baselines, newest first, then zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ages(pub [u8; 3]);

impl Ages {
    /// Chooses from the samples that a client holds, where bit `n` stands for age `n`.
    ///
    /// As acks come in each choice can only get newer, so a client may forget what is older.
    #[inline]
    pub fn choose(held: u128) -> Option<Self> {
        let mut rest = held & !1;
        let ages = [(); 3].map(|()| {
            let age = rest.trailing_zeros();
            rest &= u128::MAX.checked_shl(age + SPACING).unwrap_or(0);
            (age % WINDOW) as u8
        });
        (ages[0] != 0).then_some(Self(ages))
    }

    /// A place for it in a small cache.
    #[inline]
    pub fn place(self) -> usize {
        let [age, newer, older] = self.gaps();
        (age + 7 * newer + 19 * older) as usize
    }

    #[inline]
    pub(super) fn gaps(self) -> [u32; 3] {
        let [a, b, c] = self.0.map(u32::from);
        [a, b.saturating_sub(a), c.saturating_sub(b)]
    }

    pub(super) fn from_gaps([a, b, c]: [u32; 3]) -> Option<Self> {
        let valid = a > 0 && (b > 0 || c == 0) && a + b + c < WINDOW;
        valid.then_some(Self(
            [a, if b > 0 { a + b } else { 0 }, if c > 0 { a + b + c } else { 0 }]
                .map(|age| age as u8),
        ))
    }
}

/// What a set of ages implies for every lane, in fixed point with 12 fraction bits.
#[derive(Clone, Copy, Debug)]
pub struct Baselines {
    /// The ages.
    pub ages: Ages,
    /// The first context of its class of age, among those of a lane.
    contexts: usize,
    /// One over the newer and the older gap.
    per_tick: [i64; 2],
    /// For each guess, how much of the newer and of the older step it adds to the latest sample.
    weights: [[i64; 2]; GUESSES.len()],
}

impl Baselines {
    /// Works it out.
    pub fn new(ages: Ages) -> Self {
        let [age, newer, older] = ages.gaps().map(i64::from);
        let inverse = |gap: i64| 4096i64.checked_div(gap).unwrap_or(0);
        let per_tick = [inverse(newer), inverse(older)];
        // A velocity is carried forward by the age, and a bend by about its square.
        let bend =
            if older > 0 { (16 * age * (age + newer) / (newer + older)).min(4096) } else { 0 };
        let weights = GUESSES.map(|[new, old, curve, first, second]| {
            let (new, old) = if older > 0 { (new, old) } else { (new + old, 0) };
            let weight = |sixteenths: i64, per_tick: i64, own: i64| {
                (sixteenths * per_tick + (own << 16)) >> 7
            };
            [
                weight(16 * age * new + bend * curve, per_tick[0], first),
                weight(16 * age * old - bend * curve, per_tick[1], second),
            ]
        });
        let age_class = [2, 3, 5, 7, 11, 19].iter().filter(|&&limit| age >= limit).count();
        Self { ages, contexts: age_class * (CONTEXTS / SHAPE[0]), per_tick, weights }
    }

    /// The ages to look up. Where there are fewer than three, the oldest stands in.
    #[inline]
    pub fn lookups(&self) -> [i64; 3] {
        let [a, b, c] = self.ages.0;
        [a.into(), b.max(a).into(), c.max(b).max(a).into()]
    }
}

/// A lane that onlookers get.
#[derive(Clone, Copy, Debug)]
pub(super) struct ViewLane {
    /// Its place among those of its kind.
    pub index: usize,
    /// The high bits that it does not use.
    pub spare: u32,
    pub smooth: bool,
    /// Its first context in a codebook.
    pub contexts: usize,
}

impl ViewLane {
    #[inline]
    pub fn wrap(self, value: i32) -> i32 {
        (value << self.spare) >> self.spare
    }
}

/// How one lane has been moving.
#[derive(Clone, Copy)]
pub(super) struct Motion<'a> {
    lane: ViewLane,
    latest: i32,
    /// The newer and the older step between its baselines.
    steps: [i64; 2],
    baselines: &'a Baselines,
    pub context: usize,
}

impl<'a> Motion<'a> {
    #[inline]
    pub fn new(
        lane: ViewLane,
        baselines: &'a Baselines,
        [latest, earlier, earliest]: [i32; 3],
    ) -> Self {
        let step = |to: i32, from: i32| i64::from(lane.wrap(to.wrapping_sub(from)));
        let steps = [step(latest, earlier), step(earlier, earliest)];
        let newer = steps[0] * baselines.per_tick[0];
        let older = steps[1] * baselines.per_tick[1];
        // Both are classed in half steps a tick, the least that samples two ticks apart can show.
        let class = |value: i64| CLASSES[(value.unsigned_abs() >> 11).min(32) as usize];
        let bend = if baselines.per_tick[1] == 0 { 0 } else { class(newer - older)[1] };
        let context = lane.contexts + baselines.contexts + usize::from(class(newer)[0] + bend);
        Self { lane, latest, steps, baselines, context }
    }

    #[inline]
    pub fn guess(&self, guess: u8) -> i32 {
        let [newer, older] = self.baselines.weights[usize::from(guess)];
        self.latest.wrapping_add(
            ((newer * self.steps[0] + older * self.steps[1] + (1 << 11)) >> 12) as i32,
        )
    }

    #[inline]
    pub fn residual(&self, guess: u8, value: i32) -> i32 {
        self.lane.wrap(value.wrapping_sub(self.guess(guess)))
    }
}
