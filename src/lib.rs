//! Fast multiplayer games over QUIC: an authoritative server, and clients that predict, reconcile
//! and interpolate.
//!
//! | To | Use |
//! |---|---|
//! | write a game | [`Game`], and [`Replicate`](derive@Replicate) for its state and its input |
//! | get a server, bots, a lab and replays on the command line | [`cli::run`] |
//! | join from a game engine's frame loop | [`Client`], or [`engine::Match`], which also hosts and replays |
//! | join from a browser | [`web`] |
//! | host from your own program | [`Server`] |
//! | test under latency and loss, in virtual time | [`lab::Lab`] |
//! | move characters and bodies through a level | [`movement`], [`level`] |
//!
//! A whole game, and a test of it over a mobile link:
//!
//! ```
//! use foretick::prelude::*;
//!
//! #[derive(Clone, Debug, Default, PartialEq, Replicate)]
//! struct Stick { #[net(precision = 0.01, min = -1, max = 1)] way: Vec2 }
//!
//! #[derive(Clone, Debug, Default, PartialEq, Replicate)]
//! struct Dot { #[net(position, precision = 0.001)] at: Vec2 }
//!
//! struct Dots;
//!
//! impl Game for Dots {
//!     const NAME: &str = "dots";
//!     type Input = Stick;
//!     type State = Dot;
//!     type Setup = (); type Event = (); type Effect = (); type Secrets = (); type Brain = ();
//!
//!     fn new(_: ()) -> Result<Self, String> { Ok(Dots) }
//!
//!     fn join(&self, world: &mut World<Self>, player: PlayerId) {
//!         world.spawn_for(player, Dot::default());
//!     }
//!
//!     // The server runs this, and so does each client, ahead of the server.
//!     fn step(&self, set: &mut [Entity<Dot>], step: &mut Step<Self>) {
//!         for dot in set {
//!             let way = step.input(dot).map_or(Vec2::ZERO, |stick| stick.way);
//!             dot.state.at += way * 5.0 * step.dt;
//!         }
//!     }
//! }
//!
//! let mut lab = Lab::<Dots>::new(&(), RoomSettings::default())?;
//! let mobile = Link::named("mobile").unwrap();
//! let player = lab.add(Peer::scripted(mobile, |_, _| Stick { way: Vec2::X }))?;
//! lab.run(std::time::Duration::from_secs(10));
//!
//! assert!(lab.world().entity_of(player).unwrap().state.at.x > 40.0);
//! assert_eq!(lab.summary().clients.corrections.desync, 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The same over real QUIC, with the bundled game, a server in this process and a frame loop:
//!
//! ```
//! use foretick::arena::{Arena, Input, Mode, Setup};
//! use foretick::{Client, ConnectSettings, Server, ServerSettings};
//!
//! let mut settings = ServerSettings::default();
//! settings.listen.set_port(0);
//! let server = Server::start::<Arena>(&Setup::built_in(Mode::Free), settings)?;
//! let mut client = Client::<Arena>::connect(ConnectSettings::to(server.address())).wait()?;
//!
//! let me = client.player();
//! while client.draw().entity_of(me).is_none() {
//!     client.update(&Input::default())?;
//!     while let Some(notice) = client.poll() {
//!         println!("{notice:?}");
//!     }
//!     std::thread::sleep(std::time::Duration::from_millis(8));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(not(target_family = "wasm"))]
pub mod cli;
#[cfg(not(target_family = "wasm"))]
pub mod engine;

#[cfg(not(target_family = "wasm"))]
pub use foretick_client::{Bots, Client, ConnectSettings, Connecting};
pub use foretick_client::{
    Buffers, Cause, ClientSettings, ClientStats, Correction, Corrections, Desync, DesyncError,
    EffectId, Figures, Notice, Reproduction, Session, Techniques,
};
pub use foretick_link::{Link, LinkError};
pub use foretick_proto::control::{Farewell, Reason, Token};
pub use foretick_proto::replay::{Fields, Replay, ReplayError};
#[cfg(not(target_family = "wasm"))]
pub use foretick_server::{
    Applicant, Hooks, KeyError, Pass, Poster, RoomSettings, RoomStats, Server, ServerError,
    ServerSettings, ServerStats, TokenKey, TokenSigner, verify_replay,
};
#[doc(hidden)]
pub use foretick_shared_sim::derive;
pub use foretick_shared_sim::{
    Audience, Bot, Claims, Entity, EntityId, Game, Hit, Owner, PlayerId, Posted, Presence, Ray,
    Receipt, Replicate, Request, RequestError, Rng, Scene, SendError, SharedKey, SharedValues,
    Shot, Step, Tick, World, WorldError, glam, movement,
};
#[cfg(not(target_family = "wasm"))]
pub use foretick_transport::{CertificateFiles, Fingerprint, FingerprintError};

#[doc(inline)]
pub use foretick_arena as arena;
#[cfg(not(target_family = "wasm"))]
#[doc(inline)]
pub use foretick_lab as lab;

#[cfg(feature = "physics")]
#[doc(inline)]
pub use foretick_physics as physics;

/// The names that a game's author meets: `use foretick::prelude::*;`.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::glam::{DVec3, Quat, Vec2, Vec3};
    #[doc(no_inline)]
    pub use crate::{
        Audience, Bot, Entity, EntityId, Game, Link, Notice, Owner, PlayerId, Ray, Replicate,
        Scene, Step, Tick, World,
    };
    #[doc(no_inline)]
    #[cfg(not(target_family = "wasm"))]
    pub use crate::{
        Client, ConnectSettings, Hooks, RoomSettings, Server, ServerSettings,
        lab::{Lab, Peer},
    };
}

/// Builds a game's client for the browser. docs/browser.md is the manual.
pub mod web {
    pub use foretick_web::{Extension, View, export};
}

/// Reads glTF, GLB and OBJ files into collision meshes.
pub mod level {
    pub use foretick_level::{
        Convention, LoadError, LoadOptions, Selection, UpAxis, load, load_selection, write_obj,
    };
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
