//! The start of a snapshot.

use foretick_shared_sim::Tick;

use super::EDITION_BITS;
use crate::bits::{BitReader, BitWriter, Malformed};

/// The most echoes in one snapshot.
pub const MAX_ECHOES: usize = 6;

/// When a packet that brought news reached the server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Echo {
    /// The packet's beat.
    pub beat: u16,
    /// How many beats before it had not arrived yet, and so waited for this packet.
    pub overtaken: u16,
    /// How long before the snapshot's tick was due, in [`Echo::STEPS`] of a tick.
    pub before: i32,
}

impl Echo {
    /// The steps in one tick.
    pub const STEPS: f64 = 128.0;
}

/// What a snapshot says before any state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// The tick whose end it shows.
    pub tick: Tick,
    /// The codebook that it is written with.
    pub edition: u8,
    /// The age in ticks of the snapshot that the exact set is coded against, or 0 for none.
    pub baseline: u32,
    /// The ticks by which the server has held it back, beyond the room's interval.
    pub pause: u8,
    /// The milliseconds by which a stalled server ran its tick late. It is 0 only if there was no stall.
    pub late_ms: u8,
    /// The packets that have arrived since the last snapshot, oldest first.
    pub echoes: [Option<Echo>; MAX_ECHOES],
}

impl Header {
    /// Starts a snapshot.
    pub fn write(&self, out: &mut BitWriter) {
        out.clear();
        // It is no fragment.
        out.flag(false);
        out.put((self.tick.0 as u16).into(), 16);
        out.put(self.edition.into(), EDITION_BITS);
        out.number(self.baseline, 2);
        out.number(self.pause.into(), 0);
        out.number(self.late_ms.into(), 0);
        out.number(self.echoes.iter().flatten().count() as u32, 1);
        let mut previous = None;
        for echo in self.echoes.iter().flatten() {
            match previous.replace(echo.beat) {
                None => out.put(echo.beat.into(), 16),
                Some(previous) => out.number(echo.beat.wrapping_sub(previous).into(), 1),
            }
            out.number(echo.overtaken.into(), 0);
            out.signed(echo.before, 7);
        }
    }

    /// Reads the header of a snapshot whose tick is near `near`.
    ///
    /// # Errors
    /// If it does not decode.
    pub fn read(bits: &mut BitReader<'_>, near: Tick) -> Result<Self, Malformed> {
        bits.skip(1);
        let mut header = Self {
            tick: near.nearest(bits.take(16) as u16),
            edition: bits.take(EDITION_BITS) as u8,
            baseline: bits.number(2),
            pause: bits.number(0) as u8,
            late_ms: bits.number(0) as u8,
            echoes: [None; MAX_ECHOES],
        };
        let echoes = header
            .echoes
            .get_mut(..bits.number(1) as usize)
            .ok_or(Malformed("it has too many echoes"))?;
        let mut previous: Option<u16> = None;
        for echo in echoes {
            let beat = match previous {
                None => bits.take(16) as u16,
                Some(previous) => previous.wrapping_add(bits.number(1) as u16),
            };
            previous = Some(beat);
            *echo = Some(Echo { beat, overtaken: bits.number(0) as u16, before: bits.signed(7) });
        }
        bits.check().map(|()| header)
    }
}
