//! The figures of a run.

use foretick_client::{Figure, Figures, ratio};
use foretick_shared_sim::{Entity, Replicate};
use serde::{Serialize, Serializer};

use crate::meter::Totals;

/// What was measured, over all clients. A figure with no samples is 0 here, and null when serialised.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The clients that are still connected.
    pub connected: usize,
    /// What the clients measured themselves.
    pub clients: Figures,
    /// The mean time from sampling an input to the server's running its tick, in milliseconds.
    pub input_delay_ms: f64,
    /// The mean age of the server's moment that a frame shows, in milliseconds.
    pub view_delay_ms: f64,
    /// The shots that the clients fired.
    pub shots: u64,
    /// Those that hit an entity as the shooter drew it.
    pub hits: u64,
    /// Of those hits, the ones that the server's ray found too, in percent.
    pub confirmed_percent: f64,
    /// Of the shots that the server ran, those with the same victim or the same miss, in percent.
    pub agreed_percent: f64,
    /// A hash of every entity's exact state, in hexadecimal.
    pub hash: String,
    /// Whether the two delays, and the shots that the server ran, have samples.
    sampled: [bool; 3],
}

/// A [`Summary`] as it is printed.
#[derive(Serialize)]
pub struct Measured<'a> {
    connected: usize,
    #[serde(flatten)]
    clients: Figures,
    pub input_delay_ms: Figure,
    pub view_delay_ms: Figure,
    shots: u64,
    hits: u64,
    pub confirmed_percent: Figure,
    pub agreed_percent: Figure,
    hash: &'a str,
}

impl Serialize for Summary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.measured().serialize(serializer)
    }
}

impl Summary {
    /// The same, without the figures that have no samples.
    #[doc(hidden)]
    pub fn measured(&self) -> Measured<'_> {
        let Self { connected, clients, shots, hits, ref hash, sampled, .. } = *self;
        Measured {
            connected,
            clients,
            input_delay_ms: Figure::of(self.input_delay_ms, sampled[0]),
            view_delay_ms: Figure::of(self.view_delay_ms, sampled[1]),
            shots,
            hits,
            confirmed_percent: Figure::of(self.confirmed_percent, hits > 0),
            agreed_percent: Figure::of(self.agreed_percent, sampled[2]),
            hash,
        }
    }

    pub(crate) fn new(connected: usize, totals: &Totals, hash: String) -> Self {
        let mean_ms = |[seconds, count]: [f64; 2]| ratio(1000.0 * seconds, count);
        let ([shots, hits, confirmed], [judged, agreed]) = (totals.drawn, totals.judged);
        Self {
            connected,
            clients: totals.client.figures(),
            input_delay_ms: mean_ms(totals.input_delay),
            view_delay_ms: mean_ms(totals.view_delay),
            shots: shots as u64,
            hits: hits as u64,
            confirmed_percent: ratio(100.0 * confirmed, hits),
            agreed_percent: ratio(100.0 * agreed, judged),
            sampled: [totals.input_delay[1], totals.view_delay[1], judged].map(|count| count > 0.0),
            hash,
        }
    }
}

/// FNV-1a over ids, kinds and lanes.
pub fn hash<S: Replicate>(entities: &[Entity<S>]) -> String {
    let mut hash = 0xCBF2_9CE4_8422_2325u64;
    let mut mix = |value: u64| hash = (hash ^ value).wrapping_mul(0x0100_0000_01B3);
    for entity in entities {
        mix(entity.id().0);
        mix(entity.state.kind() as u64);
        entity.state.pack(&mut |lane| mix(lane.cast_unsigned().into()));
    }
    format!("{hash:016x}")
}
