//! Join tokens: JSON Web Tokens (RFC 7519) from the game's backend or from an identity provider.

mod keys;
mod signer;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use foretick_proto::text::plain;
use foretick_shared_sim::Claims;
use foretick_transport::read_text;
use serde_json::{Map, Value};

pub use self::keys::KeyError;
use self::keys::{Key, Material, public_keys, secret_bytes};
pub use self::signer::TokenSigner;
use crate::lock;

/// The claims that mean something to the server, and the other ones that RFC 7519 registers.
const RESERVED: [&str; 9] = ["sub", "aud", "room", "exp", "spectator", "nbf", "iat", "iss", "jti"];
const AUDIENCE: &str = "foretick";
/// How far the issuer's clock may be from ours.
const LEEWAY_SECONDS: f64 = 5.0;
/// The most characters of `sub`, as in OpenID Connect.
const MAX_SUB: usize = 255;

/// What a valid token grants.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "identity")]
pub struct Pass {
    /// The claim `sub`: 1 to 255 characters of plain text.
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

/// What a server checks join tokens with: one key or several. The key decides the algorithm, and a token never does.
#[derive(Clone)]
#[doc(alias = "JWKS")]
pub struct TokenKey {
    /// With the text that they came from, if that was a file's.
    keys: Arc<Mutex<(Vec<Key>, String)>>,
    file: Option<PathBuf>,
    issuer: Option<String>,
    audience: Option<String>,
}

impl TokenKey {
    fn new(keys: Vec<Key>) -> Self {
        let keys = Arc::new(Mutex::new((keys, String::new())));
        Self { keys, file: None, issuer: None, audience: None }
    }

    /// For HS256, keyed with `text` less the white space around it.
    pub fn secret(text: &str) -> Result<Self, KeyError> {
        let material = Material::Secret(secret_bytes(text)?.to_vec());
        Ok(Self::new(vec![Key { id: None, material }]))
    }

    /// For EdDSA, from each `PUBLIC KEY` section that is for it.
    pub fn ed25519_public_pem(text: &str) -> Result<Self, KeyError> {
        let sections = text.split_inclusive("-----END PUBLIC KEY-----");
        let own = sections.filter_map(|text| Some(&text[text.rfind("-----BEGIN PUBLIC KEY")?..]));
        let all = own.flat_map(public_keys).flatten();
        let keys: Vec<_> = all.filter(|key| matches!(key.material, Material::Ed25519(_))).collect();
        (!keys.is_empty()).then(|| Self::new(keys)).ok_or(KeyError::NotPublicKey)
    }

    /// For RS256, ES256 and EdDSA, from up to 32 public keys in PEM or as a JWKS.
    pub fn public(text: &str) -> Result<Self, KeyError> {
        public_keys(text).map(Self::new).map_err(KeyError::Unusable)
    }

    /// The same from a file, which a server reads again when it changes. A bad file leaves the old keys in place.
    pub fn public_file(path: impl Into<PathBuf>) -> Result<Self, KeyError> {
        let key = Self { file: Some(path.into()), ..Self::new(Vec::new()) };
        key.reload().map(|_| key)
    }

    /// Admits only tokens with this `iss`. They then need no `room`, and the `admit` hook decides who goes where.
    #[must_use]
    pub fn issuer(self, issuer: impl Into<String>) -> Self {
        Self { issuer: Some(issuer.into()), ..self }
    }

    /// Admits tokens with this `aud` in place of `foretick`. They then need no `room` either.
    #[must_use]
    pub fn audience(self, audience: impl Into<String>) -> Self {
        Self { audience: Some(audience.into()), ..self }
    }

    /// Reads its file, if it has one. Returns how many keys there are now, if that has changed.
    pub(crate) fn reload(&self) -> Result<Option<usize>, KeyError> {
        let Some(path) = &self.file else { return Ok(None) };
        let text = read_text(path).map_err(KeyError::Unusable)?;
        let mut held = lock(&self.keys);
        if text == held.1 && !held.0.is_empty() {
            return Ok(None);
        }
        let named = |why| KeyError::Unusable(format!("{}: {why}", path.display()));
        *held = (public_keys(&text).map_err(named)?, text);
        Ok(Some(held.0.len()))
    }

