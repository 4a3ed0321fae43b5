//! The figures of a run.

use foretick_client::{Figure, Figures, ratio};
use foretick_shared_sim::{Entity, Replicate};
use serde::{Serialize, Serializer};

use crate::accuracy::{Accuracy, Spread};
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
    /// How far each moving entity was drawn from where the server had it at the moment shown, in metres.
    pub drawn_error_m: Spread,
    /// By how much that changed from one frame to the next, in metres.
    pub jump_m: Spread,
    /// The ticks that each correction ran again.
    pub rollback_ticks: Spread,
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
    drawn_error_m: Spread,
    jump_m: Spread,
    rollback_ticks: Spread,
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
            drawn_error_m: self.drawn_error_m,
            jump_m: self.jump_m,
            rollback_ticks: self.rollback_ticks,
            hash,
        }
    }

    pub(crate) fn new(
        connected: usize,
        totals: &Totals,
        accuracy: &Accuracy,
        hash: String,
    ) -> Self {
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
            drawn_error_m: accuracy.error.spread(),
            jump_m: accuracy.jump.spread(),
            rollback_ticks: accuracy.rollback.spread(),
            sampled: [totals.input_delay[1], totals.view_delay[1], judged].map(|count| count > 0.0),
            hash,
        }
    }
}

/// A hash of every entity's exact state, in hexadecimal.
pub fn hash<S: Replicate>(entities: &[Entity<S>]) -> String {
    format!("{:016x}", foretick_proto::common::hash(entities))
}
