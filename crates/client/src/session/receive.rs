//! What a session does with the server's snapshots and messages.

use std::time::Duration;

use foretick_proto::bits::{BitReader, Malformed};
use foretick_proto::common::read_relay;
use foretick_proto::control::{self, Farewell, MAX_EVENT_BYTES, Reason, ToClient, Welcome};
use foretick_proto::input_log::MAX_AHEAD;
use foretick_proto::snapshot::{EDITIONS, Header};
use foretick_shared_sim::game::Set;
use foretick_shared_sim::{Entity, Game, Replicate, Tick};

use super::Session;
use super::common::Rollback;
use super::frames::Skipped;
use super::prediction::{Prediction, furthest_apart, short};
use crate::{Cause, ClientStats, Correction, Notice, Techniques};

/// With this many events waiting to be polled, a session takes no more messages.
const MOST_EVENTS: usize = 4096;
/// A snapshot that comes up to this many ticks too late to be drawn still finds its baselines.
const OVERTAKEN: i64 = 8;

impl<G: Game> Session<G> {
    /// Takes a datagram that arrived at `now`.
    ///
    /// # Errors
    /// If it is malformed. The driver should then end the connection.
    #[doc(hidden)]
    pub fn receive_datagram(&mut self, bytes: &[u8], now: Duration) -> Result<(), Farewell> {
        self.stats.bytes_received += bytes.len() as u64;
        let mut reassembler = std::mem::take(&mut self.reassembler);
        let outcome =
            reassembler.take(bytes).map_or(Ok(()), |whole| self.receive_snapshot(whole, now));
        self.reassembler = reassembler;
        outcome
    }

    fn receive_snapshot(&mut self, bytes: &[u8], time: Duration) -> Result<(), Farewell> {
        let malformed =
            |error: Malformed| Reason::Malformed.because(format!("the server sent a {error}"));
        let (mut bits, now) = (BitReader::new(bytes), time.as_secs_f64());
        let header = Header::read(&mut bits, Tick(self.tracks.newest as u32)).map_err(malformed)?;
        let tick = self.tracks.unwrap(header.tick);
        if G::PREDICT_EVERYONE {
            let inputs =
                read_relay(&mut bits, &self.prediction.layout, header.tick).map_err(malformed)?;
            if !inputs.is_empty() {
                inputs.into_iter().for_each(|(player, tick, lanes)| {
                    self.common.hear(player, self.tracks.unwrap(tick), lanes)
                });
                return Ok(());
            }
        }
        if !self.tracks.wants(tick) {
            return Ok(());
        }
        match self.tracks.frames.decode(&header, &mut bits) {
            Ok(()) => {}
            Err(Skipped::Stale) => return Ok(()),
            Err(Skipped::Malformed(error)) => return Err(malformed(error)),
        }
        let newer_by = if self.tracks.received == 0 { 1 } else { tick - self.tracks.newest };
        let missed = self.tracks.frames.decoded.set.status.missed;
        let news = self.tracks.commit(tick);
        self.tracks
            .frames
            .chunk
            .iter()
            .try_for_each(|chunk| self.common.receive(chunk, tick))
            .map_err(malformed)?;
        if let Some(drawn) = self.drawn {
            // A replayed tick can aim at what was drawn when its input was made.
            let unconfirmed = self.made.map_or(0, |made| made - self.prediction.confirmed).max(0);
            self.tracks.forget_before(self.tracks.unwrap(drawn.tick) - unconfirmed - OVERTAKEN);
        }
        if newer_by > 0 {
            // One that came while either end was stalled says nothing about the link.
            let ticks = Some(newer_by as u32)
                .filter(|_| header.late_ms == 0 && !self.clock.was_paused(now));
            self.view_clock.observe((tick, &header), ticks, news.unsent, now);
        }
        for echo in header.echoes.into_iter().flatten() {
            let Some((beat, ticks)) = self.uplink.find(echo.beat, echo.overtaken) else { continue };
            // A stalled server may have read it late.
            let sent = (beat, if header.late_ms > 0 { 0 } else { ticks });
            let times = self.clock.echo(echo, sent, tick, now);
            self.uplink.echo(time, echo.beat, missed, times);
            self.stats.round_trips += 1;
            self.stats.round_trip_seconds += times[0];
        }
        self.stats.snapshots += 1;
        // No frame shows one that comes after the drawn moment has passed a later one.
        if self
            .drawn
            .is_none_or(|drawn| newer_by > 0 || tick > self.tracks.unwrap(drawn.between[0]))
        {
            self.stats.player_updates += news.players;
        }
        Ok(())
    }