    /// Checks that `token` admits a player to `room` at `now`, give or take 5 s. The error is for
    /// that player to read, and quotes nothing of the token.
    pub fn verify(&self, token: &str, room: &str, now: SystemTime) -> Result<Pass, String> {
        let mut claims = self.open(token.trim())?;
        claims.retain(|name, value| !(value.is_null() && RESERVED.contains(&name.as_str())));
        check_times(&claims, seconds_since_epoch(now))?;
        if let Some(issuer) = &self.issuer
            && claims.get("iss").is_none_or(|named| named != issuer)
        {
            return Err(format!("the token's issuer, `iss`, is not {issuer:?}"));
        }
        let audience = self.audience.as_deref().unwrap_or(AUDIENCE);
        if !match claims.get("aud") {
            Some(Value::Array(named)) => named.iter().any(|named| named == audience),
            named => named.is_some_and(|named| named == audience),
        } {
            return Err(format!("the token's audience, `aud`, is not {audience:?}"));
        }
        match claims.get("room").map(Value::as_str) {
            Some(Some(named)) if named == room => {}
            Some(Some(_)) => return Err(format!("the token is for another room than {room:?}")),
            None if self.issuer.is_some() || self.audience.is_some() => {}
            _ => return Err("the token has no `room` as text".into()),
        }
        let player = name("sub", claims.get("sub").and_then(Value::as_str), MAX_SUB)?.to_owned();
        let mut own = Claims::default();
        let others = claims.iter().filter(|(name, _)| !RESERVED.contains(&name.as_str()));
        others.for_each(|(name, value)| own.set(name, value));
        match claims.get("spectator").map_or(Some(false), Value::as_bool) {
            Some(spectator) => Ok(Pass { player, spectator, claims: own }),
            None => Err("the token's `spectator` is neither true nor false".into()),
        }
    }

    /// The claims of a token that one of its keys vouches for.
    fn open(&self, token: &str) -> Result<Map<String, Value>, String> {
        const MALFORMED: &str = "the token is not a signed JWT";
        let (signed, signature) = token.rsplit_once('.').ok_or(MALFORMED)?;
        let (header, claims) = signed.split_once('.').ok_or(MALFORMED)?;
        let header = decode_object(header).ok_or(MALFORMED)?;
        let [algorithm, id] = ["alg", "kid"].map(|name| header.get(name).and_then(Value::as_str));
        let mut keys = lock(&self.keys).0.clone();
        keys.retain(|key| algorithm.is_some_and(|it| key.material.algorithm().contains(&it)));
        if keys.is_empty() {
            return Err(format!("the token is not signed with {}", self.algorithms()));
        }
        keys.retain(|key| key.id.as_deref().zip(id).is_none_or(|(ours, theirs)| ours == theirs));
        if keys.is_empty() {
            return Err("the token's `kid` names no key that this server has".into());
        }
        if header.contains_key("crit") {
            return Err("the token needs an extension, in `crit`, that this server lacks".into());
        }
        let signature = URL_SAFE_NO_PAD.decode(signature).map_err(|_| MALFORMED)?;
        if !keys.iter().any(|key| key.material.has_signed(signed.as_bytes(), &signature)) {
            return Err("the token's signature does not match this server's key".into());
        }
        Ok(decode_object(claims).ok_or(MALFORMED)?)
    }

    fn algorithms(&self) -> String {
        let mut names: Vec<_> =
            lock(&self.keys).0.iter().map(|key| key.material.algorithm()[0]).collect();
        names.sort_unstable();
        names.dedup();
        names.join(" or ")
    }
}

impl PartialEq for TokenKey {
    fn eq(&self, other: &Self) -> bool {
        let parts = |key: &Self| {
            (lock(&key.keys).0.clone(), key.file.clone(), key.issuer.clone(), key.audience.clone())
        };
        parts(self) == parts(other)
    }
}

impl Eq for TokenKey {}

impl fmt::Debug for TokenKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TokenKey({})", self.algorithms())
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

/// A name that was cut or cleaned could become another player's, and take that seat. So it is refused.
fn name<'a>(claim: &str, text: Option<&'a str>, most: usize) -> Result<&'a str, String> {
    text.filter(|text| !text.is_empty() && plain(text, most) == *text).ok_or_else(|| {
        format!("the token's `{claim}` must be a string of 1 to {most} characters of plain text")
    })
}
