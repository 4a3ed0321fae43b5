//! Plays a Foretick game in Bevy. docs/bevy.md is the manual.
//!
//! Add a [`ForetickPlugin`], and insert a [`CurrentMatch`]. Each entity of the match is then a Bevy entity with a
//! [`Networked`], a [`Drawn`] state and a `Transform`. Write the [`LocalInput`], and read each [`Noticed`].

mod mirror;

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bevy_app::{App, Plugin, PostUpdate};
use bevy_ecs::prelude::*;
use bevy_transform::TransformSystems;
pub use foretick::engine::{Match, Phase};
use foretick::{EntityId, Game, Notice, PlayerId};

pub use mirror::EntityMap;

/// Mirrors the [`CurrentMatch`] of a game into the ECS.
pub struct ForetickPlugin<G>(PhantomData<G>);

impl<G> Default for ForetickPlugin<G> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<G: Game<Event: Sync, Effect: Sync>> Plugin for ForetickPlugin<G> {
    fn build(&self, app: &mut App) {
        app.insert_resource(LocalInput::<G>(G::Input::default()))
            .insert_resource(EntityMap::<G>::new())
            .add_message::<Noticed<G>>()
            .add_message::<PhaseChanged<G>>()
            .configure_sets(PostUpdate, ForetickSystems.before(TransformSystems::Propagate))
            .add_systems(
                PostUpdate,
                (advance::<G>, mirror::mirror::<G>).chain().in_set(ForetickSystems),
            );
    }
}

/// Sends the input and mirrors the scene. It runs in `PostUpdate`, so an input from `Update` shows in the same frame.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct ForetickSystems;

/// The match being played. Insert it to begin, and remove it to leave, which despawns its entities.
#[derive(Resource)]
pub struct CurrentMatch<G: Game<Event: Sync, Effect: Sync>>(pub Match<G>);

/// What the player does. It holds until it is changed.
#[derive(Resource)]
pub struct LocalInput<G: Game>(pub G::Input);

/// An entity's state, as it is drawn in this frame. It is marked as changed only when it differs.
#[derive(Component)]
pub struct Drawn<G: Game>(pub G::State);

/// Marks an entity of the match.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Networked {
    /// Its id in the match.
    pub id: EntityId,
    /// The player whose input drives it.
    pub player: Option<PlayerId>,
    /// Whether that is this client.
    pub is_local: bool,
    /// When it changes, reset trails, springs and cameras.
    pub teleports: u8,
}

/// Something that has happened in the match.
#[derive(Message)]
pub struct Noticed<G: Game<Event: Sync, Effect: Sync>>(pub Notice<G>);

/// The match is in another phase. After [`Phase::Ended`], [`Match::farewell`] has the reason.
#[derive(Message)]
pub struct PhaseChanged<G: Game>(pub Phase, PhantomData<G>);

macro_rules! wraps {
    ($($outer:ident<$bound:path> => $inner:ty;)*) => {$(
        impl<G: $bound> Deref for $outer<G> {
            type Target = $inner;

            fn deref(&self) -> &$inner {
                &self.0
            }
        }

        impl<G: $bound> DerefMut for $outer<G> {
            fn deref_mut(&mut self) -> &mut $inner {
                &mut self.0
            }
        }
    )*};
}
wraps! {
    CurrentMatch<Game<Event: Sync, Effect: Sync>> => Match<G>;
    LocalInput<Game> => G::Input;
    Drawn<Game> => G::State;
}

fn advance<G: Game<Event: Sync, Effect: Sync>>(
    current: Option<ResMut<CurrentMatch<G>>>,
    input: Res<LocalInput<G>>,
    mut notices: MessageWriter<Noticed<G>>,
    mut phases: MessageWriter<PhaseChanged<G>>,
    mut told: Local<Option<Phase>>,
) {
    let Some(mut current) = current else { return *told = None };
    current.update(&input);
    notices.write_batch(std::iter::from_fn(|| current.poll()).map(Noticed));
    let phase = current.phase();
    if told.replace(phase) != Some(phase) {
        phases.write(PhaseChanged(phase, PhantomData));
    }
}
