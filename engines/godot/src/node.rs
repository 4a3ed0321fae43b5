//! The node that scripts use. docs/godot.md says what each member does.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use foretick::engine::Phase;
use foretick::engine::dynamic::{
    AnyGame, AnyMatch, AnyNotice, MAX_LANES, Start, explain, panic_text, serde_json,
};
use foretick::engine::options::Options;
use foretick::glam::DVec3;
use foretick::{ConnectSettings, EntityId, Owner, PlayerId};
use godot::classes::Engine;
use godot::classes::node::ProcessMode;
use godot::prelude::*;

use crate::fields::Fields;
use crate::instances::{Change, Instances};
use crate::json;

struct Exported {
    game: AnyGame,
    input: Fields,
    kinds: Vec<Fields>,
}

static EXPORTED: LazyLock<Exported> = LazyLock::new(|| {
    let game = crate::entry::foretick_godot_game();
    let kinds = game.kinds.iter().map(|(_, kind)| Fields::of(kind)).collect();
    Exported { input: Fields::of(&game.input), kinds, game }
});

#[derive(GodotClass)]
#[class(init, base = Node)]
struct ForetickMatch {
    base: Base<Node>,
    #[export]
    scenes: VarDictionary,
    #[export]
    #[init(val = 1.0)]
    pixels_per_metre: f64,
    #[export]
    #[init(val = "127.0.0.1:4000".into())]
    address: GString,
    #[export]
    websocket: GString,
    #[export]
    #[init(val = "main".into())]
    room: GString,
    #[export]
    #[init(val = "player".into())]
    player_name: GString,
    #[export]
    spectator: bool,
    #[var]
    token: GString,
    #[export]
    fingerprint: GString,
    #[export]
    authority: GString,
    #[export]
    cache: GString,
    #[export]
    link: GString,
    #[export]
    input_delay: u32,
    #[export]
    #[init(val = 100)]
    smoothing_ms: u32,
    #[export]
    #[init(val = 0.5)]
    late_percent: f64,
    #[export]
    #[init(val = 1.0)]
    starved_percent: f64,
    played: Option<Box<dyn AnyMatch>>,
    #[init(val = EXPORTED.game.default_input)]
    input: [f64; MAX_LANES],
    instances: Instances,
    /// Those of this frame that are yet to be signalled. A handler may leave, which drops them.
    notices: VecDeque<AnyNotice>,
    /// The phase that was last signalled.
    phase: Option<Phase>,
}

#[godot_api]
impl INode for ForetickMatch {
    fn process(&mut self, _: f64) {
        let Some(played) = &mut self.played else { return };
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| played.update(&self.input))) {
            self.leave();
            return self.emit("ended", vslice!["Panicked", panic_text(&*panic)]);
        }
        // A new map comes before its entities, and they come before the notices that speak of them.
        self.notices.extend(std::iter::from_fn(|| played.poll()));
        if self.notices.iter().any(|notice| matches!(notice, AnyNotice::MapChanged)) {
            self.emit("map_changed", &[]);
        }
        self.follow_scene();
        while let Some(notice) = self.notices.pop_front() {
            self.signal(notice);
        }
        self.emit("drawn", &[]);
        let Some(status) = self.played.as_ref().map(|played| played.status()) else { return };
        let (phase, farewell) = (status.phase, status.farewell.cloned());
        if self.phase.replace(phase) != Some(phase) {
            self.emit("phase_changed", vslice![format!("{phase:?}")]);
            if let Some(why) = farewell {
                self.emit("ended", vslice![format!("{:?}", why.reason()), why.to_string()]);
            }
        }
    }
}

#[godot_api]
impl ForetickMatch {
    #[signal]
    fn phase_changed(phase: GString);
    #[signal]
    fn ended(reason: GString, message: GString);
    #[signal]
    fn map_changed();
    #[signal]
    fn spawned(id: i64, kind: GString, instance: Option<Gd<Node>>);
    #[signal]
    fn teleported(id: i64);
    #[signal]
    fn despawned(id: i64);
    #[signal]
    fn drawn();
    #[signal]
    fn event_received(event: Variant);
    #[signal]
    fn effect_raised(effect_id: i64, entity: i64, effect: Variant, age: i64);
    #[signal]
    fn effect_cancelled(effect_id: i64);
    #[signal]
    fn shared_changed(name: GString, owner_type: GString, owner_id: i64, value: Variant);
    #[signal]
    fn shot(from: Vector3, to: Vector3, victim: Variant);
    #[signal]
    fn corrected(cause: GString, distance: f64, fields: Variant);

