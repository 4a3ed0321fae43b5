//! A client's check of the server's certificate.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::Fingerprint;
use crate::certificate::read_chain;
use crate::endpoint::provider;

/// Which certificates a client accepts.
#[derive(Clone, Debug)]
pub enum Trust {
    /// Any. It is for loopback alone.
    Anyone,
    /// The one with this fingerprint, whatever its names and dates.
    Pinned(Fingerprint),
    /// One that an authority in this PEM file has signed for the server's name.
    Authority(PathBuf),
    /// One that any of the system's authorities has signed for the server's name.
    System,
}

impl Trust {
    /// The name to ask for, of a server at `host`.
    pub fn server_name(&self, host: &str) -> String {
        match self {
            Self::Anyone => "localhost".into(),
            Self::Pinned(fingerprint) => fingerprint.server_name(),
            Self::Authority(_) | Self::System => host.into(),
        }
    }

    pub(crate) fn verifier(&self) -> Result<Arc<dyn ServerCertVerifier>, String> {
        let algorithms = provider().signature_verification_algorithms;
        let (authorities, source) = match self {
            Self::Anyone => return Ok(Arc::new(Pinned { fingerprint: None, algorithms })),
            Self::Pinned(pin) => {
                return Ok(Arc::new(Pinned { fingerprint: Some(*pin), algorithms }));
            }
            Self::Authority(path) => (read_chain(path)?, path.display().to_string()),
            Self::System => (rustls_native_certs::load_native_certs().certs, "the system".into()),
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(authorities);
        match WebPkiServerVerifier::builder_with_provider(roots.into(), provider().into()).build() {
            Ok(verifier) => Ok(verifier),
            Err(_) => Err(format!("{source} has no authority to check a certificate with")),
        }
    }
}

/// Accepts the certificate with this fingerprint, or with none given, any. Either way the server
/// must prove that it holds the certificate's key.
#[derive(Debug)]
struct Pinned {
    fingerprint: Option<Fingerprint>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.fingerprint.is_none_or(|wanted| wanted == Fingerprint::of(certificate)) {
            true => Ok(ServerCertVerified::assertion()),
            false => Err(rustls::CertificateError::ApplicationVerificationFailure.into()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        by: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, by, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        by: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, by, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
