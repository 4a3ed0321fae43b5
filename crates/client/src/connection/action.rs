//! What a connection asks of its driver.

use foretick_proto::control::Farewell;
use foretick_proto::setup::{PackedSetup, SetupHash};

/// Names one dial, and the transport connection that comes of it. They count up from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DialId(pub u32);

/// Something for the driver to do.
#[derive(Debug, PartialEq)]
pub enum Action {
    /// Connect to the server's address of this index, with a stream and datagrams. Answer with
    /// [`opened`](super::Connection::opened) or [`closed`](super::Connection::closed).
    Dial(DialId, usize),
    /// Write these bytes to the stream.
    Write(DialId, Vec<u8>),
    /// Close the connection or give up the dial. Unless the reason is `Unreachable`, the server
    /// takes that for leaving.
    Close(DialId, Farewell),
    /// Look for the game with this setup in a cache, and answer with
    /// [`loaded`](super::Connection::loaded).
    Find(SetupHash),
    /// Build the game from this setup, and answer in the same way.
    Build(PackedSetup),
}
