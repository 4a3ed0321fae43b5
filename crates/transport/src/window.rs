//! What stands in for QUIC's congestion control.

use std::any::Any;
use std::sync::Arc;
use std::time::Instant;

use quinn::Connection;
use quinn::congestion::{Controller, ControllerFactory};
use quinn_proto::RttEstimator;

/// A window that never closes, even after the longest outage. The room sets each client's rate
/// itself, from the delay that it measures.
#[derive(Clone, Default)]
pub(crate) struct OpenWindow {
    acked: u64,
}

impl Controller for OpenWindow {
    fn on_ack(&mut self, _: Instant, _: Instant, _: u64, _: bool, _: &RttEstimator) {
        self.acked += 1;
    }

    fn on_congestion_event(&mut self, _: Instant, _: Instant, _: bool, _: u64) {}

    fn on_mtu_update(&mut self, _: u16) {}

    fn window(&self) -> u64 {
        16 << 20
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(self.clone())
    }

    fn initial_window(&self) -> u64 {
        self.window()
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}

impl ControllerFactory for OpenWindow {
    fn build(self: Arc<Self>, _: Instant, _: u16) -> Box<dyn Controller> {
        self.clone_box()
    }
}

/// How many of its packets the peer has acked. quinn counts only ack frames, which a peer that hears
/// nothing goes on repeating.
pub fn acked_packets(connection: &Connection) -> u64 {
    connection
        .congestion_state()
        .into_any()
        .downcast::<OpenWindow>()
        .map_or(0, |window| window.acked)
}
