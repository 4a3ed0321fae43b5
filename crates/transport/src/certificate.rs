//! One certificate with its key: read from files, or made on the spot.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustls::Error::InvalidCertificate;
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::CertifiedKey;
use rustls::{CertificateError, RootCertStore};

use crate::endpoint::provider;
use crate::{Fingerprint, read_text};

/// A browser accepts a pinned certificate only if it is valid for under 14 days in all.
const VALID_FOR: Duration = Duration::from_secs(13 * 24 * 3600);
/// A certificate is valid from this long before it is first served, for clients whose clock is behind.
const BACKDATED: Duration = Duration::from_secs(24 * 3600);

/// Where a server's certificate and its private key are, in PEM. They may be the same file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CertificateFiles {
    chain: PathBuf,
    key: PathBuf,
}

impl CertificateFiles {
    /// `chain` has the server's certificate first, and then any that lead to its authority.
    pub fn new(chain: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        Self { chain: chain.into(), key: key.into() }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Certificate {
    pub key: Arc<CertifiedKey>,
    pub fingerprint: Fingerprint,
}

impl Certificate {
    /// A new one on the curve P-256, to be served from `start` on.
    pub fn self_signed(start: SystemTime) -> Result<Self, String> {
        let make = || -> Result<Self, Box<dyn std::error::Error>> {
            let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
            let mut params = rcgen::CertificateParams::new(["localhost".to_owned()])?;
            params.not_before = (start - BACKDATED).into();
            params.not_after = params.not_before + VALID_FOR;
            let chain = vec![params.self_signed(&key)?.der().clone()];
            Ok(Self::new(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?)
        };
        make().map_err(|error| format!("cannot make a certificate: {error}"))
    }

    /// The error names the file, and quotes nothing from it. One that is not valid yet is refused
    /// if it `replaces` another.
    pub fn read(
        CertificateFiles { chain, key }: &CertificateFiles,
        now: SystemTime,
        replaces: bool,
    ) -> Result<Self, String> {
        let certificates = read_chain(chain)?;
        let fault = |fault| format!("{}: {fault}", chain.display());
        if !check(&certificates[0], now).map_err(fault)? && replaces {
            return Err(fault("the certificate is not valid yet"));
        }
        let secret = PrivateKeyDer::from_pem_slice(read_text(key)?.as_bytes())
            .map_err(|_| format!("{} holds no unencrypted private key in PEM", key.display()))?;
        Self::new(certificates, secret).map_err(|error| {
            let (key, chain) = (key.display(), chain.display());
            match error {
                rustls::Error::InconsistentKeys(_) => {
                    format!("the key in {key} is not that of the first certificate in {chain}")
                }
                error => format!("cannot use the certificate {chain} with the key {key}: {error}"),
            }
        })
    }

    fn new(
        chain: Vec<CertificateDer<'static>>,
        key: PrivateKeyDer<'static>,
    ) -> Result<Self, rustls::Error> {
        let key = Arc::new(CertifiedKey::from_der(chain, key, &provider())?);
        Ok(Self { fingerprint: Fingerprint::of(key.end_entity_cert()?), key })
    }
}

/// Finds what no client that goes by authority would accept, whichever it trusts. Returns whether
/// the certificate's time has come.
fn check(certificate: &CertificateDer<'_>, now: SystemTime) -> Result<bool, &'static str> {
    use CertificateError::{Expired, ExpiredContext, NotValidYet, NotValidYetContext};
    let parsed = ParsedCertificate::try_from(certificate)
        .map_err(|_| "the certificate must be X.509 version 3, with a subjectAltName")?;
    let now =
        UnixTime::since_unix_epoch(now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default());
    // With no authorities this always fails, but it looks at the dates first.
    match verify_server_cert_signed_by_trust_anchor(&parsed, &RootCertStore::empty(), &[], now, &[])
    {
        Err(InvalidCertificate(Expired | ExpiredContext { .. })) => {
            Err("the certificate has expired")
        }
        Err(InvalidCertificate(NotValidYet | NotValidYetContext { .. })) => Ok(false),
        _ => Ok(true),
    }
}

/// The certificates in a PEM file, of which there is at least one.
pub(crate) fn read_chain(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let chain: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(read_text(path)?.as_bytes()).collect();
    chain
        .ok()
        .filter(|chain| !chain.is_empty())
        .ok_or_else(|| format!("{} holds no certificate in PEM", path.display()))
}
