//! A watched entity at one tick, and how it is drawn between two.
//!
//! The client draws with this and the server rewinds with it, so both get the same bits.

use foretick_shared_sim::replicate::{Kind, MAX_LANES};
use foretick_shared_sim::{Entity, EntityId, PlayerId, Replicate};
use serde::{Deserialize, Serialize};

use crate::bits::{BitReader, BitWriter, Malformed};
use crate::control::Pace;

/// How long an entity keeps moving with no snapshot ahead, before it holds still.
pub const EXTRAPOLATE_MS: u32 = 100;

/// What must stay the same for an entity's samples to be blended, or coded against each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// Its id.
    pub id: EntityId,
    /// The player who drives it.
    pub player: Option<PlayerId>,
    /// The index of its kind in the schema.
    pub kind: u8,
    /// Its count of teleports.
    pub life: u8,
}

impl Identity {
    /// That of an entity.
    #[inline]
    pub fn of<S: Replicate>(entity: &Entity<S>) -> Self {
        Self {
            id: entity.id(),
            player: entity.player(),
            kind: entity.state.kind() as u8,
            life: entity.teleports(),
        }
    }

    /// The entity, in this state.
    #[inline]
    pub fn entity<S>(self, state: S) -> Entity<S> {
        Entity::new(self.id, self.player, self.life, state)
    }

    /// Writes it in full.
    pub fn write(&self, out: &mut BitWriter) {
        out.sized((self.id.0 >> 32) as i32);
        out.sized(self.id.0 as i32);
        out.sized(self.player.map_or(0, |player| player.0 as i32));
        out.number(self.kind.into(), 1);
        out.number(self.life.into(), 0);
    }

    /// Reads it, for a schema with this many kinds.
    ///
    /// # Errors
    /// If there is no such kind.
    pub fn read(bits: &mut BitReader<'_>, kinds: usize) -> Result<Self, Malformed> {
        let [high, low, player] = [(); 3].map(|()| bits.sized() as u32);
        let (kind, life) = (bits.number(1), bits.number(0) as u8);
        if kind as usize >= kinds {
            return Err(Malformed("it has an unknown kind of entity"));
        }
        let player = Some(PlayerId(player)).filter(|_| player != 0);
        Ok(Self {
            id: EntityId(u64::from(high) << 32 | u64::from(low)),
            player,
            kind: kind as u8,
            life,
        })
    }
}

/// A watched entity at one tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample<'a> {
    /// The tick, on a count that does not wrap.
    pub at: i64,
    /// What it is.
    pub identity: Identity,
    /// Whether it was the same a tick earlier. Then silence after this sample means no change.
    pub resting: bool,
    /// Its lanes as onlookers get them.
    pub lanes: &'a [i32],
}

/// Fills `out` with the lanes to draw at `moment`.
///
/// `latest` is the last sample at or before it. `other` is the one after that, or if none has
/// come, the one before.
#[inline]
pub fn draw(
    kind: &Kind,
    pace: Pace,
    latest: Sample<'_>,
    other: Option<Sample<'_>>,
    moment: f64,
    out: &mut [f64],
) {
    kind.refine(latest.lanes, out);
    let Some(other) = other.filter(|other| other.identity == latest.identity) else { return };
    let (elapsed, span) = (moment - latest.at as f64, (other.at - latest.at) as f64);
    let share = match (span > 0.0, latest.resting) {
        (true, false) => elapsed / span,
        // Nothing was sent while it rested, so it set off only just before the later sample.
        (true, true) => (1.0 - (span - elapsed) / span.min(pace.interval.get().into())).max(0.0),
        (false, false) => elapsed.min(pace.ticks(EXTRAPOLATE_MS).into()) / span,
        (false, true) => return,
    };
    let way = &mut [0.0; MAX_LANES][..kind.lanes.len()];
    kind.refine(other.lanes, way);
    kind.subtract(way, out);
    kind.advance(out, way, share);
}
