//! The datagram that a client sends on every tick.

use foretick_shared_sim::Tick;

use crate::bits::{BitReader, BitWriter, Malformed};
use crate::input_log::{Claim, InputLayout, InputLog, PackedInput, REPEATED};
use crate::snapshot::EDITION_BITS;

/// No older input is added past this size, which leaves room for the largest one.
const FULL_BITS: usize = 800 * 8;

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

/// What an input packet says besides its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputHeader {
    /// Counts the client's ticks, stalled ones too. The server echoes when each arrives.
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
        ticks: impl Iterator<Item = Tick>,
    ) {
        out.clear();
        out.put(self.beat.into(), 16);
        out.put(self.edition.into(), EDITION_BITS);
        out.flag(self.wants_state);
        out.flag(self.acks.is_some());
        if let Some(Acks { newest, earlier, held_ms }) = self.acks {
            out.put((newest.0 as u16).into(), 16);
            out.number(held_ms.into(), 4);
            if out.flag(earlier != u32::MAX) {
                out.put(earlier.into(), 32);
            }
        }
        let mut newer = &PackedInput::default();
        let inputs = ticks.take(REPEATED as usize).map_while(|tick| Some((tick, log.get(tick)?)));
        for (index, (tick, input)) in inputs.enumerate() {
            if out.bits() > FULL_BITS {
                break;
            }
            out.flag(true);
            if index == 0 {
                out.put((tick.0 as u16).into(), 16);
            }
            layout.write_change(out, &input.lanes, &newer.lanes);
            out.flag(input.claim.is_some());
            if let Some(claim) = input.claim {
                out.signed(tick - claim.tick, 4);
                out.put(claim.fraction.into(), 8);
                for other in [claim.between[0], claim.between[1], claim.newest] {
                    out.signed(other - claim.tick, 1);
                }
                out.flag(claim.muzzle.is_some());
                claim.muzzle.into_iter().flatten().for_each(|steps| out.sized(steps));
            }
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
        let acks = bits.flag().then(|| Acks {
            newest: now.nearest(bits.take(16) as u16),
            held_ms: bits.number(4) as u16,
            earlier: if bits.flag() { bits.take(32) as u32 } else { u32::MAX },
        });
        let header = Self { beat, acks, edition, wants_state };
        let (mut tick, mut input) = (now, PackedInput::default());
        for index in 0..=REPEATED {
            if !bits.flag() {
                return bits.finish().map(|()| header);
            }
            tick = if index == 0 { now.nearest(bits.take(16) as u16) } else { tick - 1 };
            layout.read_change(&mut bits, &mut input.lanes);
            input.claim = bits.flag().then(|| {
                let (tick, fraction) = (tick - bits.signed(4), bits.take(8) as u8);
                let [from, to, newest] = [(); 3].map(|()| tick + bits.signed(1));
                let muzzle = bits.flag().then(|| [(); 3].map(|()| bits.sized()));
                Claim { tick, fraction, between: [from, to], newest, muzzle }
            });
            bits.check()?;
            if !wanted(tick, &input) {
                return Ok(header);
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
        for cut in 0..out.bytes().len() {
            assert!(InputHeader::read(&out.bytes()[..cut], &layout, newest, |_, _| true).is_err());
        }
    }
}
