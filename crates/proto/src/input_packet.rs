//! The datagram that a client sends on every tick.

use foretick_shared_sim::Tick;

use crate::bits::{BitReader, BitWriter, Malformed};
use crate::input_log::{
    Claim, InputLayout, InputLog, MAX_INPUT_LANES, PackedInput, REPEATED, is_toggle,
};
use crate::snapshot::EDITION_BITS;

/// No older input is added past this size, which leaves room for the largest one.
const FULL_BITS: usize = 800 * 8;

/// Up to this many snapshots that are missing from the acks are listed. For more, the whole mask is shorter.
const MOST_LISTED: u32 = 4;

/// The snapshots that a client has decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Acks {
    /// The newest.
    pub newest: Tick,
    /// Bit `n` stands for the tick `n + 1` before it.
    pub earlier: u32,
    /// How long the newest has waited for this packet, in milliseconds. That is no part of the link.
    pub held_ms: u16,
}

impl Acks {
    /// `near` is the tick of the packet's newest input.
    fn write(self, out: &mut BitWriter, near: Option<Tick>) {
        match near {
            Some(near) => out.signed(near - self.newest, 4),
            None => out.put((self.newest.0 as u16).into(), 16),
        }
        out.number(self.held_ms.into(), 4);
        let (count, mut missing) = (self.earlier.count_zeros(), u64::from(!self.earlier));
        out.number(count.min(MOST_LISTED + 1), 0);
        if count > MOST_LISTED {
            return out.put(missing, 32);
        }
        while missing != 0 {
            out.number(missing.trailing_zeros(), 3);
            missing >>= missing.trailing_zeros() + 1;
        }
    }

    fn read(bits: &mut BitReader<'_>, near: Option<Tick>, now: Tick) -> Self {
        let newest = match near {
            Some(near) => near - bits.signed(4),
            None => now.nearest(bits.take(16) as u16),
        };
        let (held_ms, count) = (bits.number(4) as u16, bits.number(0));
        let (mut missing, mut next) = (0, 0);
        if count > MOST_LISTED {
            missing = bits.take(32) as u32;
        } else {
            for _ in 0..count {
                next += bits.number(3).min(32) + 1;
                missing |= 1u32.checked_shl(next - 1).unwrap_or(0);
            }
        }
        Self { newest, earlier: !missing, held_ms }
    }
}

/// For each lane that differs between a packet's inputs, the order of the code for its changes.
struct Orders([Option<u8>; MAX_INPUT_LANES]);

impl Orders {
    fn of<'a>(layout: &InputLayout, inputs: impl Iterator<Item = &'a PackedInput> + Clone) -> Self {
        let (mut widths, mut count) = ([0; MAX_INPUT_LANES], 0);
        for (newer, older) in inputs.clone().zip(inputs.skip(1)) {
            for (at, width) in widths.iter_mut().enumerate().take(layout.lanes.len()) {
                *width += 32 - newer.lanes[at].abs_diff(older.lanes[at]).leading_zeros();
            }
            count += 1;
        }
        Self(widths.map(|width| (width > 0).then(|| (width / count).min(15) as u8)))
    }

    fn write(&self, out: &mut BitWriter, layout: &InputLayout) {
        for (lane, order) in layout.lanes.iter().zip(self.0) {
            if out.flag(order.is_some()) && !is_toggle(lane) {
                out.put(order.unwrap_or(0).into(), 4);
            }
        }
    }

    fn read(bits: &mut BitReader<'_>, layout: &InputLayout) -> Self {
        let mut orders = [None; MAX_INPUT_LANES];
        for (lane, order) in layout.lanes.iter().zip(&mut orders) {
            *order = bits.flag().then(|| if is_toggle(lane) { 0 } else { bits.take(4) as u8 });
        }
        Self(orders)
    }

    /// Each lane that differs, with its order, or `None` for one that is only on or off.
    fn lanes<'a>(&'a self, layout: &'a InputLayout) -> impl Iterator<Item = (usize, Option<u32>)> {
        let lanes = layout.lanes.iter().zip(self.0).enumerate();
        lanes.filter_map(|(at, (lane, order))| {
            Some((at, Some(order?.into()).filter(|_| !is_toggle(lane))))
        })
    }
}

fn write_claim(out: &mut BitWriter, tick: Tick, claim: Option<Claim>) {
    out.flag(claim.is_some());
    let Some(claim) = claim else { return };
    out.signed(tick - claim.tick, 4);
    out.put(claim.fraction.into(), 8);
    for other in [claim.between[0], claim.between[1], claim.newest] {
        out.signed(other - claim.tick, 1);
    }
    out.flag(claim.muzzle.is_some());
    claim.muzzle.into_iter().flatten().for_each(|steps| out.sized(steps));
}

fn read_claim(bits: &mut BitReader<'_>, tick: Tick) -> Option<Claim> {
    bits.flag().then(|| {
        let (tick, fraction) = (tick - bits.signed(4), bits.take(8) as u8);
        let [from, to, newest] = [(); 3].map(|()| tick + bits.signed(1));
        let muzzle = bits.flag().then(|| [(); 3].map(|()| bits.sized()));
        Claim { tick, fraction, between: [from, to], newest, muzzle }
    })
}

/// What an input packet says besides its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputHeader {
    /// Counts the client's packets. The server echoes when each arrives.
    pub beat: u16,
    /// What it has decoded, if anything.
    pub acks: Option<Acks>,
    /// The newest codebook that it has.
    pub edition: u8,
    /// Whether it needs the whole of the common set.
    pub wants_state: bool,
}