    #[func]
    fn join(&mut self) -> bool {
        let options = Options {
            address: self.address.to_string(),
            room: self.room.to_string(),
            name: self.player_name.to_string(),
            token: self.token.to_string(),
            websocket: self.websocket.to_string(),
            fingerprint: self.fingerprint.to_string(),
            authority: real_path(&self.authority),
            cache: real_path(&self.cache),
            link: self.link.to_string(),
            spectator: self.spectator,
            input_delay: self.input_delay,
            smoothing_ms: self.smoothing_ms,
            late_percent: self.late_percent,
            starved_percent: self.starved_percent,
        };
        let settings = ConnectSettings::try_from(options);
        report(settings.and_then(|settings| self.start(Start::Join(settings.into())))).is_some()
    }

    #[func]
    fn play_replay(&mut self, file: GString) -> bool {
        report(self.start(Start::Replay(real_path(&file).into()))).is_some()
    }

    #[func]
    fn leave(&mut self) {
        (self.played, self.phase) = (None, None);
        self.notices.clear();
        self.follow_scene();
    }

    #[func]
    fn set_input(&mut self, field: GString, value: Variant) -> bool {
        let mut input = self.input;
        let outcome = EXPORTED.input.set(&field.to_string(), &value, &mut input);
        report(outcome).map(|()| self.input = input).is_some()
    }

    #[func]
    fn get_field(&self, id: i64, field: GString) -> Variant {
        let Some(entity) = self.played.as_ref().and_then(|played| played.entity(entity_id(id)))
        else {
            return Variant::nil();
        };
        let (kind, _) = &EXPORTED.game.kinds[entity.kind];
        let value = EXPORTED.kinds[entity.kind].get(&field.to_string(), kind, &entity.numbers);
        report(value).unwrap_or_default()
    }

    #[func]
    fn get_instance(&self, id: i64) -> Option<Gd<Node>> {
        self.instances.node(entity_id(id))
    }

    #[func]
    fn get_driver(&self, id: i64) -> u32 {
        let entity = self.played.as_ref().and_then(|played| played.entity(entity_id(id)));
        entity.and_then(|entity| entity.player).map_or(0, |player| player.0)
    }

    #[func]
    fn get_player(&self) -> u32 {
        self.played.as_ref().and_then(|played| played.status().player).map_or(0, |player| player.0)
    }

    #[func]
    fn get_phase(&self) -> String {
        let phase = self.played.as_ref().map_or(Phase::Ended, |played| played.status().phase);
        format!("{phase:?}")
    }

    #[func]
    fn get_progress(&self) -> f32 {
        self.played.as_ref().map_or(0.0, |played| played.status().progress)
    }

    #[func]
    fn send(&mut self, event: Variant) -> bool {
        let played = self.played.as_mut().ok_or_else(no_match);
        report(played.and_then(|played| played.send(json::from_variant(&event)?))).is_some()
    }

    #[func]
    fn get_shared(&self, name: GString, owner_type: GString, owner_id: i64) -> Variant {
        let owner = match (&*owner_type.to_string(), u32::try_from(owner_id)) {
            ("Room", _) => Ok(Owner::Room),
            ("Player", Ok(player)) => Ok(Owner::Player(PlayerId(player))),
            ("Entity", _) => Ok(Owner::Entity(entity_id(owner_id))),
            (other, _) => {
                Err(format!("{other:?} {owner_id} is no owner. There are: Room, Player, Entity"))
            }
        };
        let (Some(owner), Some(played)) = (report(owner), &self.played) else {
            return Variant::nil();
        };
        json::to_variant(&played.shared(owner, &name.to_string()))
    }

    #[func]
    fn get_setup(&self) -> Variant {
        let text = self.played.as_ref().ok_or_else(no_match).and_then(|played| played.setup());
        let setup =
            text.and_then(|text| serde_json::from_str(&text).map_err(|error| error.to_string()));
        json::to_variant(&report(setup).unwrap_or_default())
    }

    #[func]
    fn get_figures(&self) -> Variant {
        let figures = self.played.as_ref().map(|played| played.figures()).unwrap_or_default();
        json::to_variant(&serde_json::to_value(figures).unwrap_or_default())
    }

    #[func]
    fn get_replay_seconds(&self) -> f64 {
        self.replay_time().0
    }

    #[func]
    fn get_replay_duration(&self) -> f64 {
        self.replay_time().1
    }

    #[func]
    fn seek(&mut self, seconds: f64, speed: f64) {
        if let Some(played) = &mut self.played {
            played.seek(seconds, speed);
        }
    }
}

