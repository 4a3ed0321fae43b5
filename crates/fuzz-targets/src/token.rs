//! Join tokens, and the files of keys that check them.

use std::time::{Duration, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use foretick_server::TokenKey;
use ring::hmac;

use crate::fixture::assert_plain;
use crate::script::{Script, blob};

const SECRET: &str = "a secret for fuzzing, and no other use";

/// Takes a header, claims and a file of keys. The first two are signed, so that they are read to the
/// end. Returns whether that token got in and the file had keys.
pub fn run(bytes: &[u8]) -> bool {
    let mut script = Script(bytes);
    let [header, claims, file] = [(); 3].map(|()| script.blob());
    let (file, now) = (String::from_utf8_lossy(file), UNIX_EPOCH + Duration::from_secs(1000));
    let signed = [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part)).join(".");
    let signature =
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, SECRET.as_bytes()), signed.as_bytes());
    let token = format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature));

    let key = TokenKey::secret(SECRET).expect("it is long enough");
    assert!(key.verify(&file, "room", now).is_err(), "a token that nobody signed got in");
    let verdict = key.issuer("us").verify(&token, "room", now);
    assert_plain(verdict.as_ref().map_or_else(String::as_str, |pass| &pass.player));

    let public = TokenKey::public(&file);
    for key in [&public, &TokenKey::ed25519_public_pem(&file)].into_iter().flatten() {
        assert!(key.verify(&token, "room", now).is_err(), "a public key took an HMAC");
    }
    TokenKey::secret(&file).ok();
    verdict.is_ok() && public.is_ok()
}

/// A good token, with each kind of key.
pub fn seeds() -> Vec<Vec<u8>> {
    let header = r#"{"alg":"HS256","kid":"1","typ":"JWT"}"#;
    let claims = r#"{"iss":"us","sub":"ada","aud":["foretick"],"exp":2000,"nbf":null,"team":[1]}"#;
    let [point, modulus] = [32, 256].map(|size| URL_SAFE_NO_PAD.encode(vec![0xc5; size]));
    let set = serde_json::json!({"keys": [
        {"kty": "OKP", "crv": "Ed25519", "alg": "Ed25519", "x": point},
        {"kty": "EC", "crv": "P-256", "use": "sig", "x": point, "y": point},
        {"kty": "RSA", "kid": "1", "key_ops": ["verify"], "n": modulus, "e": "AQAB"},
    ]});
    let pem = format!(
        "-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA{}=\n-----END PUBLIC KEY-----\n",
        "A".repeat(43)
    );
    let seed = |file: String| [header, claims, &file].map(|part| blob(part.as_bytes())).concat();
    [set.to_string(), pem].map(seed).into()
}
