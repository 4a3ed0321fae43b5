//! A server with no clock and no socket: the real server and the lab both run this.
//!
//! It is in two parts, so that each room can have a thread. [`Admission`] has every connection
//! without a seat. A [`HostedRoom`] has one room and its clients. They hand connections to each other
//! through a [`RoomChannel`]. A driver updates each part with the time, which is a span since any fixed
//! moment, and supplies the connections as a [`Transport`].

mod admission;
mod backend;
mod channel;
mod client;
mod connection;
mod directory;
mod disconnect;
mod gate;
mod handshake;
mod hosted_room;
mod map_transfer;
mod maps;
mod metrics;
mod plan;
mod requests;
mod room_metrics;
mod seats;
mod settings;
mod shared;
mod status;

pub use bytes::Bytes;

pub use self::admission::Admission;
pub use self::channel::RoomChannel;
pub use self::connection::Transport;
pub use self::gate::Verdict;
pub(crate) use self::gate::{Gate, Origin};
pub use self::hosted_room::{HostedRoom, Record};
pub use self::maps::Map;
pub use self::metrics::ServerStats;
pub use self::settings::{ServerError, ServerSettings};
pub use self::shared::{Host, Random};
pub use self::status::Status;
