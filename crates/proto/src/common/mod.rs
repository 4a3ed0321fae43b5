//! How clients follow the common set, in a game that predicts everyone.
//!
//! A client that has every input of a tick can run that tick itself. So the server writes one record for each tick, with
//! the inputs and what the rules changed, and one with the whole set only for a client that needs it. The records form
//! a stream of bytes, of which each snapshot carries a chunk.

mod patch;
mod records;
mod relay;
mod stream;

pub use patch::{Patch, hash};
pub use records::{Codec, Forwarded, Record, StateRecord, TickRecord};
pub use relay::{Relayed, read_relay, write_relay};
pub use stream::{Chunk, MAX_BACKLOG, Receiver, Sender};
