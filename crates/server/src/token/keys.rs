//! The keys that tokens are checked with.
//!
//! `jsonwebtoken` reads them from PEM and JWKs, and ring checks the signatures. That crate's own checking needs
//! a crypto provider for the whole process, which is not a library's to choose: a program that has chosen
//! the other one would panic. It also reads the system's clock, and lacks the name `Ed25519`.

use jsonwebtoken::jwk::{AlgorithmParameters, EllipticCurve, Jwk};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, DecodingKeyKind};
use ring::hmac;
use ring::signature::{
    ECDSA_P256_SHA256_FIXED, ED25519, RSA_PKCS1_2048_8192_SHA256, RsaPublicKeyComponents,
    UnparsedPublicKey,
};
use serde_json::Value;

/// The least bytes of a secret, and the least that RFC 7518 allows.
const SECRET_BYTES: (usize, usize) = (16, 32);
/// The most keys in a file. A token that names none is tried with each.
const MOST_KEYS: usize = 32;
const KINDS: &str = "RSA of 2048 bits or more, P-256 or Ed25519";

/// Why a text cannot serve as a key. It never quotes the text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// The secret could be guessed from one token.
    #[error(
        "a token secret needs at least {} bytes; `openssl rand -hex 32` makes one", SECRET_BYTES.0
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
    /// The same for a public key in another form: a JWK, a JWKS, OpenSSH's, or PEM's base64 alone.
    #[error("a token secret was expected, and this is a public key, with which anyone could sign")]
    PublicAsSecret,
    /// Public keys cannot be read, for this reason.
    #[error("{0}")]
    Unusable(String),
}

#[derive(Clone, PartialEq, Eq)]
pub struct Key {
    /// The `kid` that a JWK gives it.
    pub id: Option<String>,
    pub material: Material,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Material {
    Secret(Vec<u8>),
    Ed25519(Vec<u8>),
    P256(Vec<u8>),
    RsaDer(Vec<u8>),
    Rsa(Vec<u8>, Vec<u8>),
}

impl Material {
    fn of(key: &DecodingKey) -> Option<Self> {
        use DecodingKeyKind::{RsaModulusExponent, SecretOrDer};
        // Some publishers put a zero in front of a number, which ring refuses.
        let number = |bytes: &[u8]| bytes.iter().copied().skip_while(|&byte| byte == 0).collect();
        Some(match (key.family(), key.kind()) {
            (AlgorithmFamily::Ed, SecretOrDer(x)) if x.len() == 32 => Self::Ed25519(x.clone()),
            (AlgorithmFamily::Ec, SecretOrDer(xy)) if xy.len() == 65 => Self::P256(xy.clone()),
            (AlgorithmFamily::Rsa, SecretOrDer(der)) if der.len() > 256 => {
                Self::RsaDer(der.clone())
            }
            (_, RsaModulusExponent { n, e }) if n.len() >= 256 => Self::Rsa(number(n), number(e)),
            _ => return None,
        })
    }

    /// The names of its one algorithm.
    pub fn algorithm(&self) -> &'static [&'static str] {
        match self {
            Self::Secret(_) => &["HS256"],
            Self::Ed25519(_) => &["EdDSA", "Ed25519"],
            Self::P256(_) => &["ES256"],
            Self::RsaDer(_) | Self::Rsa(..) => &["RS256"],
        }
    }

    pub fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        let check =
            |algorithm, key| UnparsedPublicKey::new(algorithm, key).verify(message, signature);
        match self {
            Self::Secret(key) => {
                hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, key), message, signature)
            }
            Self::Ed25519(key) => check(&ED25519, key),
            Self::P256(key) => check(&ECDSA_P256_SHA256_FIXED, key),
            Self::RsaDer(key) => check(&RSA_PKCS1_2048_8192_SHA256, key),
            Self::Rsa(n, e) => RsaPublicKeyComponents { n, e }.verify(
                &RSA_PKCS1_2048_8192_SHA256,
                message,
                signature,
            ),
        }
        .is_ok()
    }
}

