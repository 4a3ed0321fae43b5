//! Inputs that are passed on between two snapshots, as they arrive.
//!
//! They are sent once and stand alone. The stream brings each of them again.

use foretick_shared_sim::{PlayerId, Tick};

use crate::bits::{BitReader, BitWriter, Malformed};
use crate::input_log::{InputLanes, InputLayout};
use crate::snapshot::Header;

/// No further input is added past this size, which leaves room for the largest one.
const FULL_BITS: usize = 800 * 8;

/// A player's input for a tick.
pub type Relayed = (PlayerId, Tick, InputLanes);

/// Writes a datagram of inputs for ticks after `tick`. It starts as a snapshot does, with a bit after the header to tell them apart.
pub fn write_relay<'a>(
    out: &mut BitWriter,
    layout: &InputLayout,
    tick: Tick,
    inputs: impl Iterator<Item = &'a Relayed>,
) {
    Header { tick, ..Header::default() }.write(out);
    for (player, made_for, lanes) in inputs {
        if out.bits() > FULL_BITS {
            break;
        }
        out.flag(true);
        out.number(player.0, 3);
        out.number((*made_for - tick) as u32, 3);
        layout.write_change(out, lanes, &InputLanes::default());
    }
    out.flag(false);
}

/// Reads what follows the header of `tick`. There are no inputs if the datagram is a snapshot, whose rest then comes next.
///
/// # Errors
/// If it does not decode.
pub fn read_relay(
    bits: &mut BitReader<'_>,
    layout: &InputLayout,
    tick: Tick,
) -> Result<Vec<Relayed>, Malformed> {
    let mut inputs = Vec::new();
    while bits.flag() {
        let mut input =
            (PlayerId(bits.number(3)), tick + bits.number(3) as i32, InputLanes::default());
        layout.read_change(bits, &mut input.2);
        inputs.push(input);
    }
    if inputs.is_empty() { bits.check() } else { bits.finish() }.map(|()| inputs)
}
