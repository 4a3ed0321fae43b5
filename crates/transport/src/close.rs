//! The reason that goes with the close of a QUIC connection.

use bytes::Bytes;
use foretick_proto::control::{self, Farewell, PREFIX, Reason};
use quinn_proto::{ConnectionError, TransportErrorCode};

/// The TLS alerts that concern a certificate.
const CERTIFICATE_ALERTS: [u8; 8] = [42, 43, 44, 45, 46, 48, 49, 51];

/// The reason to close a connection with, which [`explain`] reads at the other end.
pub fn close_reason(farewell: &Farewell) -> Bytes {
    Bytes::from(control::frame(farewell)).split_off(PREFIX)
}

/// Says why a connection ended. With [`Reason::Unreachable`], neither end meant it to.
pub fn explain(error: &ConnectionError) -> Farewell {
    let about_certificate =
        |code| CERTIFICATE_ALERTS.map(TransportErrorCode::crypto).contains(&code);
    match error {
        ConnectionError::ApplicationClosed(close) => control::parse(&close.reason)
            .unwrap_or_else(|_| Reason::Left.because("the other end closed the connection")),
        ConnectionError::TransportError(error) if about_certificate(error.code) => {
            Reason::Certificate
                .because(format!("the server's certificate was not accepted: {}", error.reason))
        }
        ConnectionError::ConnectionClosed(close) if about_certificate(close.error_code) => {
            Reason::Certificate.because("the client did not accept the server's certificate")
        }
        ConnectionError::TimedOut => Reason::Unreachable.because("the other end fell silent"),
        ConnectionError::LocallyClosed => Reason::Left.because("this end closed the connection"),
        error => Reason::Unreachable.because(format!("the connection failed: {error}")),
    }
}