pub fn secret_bytes(text: &str) -> Result<&[u8], KeyError> {
    let text = text.trim();
    let as_pem = format!("-----BEGIN PUBLIC KEY-----\n{text}\n-----END PUBLIC KEY-----");
    let is_ssh =
        ["ssh-ed25519 ", "ssh-rsa ", "ecdsa-sha2-"].iter().any(|kind| text.starts_with(kind));
    match text {
        _ if text.contains("-----BEGIN ") => Err(KeyError::PemAsSecret),
        _ if is_ssh || text.contains("\"kty\"") || from_pem(&as_pem).is_ok() => {
            Err(KeyError::PublicAsSecret)
        }
        _ if text.contains(char::REPLACEMENT_CHARACTER) => Err(KeyError::BinarySecret),
        _ if text.len() < SECRET_BYTES.0 => Err(KeyError::ShortSecret),
        _ => {
            if text.len() < SECRET_BYTES.1 {
                tracing::warn!(
                    "the token secret has under {} bytes, so it may be guessed from a token; `openssl rand -hex 32` makes a good one",
                    SECRET_BYTES.1
                );
            }
            Ok(text.as_bytes())
        }
    }
}

/// The keys in PEM, a JWKS or a JWK, of which there is at least one. The error quotes nothing.
pub fn public_keys(text: &str) -> Result<Vec<Key>, String> {
    let keys = if text.trim_start().starts_with('{') { from_jwks(text) } else { from_pem(text) }?;
    match keys.len() {
        0 => Err(format!("expected public keys for signatures, in PEM or as a JWKS: {KINDS}")),
        1..=MOST_KEYS => Ok(keys),
        count => Err(format!("there are {count} keys, and the limit is {MOST_KEYS}")),
    }
}

fn from_pem(text: &str) -> Result<Vec<Key>, String> {
    let read = |(number, section): (usize, &str)| {
        if section.contains("PRIVATE KEY-----") {
            return Err(format!(
                "key {number} is private, and a game server needs only the public one"
            ));
        }
        let pem = format!("-----BEGIN {section}");
        [DecodingKey::from_rsa_pem, DecodingKey::from_ec_pem, DecodingKey::from_ed_pem]
            .iter()
            .find_map(|read| Material::of(&read(pem.as_bytes()).ok()?))
            .map(|material| Key { id: None, material })
            .ok_or_else(|| {
                format!("key {number} is not a whole public key in PEM, or is not {KINDS}")
            })
    };
    text.split("-----BEGIN ").enumerate().skip(1).map(read).collect()
}

/// A provider's set may also hold keys for encryption or for other algorithms. Those are passed over.
fn from_jwks(text: &str) -> Result<Vec<Key>, String> {
    let set: Value = serde_json::from_str(text).map_err(|error| format!("not JSON: {error}"))?;
    if set["jwks_uri"].is_string() {
        return Err("this is a provider's configuration; its keys are at its `jwks_uri`".into());
    }
    let listed = set["keys"].as_array().map_or(std::slice::from_ref(&set), Vec::as_slice);
    let mut keys = Vec::new();
    for (number, fields) in (1..).zip(listed) {
        let damaged = || format!("key {number} is not a whole JWK");
        let jwk: Jwk = serde_json::from_value(fields.clone()).map_err(|_| damaged())?;
        let is_known = match &jwk.algorithm {
            AlgorithmParameters::EllipticCurve(key) => key.curve == EllipticCurve::P256,
            AlgorithmParameters::OctetKeyPair(key) => key.curve == EllipticCurve::Ed25519,
            other => matches!(other, AlgorithmParameters::RSA(_)),
        };
        let may_verify =
            fields["key_ops"].as_array().is_none_or(|all| all.contains(&"verify".into()));
        if !is_known || !may_verify || fields["use"].as_str().is_some_and(|it| it != "sig") {
            continue;
        } else if fields["d"].is_string() {
            return Err(format!(
                "key {number} is private, and a game server needs only the public one"
            ));
        }
        let material = Material::of(&DecodingKey::from_jwk(&jwk).map_err(|_| damaged())?);
        let fits =
            |key: &Material| fields["alg"].as_str().is_none_or(|it| key.algorithm().contains(&it));
        keys.extend(material.filter(fits).map(|material| Key { id: jwk.common.key_id, material }));
    }
    Ok(keys)
}
