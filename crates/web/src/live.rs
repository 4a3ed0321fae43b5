//! A client as the page sees it. `web/client/types.ts` declares what crosses here.

use std::time::Duration;

use foretick_client::{
    Action, Cause, ClientSettings, Correction, DialId, DialSettings, Notice, Session, Techniques,
};
use foretick_link::Link;
use foretick_proto::control::{Hello, Reason, Token};
use foretick_shared_sim::{Game, Owner, Scene};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::driver::{DIALS, Driver};
use crate::fields::Fields;
use crate::module::{Channel, Core, parse, reply};
use crate::{Extension, View, values};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Options {
    /// How many URLs the page has for WebTransport, and for a WebSocket.
    routes: (usize, usize),
    room: String,
    name: String,
    #[serde(default)]
    spectator: bool,
    token: Option<String>,
    #[serde(default)]
    link: Faults,
    #[serde(default)]
    seed: u64,
    #[serde(default)]
    techniques: Techniques,
    late_percent: Option<f64>,
    starved_percent: Option<f64>,
    input_delay: Option<u8>,
    smoothing_ms: Option<u32>,
    hold_events: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Faults {
    rtt_ms: f64,
    jitter_ms: f64,
    loss_percent: f64,
    burst: Option<f64>,
    duplicate_percent: f64,
    capacity: Option<f64>,
}

impl Faults {
    fn link(&self) -> Result<Link, String> {
        let mut link = Link::with_rtt(self.rtt_ms);
        (link.jitter_ms, link.loss_percent) = (self.jitter_ms, self.loss_percent);
        (link.duplicate_percent, link.capacity) = (self.duplicate_percent, self.capacity);
        link.burst = self.burst.unwrap_or(link.burst);
        link.check().map(|()| link).map_err(|error| error.to_string())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Request<Event, Question> {
    Opened(u32),
    Closed(u32, String),
    Leave,
    Update,
    Input(Value),
    Release,
    Send(Event),
    Link(Faults),
    Techniques(Techniques),
    Welcome,
    Draw,
    Predicted,
    Confirmed,
    Stats,
    Shared(String, Option<Owner>),
    Ask(Question),
}

pub struct Live<G: Game, E> {
    driver: Driver<G>,
    extension: E,
    input: Fields<G::Input>,
    state: Fields<G::State>,
    scene: Scene<G::State>,
}

impl<G: Game, E: Extension<G>> Live<G, E> {
    pub fn new(options: Options) -> Result<Self, String> {
        let mut settings = ClientSettings::default();
        settings.late_percent = options.late_percent.unwrap_or(settings.late_percent);
        settings.starved_percent = options.starved_percent.unwrap_or(settings.starved_percent);
        settings.input_delay = options.input_delay.unwrap_or(settings.input_delay);
        settings.hold_events = options.hold_events.unwrap_or(settings.hold_events);
        settings.smoothing =
            options.smoothing_ms.map_or(settings.smoothing, |ms| Duration::from_millis(ms.into()));
        settings.techniques = options.techniques;
        settings.check()?;
        let token = options.token.map(Token::from);
        let hello = Hello::of::<G>(&options.room, &options.name, options.spectator, token.as_ref());
        let mut driver = Driver::new(hello, settings, options.seed);
        let (addresses, websockets) = options.routes;
        driver.connection.set_dials(DialSettings { addresses, websockets, ..DIALS });
        driver.set_link(options.link.link()?);
        let (input, state) = (Fields::new(), Fields::new());
        Ok(Self { driver, extension: E::default(), input, state, scene: Scene::default() })
    }

    fn session(&self) -> Result<&Session<G>, String> {
        self.driver.session.as_ref().ok_or_else(|| "the client has not joined yet".into())
    }

    fn update(&mut self, now: Duration) -> Result<String, String> {
        let ((due, actions), mut notices) = (self.driver.update(now), Vec::new());
        while let Some(notice) = self.driver.session.as_mut().and_then(Session::poll) {
            notices.extend(self.notice(notice).map_err(|error| error.to_string())?);
        }
        let Driver { connection, session, .. } = &self.driver;
        let phase = match (connection.farewell(), session) {
            (Some(_), _) => "ended",
            _ if connection.is_reconnecting() => "reconnecting",
            (_, Some(session)) if session.is_playing() => "playing",
            _ => "joining",
        };
        let farewell = (connection.farewell())
            .map(|farewell| json!({"reason": farewell.reason(), "message": farewell.to_string()}));
        reply(json!({
            "phase": phase,
            "seated": session.is_some(),
            "actions": actions.into_iter().filter_map(action).collect::<Vec<_>>(),
            "current": connection.current().map(|id| id.0),
            "dueMs": (!connection.is_finished()).then(|| ms(due)),
            "loading": session.as_ref().map_or(Some(connection.progress()), Session::loading),
            "notices": notices,
            "farewell": farewell,
        }))
    }

    fn notice(&self, notice: Notice<G>) -> serde_json::Result<Option<Value>> {
        Ok(Some(match notice {
            Notice::Event { tick, event, .. } => {
                json!({"type": "event", "tick": tick, "event": serde_json::to_value(event)?})
            }
            Notice::Effect { id, by: entity, effect, age, .. } => {
                let effect = serde_json::to_value(self.extension.effect(&effect))?;
                json!({"type": "effect", "id": id, "entity": entity, "effect": effect, "age": age})
            }
            Notice::Shared(key) => {
                json!({"type": "shared", "name": key.name(), "owner": key.owner})
            }
            Notice::MapChanged => json!({"type": "mapChanged"}),
            Notice::Cancelled(id) => json!({"type": "cancelled", "id": id}),
            Notice::Shot(shot) => json!({
                "type": "shot",
                "tick": shot.tick,
                "from": shot.ray.origin,
                "to": shot.ray.at(shot.hit.map_or(shot.ray.range, |hit| hit.distance)),
                "victim": shot.victim(),
            }),
            Notice::Corrected(Correction { tick, cause, distance, replayed, .. }) => {
                let guess = match cause {
                    Cause::WrongGuess { player, tick, .. } => {
                        Some(json!({"player": player, "tick": tick}))
                    }
                    _ => None,
                };
                let (cause, desync) = match cause {
                    Cause::LateInput(_) => ("lateInput", None),
                    Cause::Desync(desync) => (
                        "desync",
                        Some(json!({"fields": desync.fields(), "file": desync.to_bytes()})),
                    ),
                    _ => ("outside", None),
                };
                json!({
                    "type": "corrected",
                    "tick": tick,
                    "cause": cause,
                    "distance": distance,
                    "replayed": replayed,
                    "desync": desync,
                    "wrongGuess": guess,
                })
            }
            _ => return Ok(None),
        }))
    }

    fn welcome(&self) -> Result<String, String> {
        let session = self.session()?;
        let packed = self.driver.setups.last().ok_or("the server sent no setup")?;
        let setup = packed.unpack::<G>().map_err(|error| error.to_string())?;
        // A tuple, since a large level would take ten times its size as a `Value`.
        reply((session.player(), session.tick_seconds(), setup))
    }
}

impl<G: Game, E: Extension<G>> Core for Live<G, E> {
    fn call(&mut self, request: &str, now: Duration) -> Result<String, String> {
        match parse::<Request<G::Event, E::Question>>(request)? {
            Request::Opened(id) => self.driver.connection.opened(DialId(id), now),
            Request::Closed(id, why) => {
                self.driver.connection.closed(DialId(id), Reason::Unreachable.because(why), now);
            }
            Request::Leave => self.driver.connection.leave(),
            Request::Update => return self.update(now),
            Request::Input(input) => self.driver.input = self.input.read(&input)?,
            Request::Release => self.driver.input = self.input.released(&self.driver.input),
            Request::Send(event) => {
                self.driver.connection.send(&event).map_err(|error| error.to_string())?;
            }
            Request::Link(faults) => self.driver.set_link(faults.link()?),
            Request::Techniques(techniques) => self.driver.set_techniques(techniques),
            Request::Welcome => return self.welcome(),
            Request::Draw => {
                self.driver.begin_frame(now);
                if let Some(session) = &mut self.driver.session {
                    self.scene.clone_from(session.scene());
                }
                return reply(self.state.entities(self.scene.entities()));
            }
            Request::Predicted => {
                let (tick, entities) = self.session()?.predicted();
                return reply((tick, self.state.entities(entities)));
            }
            Request::Confirmed => {
                let (tick, entities) = self.session()?.confirmed();
                return reply((tick, self.state.entities(entities)));
            }
            Request::Shared(name, owner) => {
                return reply(values::find(self.session()?.shared(), &name, owner));
            }
            Request::Stats => return reply(stats(self.session()?)),
            Request::Ask(question) => {
                let session =
                    self.driver.session.as_ref().ok_or("the client has not joined yet")?;
                let player = Some((session.player(), &self.driver.input));
                let (game, dt) = (&**session.game(), session.dt());
                let view = View { game, scene: &self.scene, player, dt };
                return reply(self.extension.answer(question, view));
            }
        }
        reply(())
    }

    fn receive(&mut self, id: u32, channel: Channel, bytes: &[u8], now: Duration) {
        match channel {
            Channel::Stream => self.driver.connection.receive_stream(DialId(id), bytes, now),
            Channel::Datagram => self.driver.receive_datagram(DialId(id), bytes, now),
        }
    }

    fn transmit(&mut self, now: Duration) -> Option<Vec<u8>> {
        self.driver.next_datagram(now)
    }
}

fn action(action: Action) -> Option<Value> {
    Some(match action {
        Action::Dial(DialId(id), route) => json!({"type": "dial", "id": id, "route": route}),
        Action::Write(DialId(id), bytes) => json!({"type": "write", "id": id, "bytes": bytes}),
        Action::Close(DialId(id), why) => {
            json!({"type": "close", "id": id, "keepSeat": why.reason() == Reason::Unreachable})
        }
        Action::Find(_) | Action::Build(_) => return None,
    })
}

fn ms(span: Duration) -> f64 {
    span.as_secs_f64() * 1000.0
}

fn stats<G: Game>(session: &Session<G>) -> Value {
    let (stats, buffers) = (session.stats(), session.buffers());
    json!({
        "roundTripMs": ms(buffers.round_trip),
        "inputBufferMs": ms(buffers.input),
        "viewBufferMs": ms(buffers.view),
        "seconds": stats.seconds,
        "ticks": stats.ticks,
        "lateTicks": stats.late_ticks,
        "frames": stats.frames,
        "starvedFrames": stats.starved_frames,
        "snapshots": stats.snapshots,
        "bytesReceived": stats.bytes_received,
        "packetsSent": stats.packets_sent,
        "bytesSent": stats.bytes_sent,
        "resumes": stats.resumes,
        "carrier": if session.uses_websocket() { "websocket" } else { "quic" },
        "corrections": {
            "lateInput": stats.late_input_corrections,
            "outside": stats.outside_corrections + stats.wrong_guesses,
            "desync": stats.desyncs,
        },
    })
}
