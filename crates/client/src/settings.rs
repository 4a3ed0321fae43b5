//! What a client can be told.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// How a client trades delay against smoothness. Start from the default and change what you need.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ClientSettings {
    /// The inputs that may reach the server too late, in percent, from 0.05 to 50. The default is 0.5.
    pub late_percent: f64,
    /// The frames that may have no snapshot ahead, in percent, from 0.05 to 50. The default is 1.
    pub starved_percent: f64,
    /// Ticks between making an input and predicting it, up to 30: shorter replays and smaller
    /// corrections, for a slower response. Any more than a round trip has no effect, since the
    /// server's answer is shown when it comes. The default is 0.
    pub input_delay: u8,
    /// How long a correction takes to fade. The default is 100 ms.
    pub smoothing: Duration,
    /// Whether an event or a shared value waits until a frame shows its tick, and for up to a second more until it shows
    /// the entities that the tick spawned. The default is true.
    pub hold_events: bool,
    /// Which of the techniques that hide delay are on. The default is all of them.
    pub techniques: Techniques,
    /// For load tests: it sends inputs and acks as any client does, but predicts nothing and decodes no entity besides
    /// its own. The default is false.
    pub light: bool,
}

/// The techniques that hide delay. Turn one off to feel what it does; a game ships with all on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
#[doc(alias = "prediction", alias = "interpolation", alias = "reconciliation")]
pub struct Techniques {
    /// Off, the player's own entities, effects and shots show only once the server has run them.
    pub prediction: bool,
    /// Off, a wrong prediction stands, so the player drifts from the server until its next teleport.
    pub reconciliation: bool,
    /// Off, a correction is a jump.
    pub smoothing: bool,
    /// Off, other entities are drawn as the newest snapshot has them.
    pub interpolation: bool,
    /// Off, the server judges shots in its own present.
    pub lag_compensation: bool,
}

impl Default for Techniques {
    fn default() -> Self {
        Self {
            prediction: true,
            reconciliation: true,
            smoothing: true,
            interpolation: true,
            lag_compensation: true,
        }
    }
}

impl Default for ClientSettings {
    fn default() -> Self {
        Self {
            late_percent: 0.5,
            starved_percent: 1.0,
            input_delay: 0,
            smoothing: Duration::from_millis(100),
            hold_events: true,
            techniques: Techniques::default(),
            light: false,
        }
    }
}

impl ClientSettings {
    /// Checks every setting, and names the one that is out of range.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), String> {
        for (name, percent) in [("late", self.late_percent), ("starved", self.starved_percent)] {
            if !(0.05..=50.0).contains(&percent) {
                return Err(format!(
                    "the {name} goal must be from 0.05 to 50 percent, not {percent}"
                ));
            }
        }
        match self.input_delay {
            ..=30 => Ok(()),
            ticks => Err(format!("the input delay must be at most 30 ticks, not {ticks}")),
        }
    }
}