    /// Whether the game has polled enough events to make room for another message.
    pub(crate) fn takes_messages(&self) -> bool {
        self.events.len() < MOST_EVENTS && self.sharing.has_room()
    }

    pub(crate) fn note_connection(&mut self, resumes: u64, is_websocket: bool) {
        (self.stats.resumes, self.is_websocket) = (resumes, is_websocket);
    }

    /// Takes one of the room's reliable messages.
    ///
    /// # Errors
    /// If it is malformed.
    #[doc(hidden)]
    pub fn receive_message(&mut self, message: ToClient) -> Result<(), Farewell> {
        let malformed = |error| {
            Reason::Malformed.because(format!("the server sent a malformed message: {error}"))
        };
        match message {
            ToClient::Events(_, events)
                if events.iter().any(|event| event.len() > MAX_EVENT_BYTES) =>
            {
                return Err(Reason::Malformed
                    .because(format!("the server sent an event over {MAX_EVENT_BYTES} bytes")));
            }
            ToClient::Events(tick, events) => {
                for event in events {
                    self.events.push_back((tick, control::parse(&event).map_err(malformed)?));
                }
            }
            ToClient::Shared(tick, changes) => {
                self.sharing.receive(self.tracks.unwrap(tick), changes)?;
                self.sharing.advance(if self.settings.hold_events { i64::MIN } else { i64::MAX });
            }
            ToClient::Codebook(edition, codebook) if (1..EDITIONS).contains(&edition.into()) => {
                self.tracks.frames.add_codebook(edition, &codebook).map_err(malformed)?;
            }
            _ => return Err(Reason::Malformed.because("the server sent a message out of turn")),
        }
        Ok(())
    }

    /// Compares what has come with what was predicted, and rewinds if they differ. However many
    /// snapshots a frame brings, that is one replay at most.
    pub(super) fn reconcile(&mut self, now: f64) {
        self.reconcile_own(now);
        if G::PREDICT_EVERYONE && self.loading.is_some() {
            self.common.leave_map(i64::MIN);
        }
        if self.common.has_news() {
            self.reconcile_common(now);
        }
    }

    fn reconcile_common(&mut self, now: f64) {
        let (drawn, confirmed) = (self.sources(now).common.tick, self.common.confirmed);
        let rollback = self.common.reconcile(&self.prediction, self.tracks.newest, drawn);
        let (common, ticks) = (&self.common, self.common.confirmed - confirmed);
        self.stats.player_updates += if ticks > 0 { self.others_in_common() } else { 0 };
        if let (Some(before), Some(after)) = (common.set(confirmed), common.set(common.confirmed)) {
            count_progress(&mut self.stats, self.welcome, [before, after], ticks);
        }
        let Some(Rollback { tick, cause, replayed }) = rollback else { return };
        self.stats.replayed_ticks += u64::from(replayed);
        let mut distance = None;
        if let ([earlier, Some(shown)], Some(mended)) = (&common.overruled, common.set(drawn)) {
            let (mut display, mut sources) = (std::mem::take(&mut self.display), self.sources(now));
            // The fade runs from the last frame. From this one, it would show one more frame of the wrong path.
            sources.now = self.drawn_at.max(now - self.tick_seconds());
            if sources.common.tick != drawn {
                (sources.common.tick, sources.common.share) = (drawn, 1.0);
            }
            let moved =
                shown.entities.iter().filter(|&entity| mended.get(entity.id()) != Some(entity));
            sources.common.sets = [earlier.as_ref(), Some(shown)];
            display.before_rewind(&sources, moved.map(Entity::id));
            sources.common.sets = [common.set(drawn - 1), Some(mended)];
            display.after_rewind(&sources, self.smoothing());
            distance = (shown.entities != mended.entities).then(|| furthest_apart(shown, mended));
            self.display = display;
        }
        if distance.is_some() || matches!(cause, Cause::Desync(_)) {
            self.report(
                tick,
                Correction {
                    tick: short(tick),
                    cause,
                    distance: distance.unwrap_or(0.0),
                    replayed,
                },
            );
        }
    }

