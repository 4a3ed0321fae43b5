//! Join tokens: JSON Web Tokens (RFC 7519) signed with HS256 or EdDSA.
//!
//! The `jsonwebtoken` crate brings aws-lc or the `rsa` crate, or else takes a provider for the
//! whole process, which is not a library's to install. So ring, which QUIC needs anyway, does the
//! two signatures, and the envelope is read here.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use foretick_proto::control::{MAX_NAME, MAX_TOKEN};
use foretick_proto::text::plain;
use foretick_shared_sim::Claims;
use ring::hmac;
use ring::signature::{ED25519, Ed25519KeyPair, UnparsedPublicKey};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{PrivatePkcs8KeyDer, SubjectPublicKeyInfoDer};
use serde_json::{Map, Value, json};

/// The claims that mean something to the server, and the other ones that RFC 7519 registers.
const RESERVED: [&str; 9] = ["sub", "aud", "room", "exp", "spectator", "nbf", "iat", "iss", "jti"];
const AUDIENCE: &str = "foretick";
/// How far the issuer's clock may be from ours.
const LEEWAY_SECONDS: f64 = 5.0;
const LEAST_SECRET_BYTES: usize = 16;
/// The DER that stands before the 32 bytes of every Ed25519 public key (RFC 8410).
const ED25519_PREFIX: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";

/// What a valid token grants.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "identity")]
pub struct Pass {
    /// The claim `sub`: 1 to 64 characters of plain text.
    pub player: String,
    /// The claim `spectator`, or false without it.
    pub spectator: bool,
    /// The claims that are the game's own.
    pub claims: Claims,
}

impl Pass {
    /// The right of `player` to play.
    pub fn new(player: impl Into<String>) -> Self {
        Self { player: player.into(), spectator: false, claims: Claims::default() }
    }
}

/// Why a text cannot serve as a key. It never quotes the text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// The secret could be guessed from one token.
    #[error(
        "a token secret needs at least {LEAST_SECRET_BYTES} bytes; `openssl rand -hex 32` makes one"
    )]
    ShortSecret,
    /// Bytes were lost in decoding the secret, so nobody else would arrive at the same key.
    #[error("a token secret must be text in Unicode; `openssl rand -hex 32` makes one")]
    BinarySecret,
    /// As a secret, a public key would let everyone who has it sign.
    #[error("a token secret was expected, and this is a key in PEM")]
    PemAsSecret,
    /// The text holds no Ed25519 public key.
    #[error("expected an Ed25519 public key in PEM, as `openssl pkey -pubout` writes it")]
    NotPublicKey,
    /// The text holds no Ed25519 private key.
    #[error(
        "expected an unencrypted Ed25519 private key in PEM, as `openssl genpkey -algorithm ed25519` writes it"
    )]
    NotPrivateKey,
}

/// What a server checks join tokens with. The key decides the algorithm, and a token never does.
#[derive(Clone, PartialEq, Eq)]
pub struct TokenKey(Checking);

#[derive(Clone, PartialEq, Eq)]
enum Checking {
    Secret(Vec<u8>),
    Public([u8; 32]),
}

impl TokenKey {
    /// For HS256, keyed with `text` less the white space around it.
    pub fn secret(text: &str) -> Result<Self, KeyError> {
        Ok(Self(Checking::Secret(secret_bytes(text)?.to_vec())))
    }

    /// For EdDSA, from a `PUBLIC KEY` section.
    pub fn ed25519_public_pem(text: &str) -> Result<Self, KeyError> {
        let der = SubjectPublicKeyInfoDer::from_pem_slice(text.trim().as_bytes()).ok();
        der.and_then(|der| der.strip_prefix(ED25519_PREFIX)?.try_into().ok())
            .map(|key| Self(Checking::Public(key)))
            .ok_or(KeyError::NotPublicKey)
    }

