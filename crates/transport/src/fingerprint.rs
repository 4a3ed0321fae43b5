//! What a certificate is pinned by.

use std::fmt;
use std::str::FromStr;

use foretick_proto::text::hex;
use rustls::pki_types::CertificateDer;
use sha2::{Digest, Sha256};

/// The SHA-256 of a certificate. It is written as 64 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Fingerprint([u8; 32]);

/// Text that is not a [`Fingerprint`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a certificate's fingerprint is 64 hexadecimal digits")]
#[non_exhaustive]
pub struct FingerprintError;

impl Fingerprint {
    pub(crate) fn of(certificate: &CertificateDer<'_>) -> Self {
        Self(Sha256::digest(certificate).into())
    }

    /// Its bytes, as a browser's `serverCertificateHashes` takes them.
    pub fn to_bytes(self) -> [u8; 32] {
        self.0
    }

    /// The server name by which a client asks for this certificate, even once it has been replaced.
    pub(crate) fn server_name(self) -> String {
        format!("{}.pinned.invalid", hex(&self.0[..16]))
    }
}

impl FromStr for Fingerprint {
    type Err = FingerprintError;

    /// Colons between the digits, as OpenSSL prints them, are allowed.
    fn from_str(text: &str) -> Result<Self, FingerprintError> {
        let digits: Option<Vec<u32>> =
            text.trim().chars().filter(|&c| c != ':').map(|c| c.to_digit(16)).collect();
        let digits = digits.filter(|digits| digits.len() == 64).ok_or(FingerprintError)?;
        Ok(Self(std::array::from_fn(|at| (digits[2 * at] << 4 | digits[2 * at + 1]) as u8)))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex(&self.0))
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
