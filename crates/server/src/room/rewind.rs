//! Rebuilds what a client drew, from the snapshots that it was sent and has acked.

use std::time::Duration;

use foretick_proto::control::Pace;
use foretick_proto::input_log::Claim;
use foretick_proto::snapshot::{Choice, Segments, Status, WINDOW, aged, draw};
use foretick_shared_sim::game::Muzzle;
use foretick_shared_sim::glam::IVec3;
use foretick_shared_sim::replicate::{MAX_LANES, unpack_from};
use foretick_shared_sim::{Entity, Receipt, Replicate, Tick};
use serde::{Deserialize, Serialize};

use super::RoomSettings;
use super::history::History;
use super::seat::Seat;

/// What a client's interpolation may add to its measured round trip, besides two snapshot gaps.
const VIEW_BUFFER: Duration = Duration::from_millis(150);

/// The samples that each entity was drawn from. A replay stores it, since it depends on the link.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The age of the drawn moment at the latest frame, in 256ths of a tick.
    age: i32,
    /// Each entity's slot, the age of its latest sample by then, and that of its other one.
    picks: Vec<(u32, u8, Option<u8>)>,
    /// Where the client says that its shot began, if it may have been wrong about that.
    muzzle: Option<([i32; 3], f32)>,
}

/// What a client claims to have drawn, and the delay to check that against.
#[derive(Default)]
pub struct ViewClaim {
    /// What this tick's input says was drawn.
    pub claim: Option<Claim>,
    /// The client's measured round trip and how late this input is, in ticks.
    pub delay: f64,
    /// The age of the last claim, for an input that turns out to shoot but has none.
    usual_age: Option<i32>,
}

impl Plan {
    /// Works out the plan for `seat`, when the history's latest frame is of `tick`. A claim that
    /// reaches further back than it may is cut short.
    pub fn make<S: Replicate>(
        &mut self,
        history: &History<S>,
        tick: Tick,
        pace: Pace,
        settings: &RoomSettings,
        seat: &mut Seat,
    ) -> Receipt {
        let (view_claim, view) = (&mut seat.view_claim, &seat.view);
        let span = |ticks: f64| Duration::from_secs_f64(ticks.max(0.0) * pace.dt());
        let age_of = |at: Tick| (tick - at).clamp(-1, 1 << 20);
        let claimed =
            view_claim.claim.map(|claim| age_of(claim.tick) * 256 - i32::from(claim.fraction));
        view_claim.usual_age = claimed.or(view_claim.usual_age);
        self.age = view_claim.usual_age.unwrap_or((view_claim.delay.max(0.0) * 256.0) as i32);
        let receipt = Receipt::new(
            span(f64::from(self.age) / 256.0 + 1.0),
            settings
                .rewind_cap(pace)
                .min(span(view_claim.delay + 2.0 * f64::from(pace.interval.get())) + VIEW_BUFFER),
        );
        // A client that has heard of every disturbance predicts exactly, and has no need of this.
        let Status { stand_in_age, outside_age, .. } = seat.input_buffer.status(tick);
        let unheard = span(stand_in_age.min(outside_age).into()) < receipt.rewound();
        self.muzzle = view_claim
            .claim
            .and_then(|claim| claim.muzzle)
            .zip(unheard.then_some(settings.max_muzzle_shift));
        if receipt.clamped() {
            self.age = ((receipt.allowed.as_secs_f64() / pace.dt() - 1.0) * 256.0).max(0.0) as i32;
        }
        // A client that goes without lag compensation names no two snapshots.
        let named = |claim: &Claim| !receipt.clamped() && claim.between[0] != claim.between[1];
        let claimed = view_claim.claim.filter(named).map(|claim| {
            let choice = Choice::of(claim, |at| age_of(at).into());
            Choice { had: choice.had & seat.delivery.acked, ..choice }
        });

        self.picks.clear();
        let since = (history.frame - view.frame).min(WINDOW.into()) as u32;
        let oldest = WINDOW as u8 - 1;
        let shared = view.shared.slots.iter().map(|slot| view.shared.known(slot));
        for known in view.known.iter().copied().chain(shared) {
            let [shown, gone] =
                [known.shown, known.gone].map(|mask| mask.checked_shl(since).unwrap_or(0));
            // For a moment that the client did not name, the true history stands in.
            let (choice, shown, gone) = match claimed {
                Some(choice) => (choice, shown, gone & choice.had),
                None => {
                    let past = aged(((self.age + 255) >> 8).into());
                    (Choice { had: u128::MAX, past }, if known.drawn { u128::MAX } else { 0 }, 0)
                }
            };
            let (latest, other) = choice.pick(shown | gone);
            let [latest, other] = [latest, other].map(|age| age.map(|age| age as u8));
            let Some(latest) = latest.or(known.rested.then_some(oldest)) else { continue };
            let is_shown = |age: &u8| gone >> age & 1 == 0;
            if is_shown(&latest) {
                self.picks.push((known.slot, latest, other.filter(is_shown)));
            }
        }
        let listed = |slot: &u32| view.known.binary_search_by_key(slot, |known| known.slot).is_ok();
        let resting = view.settled.iter().chain(view.woken.iter()).filter(|slot| !listed(slot));
        self.picks.extend(resting.map(|slot| (slot, oldest, None)));
        receipt
    }

    pub fn muzzle(&self) -> Option<Muzzle> {
        self.muzzle.map(|(steps, most)| (IVec3::from_array(steps).as_dvec3() / Claim::STEPS, most))
    }

    /// Appends the entities as they were drawn. A plan from a file may name anything.
    pub fn draw<S: Replicate>(&self, history: &History<S>, pace: Pace, out: &mut Vec<Entity<S>>) {
        let moment = history.frame as f64 - f64::from(self.age) / 256.0;
        let mut lanes = [0.0; MAX_LANES];
        for &(slot, latest, other) in self.picks.iter().take(Segments::MAX_SLOTS) {
            let sample =
                |age: u8| history.tracks.get(slot as usize)?.sample(history.frame - i64::from(age));
            let Some(latest) = sample(latest) else { continue };
            let kind = &history.layout.schema.kinds[usize::from(latest.identity.kind)];
            draw(kind, pace, latest, other.and_then(sample), moment, &mut lanes);
            out.push(latest.identity.entity(unpack_from(latest.identity.kind.into(), &lanes)));
        }
    }
}
