//! A server's certificates over time: the one that it serves, the next, and those that were.

use std::collections::VecDeque;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, SystemTime};

use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use crate::certificate::Certificate;
use crate::{CertificateFiles, Fingerprint};

/// How long each self-signed certificate is served, which is half the time that it has left.
const TURN: Duration = Duration::from_secs(6 * 24 * 3600);
/// The most that are kept for clients that have pinned them. Self-signed, that is a year's.
const MOST_KEPT: usize = 64;

/// It gives each handshake its certificate, and reads no clock.
#[derive(Debug)]
pub struct Keyring(RwLock<Keys>);

#[derive(Debug)]
struct Keys {
    /// The current one first, and never empty.
    served: VecDeque<Certificate>,
    successor: Successor,
}

#[derive(Clone, Debug)]
enum Successor {
    /// Made ahead of its turn, so that its fingerprint can be handed out early.
    SelfSigned(Certificate, SystemTime),
    Files(CertificateFiles),
}

impl Keyring {
    /// One with the certificate in `files`, or else with self-signed ones from `now` on.
    ///
    /// # Errors
    /// If the files do not hold a certificate and its key.
    pub fn new(files: Option<&CertificateFiles>, now: SystemTime) -> Result<Self, String> {
        let (first, successor) = match files {
            Some(files) => (Certificate::read(files, now, false)?, Successor::Files(files.clone())),
            None => (Certificate::self_signed(now)?, Successor::due_at(now + TURN)?),
        };
        Ok(Self(RwLock::new(Keys { served: [first].into(), successor })))
    }

    /// Those of the current certificate and, if it is known, of the next.
    pub fn fingerprints(&self) -> Vec<Fingerprint> {
        let keys = self.0.read().unwrap_or_else(PoisonError::into_inner);
        match &keys.successor {
            Successor::SelfSigned(next, _) => vec![keys.served[0].fingerprint, next.fingerprint],
            Successor::Files(_) => vec![keys.served[0].fingerprint],
        }
    }

    /// Moves on to the next certificate if its turn has come or the files have changed, and then
    /// returns its fingerprint.
    ///
    /// # Errors
    /// If the next cannot be had. The current one stays.
    pub fn renew(&self, now: SystemTime) -> Result<Option<Fingerprint>, String> {
        let successor = self.0.read().unwrap_or_else(PoisonError::into_inner).successor.clone();
        let (next, successor) = match successor {
            Successor::SelfSigned(_, due) if now < due => return Ok(None),
            Successor::SelfSigned(next, due) if now < due + TURN => {
                (next, Successor::due_at(due + TURN)?)
            }
            // The machine has slept through a whole turn.
            Successor::SelfSigned(..) => {
                (Certificate::self_signed(now)?, Successor::due_at(now + TURN)?)
            }
            Successor::Files(ref files) => (Certificate::read(files, now, true)?, successor),
        };
        let (mut keys, fingerprint) =
            (self.0.write().unwrap_or_else(PoisonError::into_inner), next.fingerprint);
        if keys.served[0].fingerprint == fingerprint {
            keys.served[0] = next;
            return Ok(None);
        }
        keys.served.push_front(next);
        keys.served.truncate(MOST_KEPT);
        keys.successor = successor;
        Ok(Some(fingerprint))
    }

    /// The pinned certificate that `name` asks for, or else the current one.
    fn choose(&self, name: Option<&str>) -> Certificate {
        let keys = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let next = match &keys.successor {
            Successor::SelfSigned(next, _) => Some(next),
            Successor::Files(_) => None,
        };
        let asked_for = |held: &&Certificate| name == Some(&held.fingerprint.server_name());
        keys.served.iter().chain(next).find(asked_for).unwrap_or(&keys.served[0]).clone()
    }
}

impl Successor {
    fn due_at(due: SystemTime) -> Result<Self, String> {
        Ok(Self::SelfSigned(Certificate::self_signed(due)?, due))
    }
}

impl ResolvesServerCert for Keyring {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        // A WebSocket's name is for any proxy in between, so its pin comes as its second protocol.
        let pin =
            hello.alpn().and_then(|mut all| all.nth(1)).and_then(|pin| str::from_utf8(pin).ok());
        Some(self.choose(pin.or(hello.server_name())).key)
    }
}

#[cfg(test)]
mod tests {
    use rustls::RootCertStore;
    use rustls::client::verify_server_cert_signed_by_trust_anchor as verify;
    use rustls::pki_types::UnixTime;
    use rustls::server::ParsedCertificate;

    use super::*;
    use crate::endpoint::provider;

    const DAY: Duration = Duration::from_secs(24 * 3600);

    fn is_valid(certificate: &Certificate, at: SystemTime) -> bool {
        let (der, mut roots) = (&certificate.key.cert[0], RootCertStore::empty());
        roots.add(der.clone()).unwrap();
        let at = UnixTime::since_unix_epoch(at.duration_since(SystemTime::UNIX_EPOCH).unwrap());
        let algorithms = provider().signature_verification_algorithms.all;
        verify(&ParsedCertificate::try_from(der).unwrap(), &roots, &[], at, algorithms).is_ok()
    }

    #[test]
    fn a_self_signed_certificate_is_renewed_with_days_to_spare_and_old_pins_hold() {
        let start = SystemTime::UNIX_EPOCH + 20_000 * DAY;
        let keyring = Keyring::new(None, start).unwrap();
        let (first, mut renewals) = (keyring.fingerprints()[0], 0);
        // The last step is a long sleep.
        for day in (0..40).chain([100]) {
            let (now, announced) = (start + day * DAY, keyring.fingerprints());
            renewals += keyring.renew(now).unwrap().iter().count();
            let served = keyring.choose(None);
            assert!(day == 100 || announced.contains(&served.fingerprint), "day {day}");
            assert!(is_valid(&served, now) && is_valid(&served, now + 5 * DAY), "day {day}");
            let span = (0..40).filter(|at| is_valid(&served, now - 20 * DAY + *at * DAY)).count();
            assert!(span <= 14, "a browser would refuse one that touches {span} days");
        }
        assert_eq!(renewals, 7);
        assert_ne!(keyring.fingerprints()[0], first);
        assert_eq!(keyring.choose(Some(&first.server_name())).fingerprint, first);
    }

    #[test]
    fn a_renewal_that_is_not_valid_yet_waits_for_its_time() {
        let (start, folder) = (SystemTime::UNIX_EPOCH + 20_000 * DAY, tempfile::tempdir().unwrap());
        let path = folder.path().join("both.pem");
        let issue = |from: SystemTime| {
            let mut params = rcgen::CertificateParams::new(["localhost".to_owned()]).unwrap();
            (params.not_before, params.not_after) = (from.into(), (from + 90 * DAY).into());
            let key = rcgen::KeyPair::generate().unwrap();
            let text = params.self_signed(&key).unwrap().pem() + &key.serialize_pem();
            std::fs::write(&path, text).unwrap();
        };
        issue(start - DAY);
        let keyring = Keyring::new(Some(&CertificateFiles::new(&path, &path)), start).unwrap();
        issue(start + DAY);
        assert!(keyring.renew(start).unwrap_err().contains("not valid yet"));
        assert!(is_valid(&keyring.choose(None), start));
        assert!(keyring.renew(start + 2 * DAY).unwrap().is_some());
    }
}
