//! Reads a QUIC stream without waiting.

use bytes::Bytes;
use foretick_proto::control::{Farewell, Reason};
use quinn_proto::{Connection, ReadError, StreamId};

/// Up to `most` of a stream's next bytes, if any have come.
///
/// # Errors
/// If the peer has finished the stream, which is its goodbye, or broken it off.
pub fn read_bytes(
    connection: &mut Connection,
    stream: StreamId,
    most: usize,
) -> Result<Option<Bytes>, Farewell> {
    let broken = || Reason::Unreachable.because("the client broke off its stream");
    let mut stream = connection.recv_stream(stream);
    let mut chunks = stream.read(true).map_err(|_| broken())?;
    let chunk = chunks.next(most);
    // The flush that follows sends any new window.
    let _ = chunks.finalize();
    match chunk {
        Ok(Some(chunk)) => Ok(Some(chunk.bytes)),
        Ok(None) => Err(Reason::Left.because("the client left")),
        Err(ReadError::Blocked) => Ok(None),
        Err(ReadError::Reset(_)) => Err(broken()),
    }
}