    /// Checks that `token` admits a player to `room` at `now`, give or take 5 s. The error is for
    /// that player to read, and quotes nothing of the token.
    pub fn verify(&self, token: &str, room: &str, now: SystemTime) -> Result<Pass, String> {
        let claims = self.open(token.trim())?;
        check_times(&claims, seconds_since_epoch(now))?;
        let is_ours = |audience: &Value| audience == AUDIENCE;
        if !match claims.get("aud") {
            Some(Value::Array(audiences)) => audiences.iter().any(is_ours),
            audience => audience.is_some_and(is_ours),
        } {
            return Err(format!("the token's audience, `aud`, is not \"{AUDIENCE}\""));
        }
        match claims.get("room").and_then(Value::as_str) {
            Some(named) if named == room => {}
            Some(_) => return Err(format!("the token is for another room than {room:?}")),
            None => return Err("the token has no `room` as text".into()),
        }
        // A name that was cut or cleaned could become another player's, and take that seat.
        let player = claims.get("sub").and_then(Value::as_str).filter(|name| is_name(name));
        let player = player.ok_or_else(|| not_a_name("sub"))?.to_owned();
        let mut own = Claims::default();
        let others = claims.iter().filter(|(name, _)| !RESERVED.contains(&name.as_str()));
        others.for_each(|(name, value)| own.set(name, value));
        match claims.get("spectator").map_or(Some(false), Value::as_bool) {
            Some(spectator) => Ok(Pass { player, spectator, claims: own }),
            None => Err("the token's `spectator` is neither true nor false".into()),
        }
    }

    /// The claims of a token that this key vouches for.
    fn open(&self, token: &str) -> Result<Map<String, Value>, String> {
        const MALFORMED: &str = "the token is not a signed JWT";
        let (signed, signature) = token.rsplit_once('.').ok_or(MALFORMED)?;
        let (header, claims) = signed.split_once('.').ok_or(MALFORMED)?;
        let header = decode_object(header).ok_or(MALFORMED)?;
        if header.get("alg").is_none_or(|named| named != self.algorithm()) {
            return Err(format!("the token is not signed with {}", self.algorithm()));
        }
        if header.contains_key("crit") {
            return Err("the token needs an extension, in `crit`, that this server lacks".into());
        }
        let signature = URL_SAFE_NO_PAD.decode(signature).map_err(|_| MALFORMED)?;
        let signed = signed.as_bytes();
        match &self.0 {
            Checking::Secret(secret) => {
                hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, secret), signed, &signature)
            }
            Checking::Public(key) => {
                UnparsedPublicKey::new(&ED25519, key).verify(signed, &signature)
            }
        }
        .map_err(|_| "the token's signature does not match this server's key")?;
        Ok(decode_object(claims).ok_or(MALFORMED)?)
    }

    fn algorithm(&self) -> &'static str {
        match self.0 {
            Checking::Secret(_) => "HS256",
            Checking::Public(_) => "EdDSA",
        }
    }
}

impl fmt::Debug for TokenKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TokenKey({})", self.algorithm())
    }
}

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
        for (claim, name) in [("sub", pass.player.as_str()), ("room", room)] {
            if !is_name(name) {
                return Err(not_a_name(claim));
            }
        }
        let expires = seconds_since_epoch(expires).ceil() as u64;
        let mut claims = json!({"sub": pass.player, "aud": AUDIENCE, "room": room, "exp": expires});
        if pass.spectator {
            claims["spectator"] = true.into();
        }
        for name in pass.claims.names() {
            if RESERVED.contains(&name) {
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

    fn seal(&self, header: &Value, claims: &Value) -> String {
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

fn secret_bytes(text: &str) -> Result<&[u8], KeyError> {
    match text.trim() {
        text if text.contains("-----BEGIN ") => Err(KeyError::PemAsSecret),
        text if text.contains(char::REPLACEMENT_CHARACTER) => Err(KeyError::BinarySecret),
        text if text.len() < LEAST_SECRET_BYTES => Err(KeyError::ShortSecret),
        text => Ok(text.as_bytes()),
    }
}

fn decode_object(part: &str) -> Option<Map<String, Value>> {
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(part).ok()?).ok()
}

fn check_times(claims: &Map<String, Value>, now: f64) -> Result<(), String> {
    let time = |claim: &str| {
        let seconds = claims.get(claim).map(|value| value.as_f64().ok_or(()));
        seconds
            .transpose()
            .map_err(|()| format!("the token's `{claim}` is not a number of seconds"))
    };
    let expiry = time("exp")?.ok_or("the token has no `exp`")?;
    // In seconds that is past the year 5000, and in milliseconds it was in 1973.
    if expiry > 1e11 {
        return Err("the token's `exp` must be in seconds, and looks like milliseconds".into());
    }
    if now >= expiry + LEEWAY_SECONDS {
        return Err("the token has expired".into());
    }
    if time("nbf")?.is_some_and(|start| now < start - LEEWAY_SECONDS) {
        return Err("the token is not valid yet".into());
    }
    Ok(())
}

fn seconds_since_epoch(time: SystemTime) -> f64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && plain(text, MAX_NAME) == text
}

fn not_a_name(claim: &str) -> String {
    format!("the token's `{claim}` must be a string of 1 to {MAX_NAME} characters of plain text")
}

#[cfg(test)]
mod tests;
