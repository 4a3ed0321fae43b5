//! Framed messages on a QUIC stream, and the reason that goes with a close.

use foretick_proto::control::{self, Farewell, Reason};
use quinn::{
    Connection, ConnectionError, ReadError, ReadExactError, RecvStream, TransportErrorCode,
};

/// The TLS alerts that concern a certificate.
const CERTIFICATE_ALERTS: [u8; 7] = [42, 43, 44, 45, 46, 48, 49];

/// Reads one message after another.
pub struct Reader {
    stream: RecvStream,
    limit: usize,
}

impl Reader {
    /// Reads messages of up to `limit` bytes.
    pub fn new(stream: RecvStream, limit: usize) -> Self {
        Self { stream, limit }
    }

    /// The next message's body. If this is cancelled, the stream is of no more use.
    ///
    /// # Errors
    /// If the stream or the connection ends, or the message is too large.
    pub async fn next(&mut self) -> Result<Vec<u8>, Farewell> {
        let mut length = [0; 4];
        self.fill(&mut length).await?;
        let length = u32::from_le_bytes(length) as usize;
        if length > self.limit {
            return Err(Reason::Malformed.because(format!(
                "a message of {length} bytes is over the limit of {}",
                self.limit
            )));
        }
        let mut body = vec![0; length];
        self.fill(&mut body).await.map(|()| body)
    }

    async fn fill(&mut self, buffer: &mut [u8]) -> Result<(), Farewell> {
        self.stream.read_exact(buffer).await.map_err(|error| match error {
            ReadExactError::ReadError(ReadError::ConnectionLost(error)) => explain(&error),
            _ => Reason::Left.because("the other end said goodbye"),
        })
    }
}

/// Closes a connection, with a reason that [`explain`] reads at the other end.
pub fn close(connection: &Connection, farewell: &Farewell) {
    connection.close(0u8.into(), &control::frame(farewell)[4..]);
}

/// Says why a connection ended.
pub fn explain(error: &ConnectionError) -> Farewell {
    let about_certificate =
        |code| CERTIFICATE_ALERTS.map(TransportErrorCode::crypto).contains(&code);
    match error {
        ConnectionError::ApplicationClosed(close) => control::parse(&close.reason)
            .unwrap_or_else(|_| Reason::Left.because("the other end closed the connection")),
        ConnectionError::TransportError(error) if about_certificate(error.code) => {
            Reason::Certificate
                .because("the server's certificate does not have the expected fingerprint")
        }
        ConnectionError::ConnectionClosed(close)
            if close.error_code == TransportErrorCode::CONNECTION_REFUSED =>
        {
            Reason::Full.because("the server is full, or is taking no new connections")
        }
        ConnectionError::TimedOut => Reason::Unreachable.because("the other end fell silent"),
        ConnectionError::LocallyClosed => Reason::Left.because("this end closed the connection"),
        error => Reason::Unreachable.because(format!("the connection failed: {error}")),
    }
}
