//! Fast multiplayer games over QUIC: an authoritative server, and clients that predict, reconcile
//! and interpolate.
//!
//! | To | Use |
//! |---|---|
//! | write a game | [`Game`], and [`Replicate`](derive@Replicate) for its state and its input |
//! | get a server, bots, a lab and replays on the command line | [`cli::run`] |
//! | join from a game engine's frame loop | [`Client`] |
//! | join from a browser | [`web`] |
//! | host from your own program | [`Server`] |
//! | test under latency and loss, in virtual time | [`lab::Lab`] |
//! | move characters and bodies through a level | [`movement`], [`level`] |

#[cfg(not(target_family = "wasm"))]
pub mod cli;

#[cfg(not(target_family = "wasm"))]
pub use foretick_client::{Bots, Client, ConnectSettings, Connecting, SendError};
pub use foretick_client::{
    Buffers, Cause, ClientSettings, ClientStats, Correction, Corrections, Desync, DesyncError,
    EffectId, Figures, Notice, Reproduction, Session, Techniques,
};
pub use foretick_proto::control::{Farewell, Reason, Token};
pub use foretick_proto::link::{Link, LinkError};
pub use foretick_proto::replay::{Replay, ReplayError};
#[cfg(not(target_family = "wasm"))]
pub use foretick_server::{
    KeyError, Pass, RoomSettings, RoomStats, Server, ServerError, ServerSettings, ServerStats,
    TokenKey, TokenSigner, verify_replay,
};
#[doc(hidden)]
pub use foretick_shared_sim::derive;
pub use foretick_shared_sim::{
    Audience, Bot, Entity, EntityId, Game, Hit, PlayerId, Ray, Receipt, Replicate, Rng, Scene,
    Shot, Step, Tick, World, glam, movement,
};
#[cfg(not(target_family = "wasm"))]
pub use foretick_transport::{CertificateFiles, Fingerprint, FingerprintError};

#[doc(inline)]
pub use foretick_arena as arena;
#[cfg(not(target_family = "wasm"))]
#[doc(inline)]
pub use foretick_lab as lab;

/// Builds a game's client for the browser. docs/browser.md is the manual.
pub mod web {
    pub use foretick_web::{Extension, View, export};
}

/// Reads glTF, GLB and OBJ files into collision meshes.
pub mod level {
    pub use foretick_level::{LoadError, LoadOptions, UpAxis, load, write_obj};
}
