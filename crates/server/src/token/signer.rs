//! Makes tokens, for tests, bots and small backends.

use std::fmt;
use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use foretick_proto::control::{MAX_NAME, MAX_TOKEN};
use ring::hmac;
use ring::signature::Ed25519KeyPair;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

use super::keys::{KeyError, secret_bytes};
use super::{AUDIENCE, MAX_SUB, Pass, RESERVED, name, seconds_since_epoch};

/// Makes join tokens, as a game's backend does.
pub struct TokenSigner(Signing);

enum Signing {
    Secret(hmac::Key),
    Private(Ed25519KeyPair),
}

impl TokenSigner {
    /// For HS256, keyed with `text` less the white space around it.
    pub fn secret(text: &str) -> Result<Self, KeyError> {
        Ok(Self(Signing::Secret(hmac::Key::new(hmac::HMAC_SHA256, secret_bytes(text)?))))
    }

    /// For EdDSA, from a `PRIVATE KEY` section.
    pub fn ed25519_private_pem(text: &str) -> Result<Self, KeyError> {
        let der = PrivatePkcs8KeyDer::from_pem_slice(text.trim().as_bytes()).ok();
        // OpenSSL leaves out the public half, which the checked constructor insists on.
        der.and_then(|der| Ed25519KeyPair::from_pkcs8_maybe_unchecked(der.secret_pkcs8_der()).ok())
            .map(|pair| Self(Signing::Private(pair)))
            .ok_or(KeyError::NotPrivateKey)
    }

    /// A token that grants `pass` in `room` until `expires`. It fails for a name or claims that
    /// no server would take.
    pub fn sign(&self, pass: &Pass, room: &str, expires: SystemTime) -> Result<String, String> {
        name("sub", Some(&pass.player), MAX_SUB).and(name("room", Some(room), MAX_NAME))?;
        let expires = seconds_since_epoch(expires).ceil() as u64;
        let mut claims = json!({"sub": pass.player, "aud": AUDIENCE, "room": room, "exp": expires});
        if pass.spectator {
            claims["spectator"] = true.into();
        }
        for name in pass.claims.names() {
            if RESERVED.contains(&name) && !matches!(name, "iss" | "aud") {
                return Err(format!("the claim `{name}` is reserved"));
            }
            claims[name] =
                pass.claims.get(name).ok_or_else(|| format!("the claim {name:?} is not JSON"))?;
        }
        match self.seal(&json!({"alg": self.algorithm(), "typ": "JWT"}), &claims) {
            token if token.len() > MAX_TOKEN => {
                Err(format!("the token would be over {MAX_TOKEN} bytes long"))
            }
            token => Ok(token),
        }
    }

    pub(super) fn seal(&self, header: &Value, claims: &Value) -> String {
        let signed =
            [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let signature = match &self.0 {
            Signing::Secret(key) => URL_SAFE_NO_PAD.encode(hmac::sign(key, signed.as_bytes())),
            Signing::Private(pair) => URL_SAFE_NO_PAD.encode(pair.sign(signed.as_bytes())),
        };
        format!("{signed}.{signature}")
    }

    fn algorithm(&self) -> &'static str {
        match self.0 {
            Signing::Secret(_) => "HS256",
            Signing::Private(_) => "EdDSA",
        }
    }
}

impl fmt::Debug for TokenSigner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TokenSigner({})", self.algorithm())
    }
}
