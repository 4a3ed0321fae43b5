//! Runs one room in real time.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use foretick_shared_sim::Game;

use super::carrier::Carrier;
use super::endpoint::Endpoint;
use super::quic::BATCH;
use super::recorder::Recorder;
use super::send_thread::SendThread;
use crate::host::{Host, HostedRoom, RoomChannel};

/// With more clients than this, a second thread for sending is worth waking.
const LARGE: usize = 96;

/// Returns when the room has closed. A panic in the game ends this room and no other.
pub fn run<G: Game>(
    host: Arc<Host<G>>,
    endpoint: &Arc<Endpoint>,
    channel: RoomChannel<G, Carrier>,
) {
    let _span = tracing::info_span!("match", room = channel.name()).entered();
    if catch_unwind(AssertUnwindSafe(|| play(host, endpoint, channel))).is_err() {
        tracing::error!("the game panicked");
    }
}

fn play<G: Game>(host: Arc<Host<G>>, endpoint: &Arc<Endpoint>, channel: RoomChannel<G, Carrier>) {
    let (name, now) = (channel.name().to_owned(), || endpoint.start.elapsed());
    let Some(mut room) = HostedRoom::open(host.clone(), channel, now()) else { return };
    if let Some(folder) = &host.settings.record {
        room.record(|head| {
            let mut recorder = Recorder::start(folder, &name, head)?;
            Some(Box::new(move |tick| recorder.push(tick)))
        });
    }
    let mut sender = None;
    while !room.is_closed() {
        std::thread::sleep(room.next_due().saturating_sub(now()));
        let began = now();
        endpoint.sort();
        room.tick(began, &mut |_| {});
        if sender.is_none() && room.clients() > LARGE {
            sender = SendThread::start(endpoint.clone());
        }
        BATCH.set(sender.as_ref().and_then(SendThread::batch));
        room.flush(now);
        if let Some((sender, batch)) = sender.as_ref().zip(BATCH.take()) {
            sender.send(batch);
        }
    }
}