    /// The seconds over which a correction fades.
    fn smoothing(&self) -> f64 {
        if self.settings.techniques.smoothing { self.settings.smoothing.as_secs_f64() } else { 0.0 }
    }

    fn report(&mut self, tick: i64, correction: Correction) {
        *match correction.cause {
            Cause::LateInput(_) => &mut self.stats.late_input_corrections,
            Cause::Outside(_) => &mut self.stats.outside_corrections,
            Cause::WrongGuess { .. } => &mut self.stats.wrong_guesses,
            Cause::Desync(_) => &mut self.stats.desyncs,
        } += 1;
        self.prediction.effects.notify(tick, Notice::Corrected(correction));
    }

    fn reconcile_own(&mut self, now: f64) {
        let (tick, frames) = (self.tracks.newest, &self.tracks.frames);
        let Some(frame) = frames.get(tick).filter(|_| tick > self.prediction.confirmed) else {
            return;
        };
        let (mut truth, status) = (std::mem::take(&mut self.spare), frame.set.status);
        frame.set.unpack(&frames.layout.schema, &mut truth);
        self.acked = self.acked.max(tick + i64::from(status.received));
        count_progress(
            &mut self.stats,
            self.welcome,
            [&self.truth, &truth],
            tick - self.prediction.confirmed,
        );
        if let Some((at, before)) = self.status.replace((tick, status)) {
            let played = status.played.wrapping_sub(before.played).wrapping_add((tick - at) as u32);
            self.stats.ticks += u64::from(played);
            self.stats.late_ticks += u64::from(status.stand_ins.wrapping_sub(before.stand_ins));
        }

        if self.settings.light {
            (self.prediction.confirmed, self.spare) =
                (tick, std::mem::replace(&mut self.truth, truth));
            return;
        }
        // An input that waits out its delay is stepped first, so that its effects are shown.
        let made = self.made.filter(|made| made - self.prediction.confirmed <= MAX_AHEAD.into());
        self.prediction.run_to(made.unwrap_or(i64::MIN).min(tick), &mut self.tracks, self.drawn);
        let stands = self.prediction.confirm(tick, &truth, status);
        let mut display = std::mem::take(&mut self.display);
        if !stands {
            let sources = self.sources(now);
            let sets = [sources.own.sets[1], Some(&self.truth), Some(&truth)];
            display.before_rewind(
                &sources,
                sets.into_iter().flatten().flat_map(|set| &set.entities).map(Entity::id),
            );
        }
        display.retire(&self.truth, &truth, &self.tracks);
        self.spare = std::mem::replace(&mut self.truth, truth);
        if !stands {
            let Techniques { prediction, reconciliation, .. } = self.settings.techniques;
            let rewind =
                if prediction && !reconciliation { Prediction::stray } else { Prediction::rewind };
            let (truth, tracks) = (&self.truth, &mut self.tracks);
            let correction = rewind(&mut self.prediction, tick, truth, status, tracks, self.drawn);
            self.stats.replayed_ticks += (self.prediction.tick - tick) as u64;
            display.after_rewind(&self.sources(now), self.smoothing());
            correction.into_iter().for_each(|correction| self.report(tick, correction));
        }
        self.display = display;
    }
}

/// Adds the way that the player's entity has gone from one confirmed set to another, `ticks` later.
fn count_progress<S: Replicate>(
    stats: &mut ClientStats,
    welcome: Welcome,
    [before, after]: [&Set<S>; 2],
    ticks: i64,
) {
    let own = after.entities.iter().find(|entity| entity.player() == Some(welcome.player));
    let stride = own.and_then(|now| {
        let before = before.get(now.id()).filter(|before| before.teleports() == now.teleports())?;
        Some((now.state.position()? - before.state.position()?).with_y(0.0).length())
    });
    if let Some(stride) = stride {
        stats.metres += stride;
        stats.confirmed_seconds += ticks as f64 * welcome.pace.dt();
    }
}