impl InputHeader {
    /// Writes the packet, with the inputs of `ticks`, which count down by one.
    pub fn write(
        &self,
        out: &mut BitWriter,
        layout: &InputLayout,
        log: &InputLog,
        ticks: impl Iterator<Item = Tick> + Clone,
    ) {
        out.clear();
        out.put(self.beat.into(), 16);
        out.put(self.edition.into(), EDITION_BITS);
        out.flag(self.wants_state);
        let inputs = ticks.take(REPEATED as usize).map_while(|tick| Some((tick, log.get(tick)?)));
        let newest = inputs.clone().next();
        out.flag(newest.is_some());
        newest.into_iter().for_each(|(tick, _)| out.put((tick.0 as u16).into(), 16));
        out.flag(self.acks.is_some());
        self.acks.into_iter().for_each(|acks| acks.write(out, newest.map(|(tick, _)| tick)));
        let Some((tick, mut newer)) = newest else { return };
        for (lane, &value) in layout.lanes.iter().zip(&newer.lanes) {
            if is_toggle(lane) { _ = out.flag(value != 0) } else { out.sized(value) }
        }
        write_claim(out, tick, newer.claim);

        let orders = Orders::of(layout, inputs.clone().map(|(_, input)| input));
        for (index, (tick, input)) in inputs.skip(1).enumerate() {
            if out.bits() > FULL_BITS {
                break;
            }
            out.flag(true);
            if index == 0 {
                orders.write(out, layout);
            }
            for (at, order) in orders.lanes(layout) {
                match order {
                    Some(order) => out.signed(input.lanes[at].wrapping_sub(newer.lanes[at]), order),
                    None => _ = out.flag(input.lanes[at] != 0),
                }
            }
            write_claim(out, tick, input.claim);
            newer = input;
        }
        out.flag(false);
    }

    /// Reads a packet whose ticks are near `now`. It hands over the inputs newest first, unchecked,
    /// for as long as `wanted` says so.
    ///
    /// # Errors
    /// If the packet does not decode.
    pub fn read(
        bytes: &[u8],
        layout: &InputLayout,
        now: Tick,
        mut wanted: impl FnMut(Tick, &PackedInput) -> bool,
    ) -> Result<Self, Malformed> {
        let mut bits = BitReader::new(bytes);
        let (beat, edition, wants_state) =
            (bits.take(16) as u16, bits.take(EDITION_BITS) as u8, bits.flag());
        let newest = bits.flag().then(|| now.nearest(bits.take(16) as u16));
        let acks = bits.flag().then(|| Acks::read(&mut bits, newest, now));
        let header = Self { beat, acks, edition, wants_state };
        let Some(newest) = newest else { return bits.finish().map(|()| header) };
        let (mut input, mut orders) = (PackedInput::default(), None);
        for (lane, value) in layout.lanes.iter().zip(&mut input.lanes) {
            *value = if is_toggle(lane) { bits.flag().into() } else { bits.sized() };
        }
        for tick in (0..REPEATED).map(|age| newest - age) {
            input.claim = read_claim(&mut bits, tick);
            bits.check()?;
            if !wanted(tick, &input) {
                return Ok(header);
            } else if !bits.flag() {
                return bits.finish().map(|()| header);
            }
            let orders = orders.get_or_insert_with(|| Orders::read(&mut bits, layout));
            for (at, order) in orders.lanes(layout) {
                input.lanes[at] = match order {
                    Some(order) => input.lanes[at].wrapping_add(bits.signed(order)),
                    None => bits.flag().into(),
                };
            }
        }
        Err(Malformed("it has too many inputs"))
    }
}

#[cfg(test)]
mod tests {
    use foretick_shared_sim::Rng;

    use super::*;
    use crate::input_log::tests::{Pad, log};

    #[test]
    fn inputs_and_claims_read_back_across_the_wrap() {
        let ((mut log, layout), mut rng, newest) = (log(), Rng::new(1), Tick(9));
        let ticks = (0..REPEATED).map(|age| newest - age);
        for tick in ticks.clone() {
            let pad = Pad {
                push: rng.between(-1.0, 1.0),
                yaw: rng.between(0.0, 360.0),
                fire: rng.chance(0.2),
            };
            let claim = Claim {
                tick: tick - 11,
                fraction: 200,
                between: [tick - 12, tick - 10],
                newest: tick - 8,
                muzzle: Some([-5, 0, 1 << 28]),
            };
            log.insert(
                tick,
                PackedInput { claim: pad.fire.then_some(claim), ..PackedInput::pack(&pad) },
            );
        }
        let header = InputHeader {
            beat: 65_535,
            acks: Some(Acks { newest: newest - 20, earlier: 0xF0F0, held_ms: 300 }),
            edition: 3,
            wants_state: true,
        };
        let (mut out, mut got) = (BitWriter::default(), Vec::new());
        header.write(&mut out, &layout, &log, ticks.clone());
        let keep = |tick, input: &PackedInput| {
            got.push((tick, *input));
            true
        };
        assert_eq!(InputHeader::read(out.bytes(), &layout, newest - 15, keep), Ok(header));
        assert_eq!(got, ticks.map(|tick| (tick, *log.get(tick).unwrap())).collect::<Vec<_>>());
        for missing in [0, 1, 1 << 31, 0x8000_0103, 0x8000_0107] {
            let acks = header.acks.map(|acks| Acks { earlier: !missing, ..acks });
            let (header, mut out) = (InputHeader { acks, ..header }, BitWriter::default());
            header.write(&mut out, &layout, &log, std::iter::empty());
            assert_eq!(InputHeader::read(out.bytes(), &layout, newest, |_, _| true), Ok(header));
        }
        for cut in 0..out.bytes().len() {
            assert!(InputHeader::read(&out.bytes()[..cut], &layout, newest, |_, _| true).is_err());
        }
    }
}
