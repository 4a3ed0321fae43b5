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
        match self {
            Self::Anyone => Ok(Pinned::new(None, None)),
            Self::Pinned(pin) => Ok(Pinned::new(Some(*pin), None)),
            Self::Authority(path) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(read_chain(path)?);
                let builder =
                    WebPkiServerVerifier::builder_with_provider(roots.into(), provider().into());
                let empty = |_| format!("{} has no authority to check with", path.display());
                Ok(builder.build().map_err(empty)?)
            }
            Self::System => {
                let system = rustls_platform_verifier::Verifier::new(provider().into());
                let empty = |error| format!("the system has no authority to check with: {error}");
                Ok(Arc::new(system.map_err(empty)?))
            }
        }
    }

    /// One that also accepts the certificate with this fingerprint.
    pub(crate) fn verifier_or(
        &self,
        pin: Option<Fingerprint>,
    ) -> Result<Arc<dyn ServerCertVerifier>, String> {
        match (pin, self.verifier()) {
            (Some(_), Ok(authorities)) => Ok(Pinned::new(pin, Some(authorities))),
            (Some(_), Err(_)) if matches!(self, Self::System) => Ok(Pinned::new(pin, None)),
            (_, verifier) => verifier,
        }
    }
}

/// Accepts the certificate with this fingerprint, or with none given, any. Either way the server
/// must prove that it holds the certificate's key.
#[derive(Debug)]
struct Pinned {
    fingerprint: Option<Fingerprint>,
    /// What judges any other certificate.
    otherwise: Option<Arc<dyn ServerCertVerifier>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Pinned {
    fn new(
        fingerprint: Option<Fingerprint>,
        otherwise: Option<Arc<dyn ServerCertVerifier>>,
    ) -> Arc<Self> {
        let algorithms = provider().signature_verification_algorithms;
        Arc::new(Self { fingerprint, otherwise, algorithms })
    }
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match &self.otherwise {
            _ if self.fingerprint.is_none_or(|wanted| wanted == Fingerprint::of(certificate)) => {
                Ok(ServerCertVerified::assertion())
            }
            Some(other) => other.verify_server_cert(certificate, chain, name, ocsp, now),
            None => Err(rustls::CertificateError::ApplicationVerificationFailure.into()),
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