impl ForetickMatch {
    fn start(&mut self, start: Start) -> Result<(), String> {
        let kinds: Vec<_> = EXPORTED.game.kinds.iter().map(|(name, _)| name.as_str()).collect();
        for (kind, scene) in self.scenes.iter_shared() {
            if !kinds.contains(&&*kind.to_string()) {
                return Err(format!(
                    "the game has no kind \"{kind}\". It has: {}",
                    kinds.join(", ")
                ));
            }
            if scene.try_to::<Gd<PackedScene>>().is_err() {
                return Err(format!("scenes[\"{kind}\"] must be a PackedScene, not {scene}"));
            }
        }
        self.leave();
        // The server does not pause with the tree.
        self.base_mut().set_process_mode(ProcessMode::ALWAYS);
        foretick_keep_loaded::keep_loaded();
        self.played = Some((EXPORTED.game.start)(start));
        Ok(())
    }

    fn replay_time(&self) -> (f64, f64) {
        self.played.as_ref().and_then(|played| played.status().replay_time).unwrap_or_default()
    }

    fn follow_scene(&mut self) {
        let name = |kind: usize| EXPORTED.game.kinds[kind].0.to_variant();
        let instantiate =
            |kind| self.scenes.get(&name(kind))?.try_to::<Gd<PackedScene>>().ok()?.instantiate();
        for change in
            self.instances.follow(self.played.as_deref(), self.pixels_per_metre, instantiate)
        {
            match change {
                Change::Spawned(id, kind, node) => {
                    if let Some(node) = &node {
                        self.base_mut().add_child(node);
                    }
                    self.emit("spawned", vslice![id.0.cast_signed(), name(kind), node]);
                }
                Change::Teleported(id) => self.emit("teleported", vslice![id.0.cast_signed()]),
                Change::Despawned(id, node) => {
                    if let Some(mut node) = node.filter(Gd::is_instance_valid) {
                        node.queue_free();
                    }
                    self.emit("despawned", vslice![id.0.cast_signed()]);
                }
            }
        }
    }

    fn signal(&mut self, notice: AnyNotice) {
        match notice {
            AnyNotice::MapChanged => {}
            AnyNotice::Event { event, .. } => {
                self.emit("event_received", &[json::to_variant(&event)])
            }
            AnyNotice::Effect { id, by, effect, age, .. } => {
                let effect = json::to_variant(&effect);
                self.emit(
                    "effect_raised",
                    vslice![id.cast_signed(), by.0.cast_signed(), effect, age],
                );
            }
            AnyNotice::Cancelled(id) => self.emit("effect_cancelled", vslice![id.cast_signed()]),
            AnyNotice::Shared(key) => {
                let (owner, id) = match key.owner {
                    Owner::Player(player) => ("Player", player.0.into()),
                    Owner::Entity(id) => ("Entity", id.0.cast_signed()),
                    _ => ("Room", 0),
                };
                let value = self.get_shared(key.name().into(), owner.into(), id);
                self.emit("shared_changed", vslice![key.name(), owner, id, value]);
            }
            AnyNotice::Shot(shot) => {
                let vector =
                    |at: DVec3| Vector3::from_array(at.to_array().map(|axis| axis as real));
                let to = shot.ray.at(shot.hit.map_or(shot.ray.range, |hit| hit.distance));
                let victim =
                    shot.victim().map(|id| id.0.cast_signed().to_variant()).unwrap_or_default();
                self.emit("shot", vslice![vector(shot.ray.origin), vector(to), victim]);
            }
            AnyNotice::Corrected(correction) => {
                let (cause, _, fields) = explain(&correction.cause);
                let fields = json::to_variant(&fields.into());
                self.emit("corrected", vslice![cause, correction.distance, fields]);
            }
        }
    }

    /// Handlers may call this node meanwhile.
    fn emit(&mut self, signal: &str, arguments: &[Variant]) {
        self.base_mut().emit_signal(signal, arguments);
    }
}

fn entity_id(id: i64) -> EntityId {
    EntityId(id.cast_unsigned())
}

fn no_match() -> String {
    "no match has been joined".into()
}

/// Resolves `res://` and `user://`.
fn real_path(path: &GString) -> String {
    // gdext has this class only with its whole API, which takes minutes longer to build.
    let settings = Engine::singleton().get_singleton("ProjectSettings");
    settings
        .map_or(path.to_variant(), |mut it| it.call("globalize_path", &[path.to_variant()]))
        .to_string()
}

/// Shows an error in Godot's debugger and its log.
fn report<T>(outcome: Result<T, String>) -> Option<T> {
    outcome.inspect_err(|error| godot_error!("ForetickMatch: {error}")).ok()
}
