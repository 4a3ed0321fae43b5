use std::time::Duration;

use super::*;

const SECRET: &str = "0123456789abcdef0123456789abcdef";
// OpenSSL made these keys for the tests, and PyJWT 2.15 the tokens.
const PRIVATE: &str = "-----BEGIN PRIVATE KEY-----
MC4CAQAwBQYDK2VwBCIEIAVYlOwR9i4zNAx5GmUF0BBadBoOy4b2r60l7KyAmTwE
-----END PRIVATE KEY-----
";
const PUBLIC: &str = "-----BEGIN PUBLIC KEY-----
MCowBQYDK2VwAyEAnOMOAYflrXtXfLFKjLVRPJYuajRF0GeyFKRwXFxO9jE=
-----END PUBLIC KEY-----
";
const X25519: &str = "-----BEGIN PUBLIC KEY-----
MCowBQYDK2VuAyEAFM2SQBhdZr7ScTuQ4Zg3gs4/7Z9PQ0M9jkS10jnF3GY=
-----END PUBLIC KEY-----
";
const HS256: &str = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJhZGEiLCJhdWQiOiJmb3JldGljayIsInJvb20iOiJvbmUiLCJleHAiOjIwMDAwMDAwMDB9.lhjM8_Z-bka9NxrADJr9dhD-6mTQcQ38NauGUfsWijQ";
const EDDSA: &str = "eyJhbGciOiJFZERTQSIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJhZGEiLCJhdWQiOiJmb3JldGljayIsInJvb20iOiJvbmUiLCJleHAiOjIwMDAwMDAwMDB9.B9P7AWlMtwbhOTMt-96O0OM7PCeNal3rqB2tRIpUnl7AcKnlfx12gRmIiUhXQLxHcla44PrmfYaaODGyxywpAw";

fn at(seconds: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(seconds)
}

fn pass(spectator: bool) -> Pass {
    Pass { spectator, ..Pass::new("ada") }
}

fn keys() -> [(TokenKey, TokenSigner, &'static str); 2] {
    let (public, private) = (PUBLIC.replace('\n', "\r\n"), PRIVATE.replace('\n', "\r\n"));
    [
        (
            TokenKey::secret(&format!(" {SECRET}\r\n")).unwrap(),
            TokenSigner::secret(SECRET).unwrap(),
            HS256,
        ),
        (
            TokenKey::ed25519_public_pem(&public).unwrap(),
            TokenSigner::ed25519_private_pem(&private).unwrap(),
            EDDSA,
        ),
    ]
}

/// Verifies, at the time 1000, a good token with these changes. A null takes a claim out.
fn verdict(header: Value, changes: Value) -> Result<Pass, String> {
    let mut claims = json!({"sub": "ada", "aud": "foretick", "room": "one", "exp": 2000});
    let fields = claims.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    let token = TokenSigner::secret(SECRET).unwrap().seal(&header, &claims);
    TokenKey::secret(SECRET).unwrap().verify(&token, "one", at(1000))
}

#[test]
fn tokens_are_those_of_other_tools() {
    for (key, signer, theirs) in keys() {
        assert_eq!(key.verify(theirs, "one", at(1_900_000_000)), Ok(pass(false)));
        assert_eq!(signer.sign(&pass(false), "one", at(2_000_000_000)).unwrap(), theirs);
        let watching = signer.sign(&pass(true), "one", at(100)).unwrap();
        assert_eq!(key.verify(&watching, "one", at(0)), Ok(pass(true)));
    }
}

#[test]
fn no_changed_or_shortened_token_gets_in() {
    for (key, _, good) in keys() {
        for place in 0..good.len() {
            let (before, after) = (&good[..place], &good[place + 1..]);
            let changed = ["A", "B", ".", "é"].map(|other| format!("{before}{other}{after}"));
            for bad in changed.iter().map(String::as_str).chain([before]).filter(|&t| t != good) {
                assert!(key.verify(bad, "one", at(0)).unwrap_err().contains("token"), "{bad}");
            }
        }
    }
}

#[test]
fn the_key_decides_the_algorithm() {
    let [(secret, ..), (public, ..)] = keys();
    assert!(secret.verify(EDDSA, "one", at(0)).unwrap_err().contains("HS256"));
    assert!(public.verify(HS256, "one", at(0)).unwrap_err().contains("EdDSA"));
    for header in [json!({"alg": "none"}), json!({"alg": "hs256"}), json!({})] {
        assert!(verdict(header, json!({})).unwrap_err().contains("HS256"));
    }
    assert!(
        verdict(json!({"alg": "HS256", "crit": ["x"]}), json!({})).unwrap_err().contains("crit")
    );
}

#[test]
fn claims_follow_the_standard() {
    let header = || json!({"alg": "HS256", "kid": "7"});
    for changes in [
        json!({"aud": ["chat", "foretick"]}),
        json!({"exp": 995.5}),
        json!({"nbf": 1005, "iat": 1005, "iss": "us", "spectator": false}),
    ] {
        assert_eq!(verdict(header(), changes), Ok(pass(false)));
    }
    for (changes, cause) in [
        (json!({"exp": 995}), "expired"),
        (json!({"exp": -1}), "expired"),
        (json!({"exp": 1.7e12}), "milliseconds"),
        (json!({"exp": null}), "no `exp`"),
        (json!({"exp": "2000"}), "`exp` is not a number"),
        (json!({"nbf": 1005.5}), "not valid yet"),
        (json!({"aud": ["chat"]}), "`aud`"),
        (json!({"aud": null}), "`aud`"),
        (json!({"room": "One"}), "another room"),
        (json!({"room": null}), "no `room`"),
        (json!({"sub": 7}), "`sub`"),
        (json!({"sub": ""}), "`sub`"),
        (json!({"sub": "a\nb"}), "`sub`"),
        (json!({"sub": "a".repeat(65)}), "`sub`"),
        (json!({"spectator": "false"}), "`spectator`"),
    ] {
        let error = verdict(header(), changes).unwrap_err();
        assert!(error.contains(cause) && error.contains("token"), "{error}, for {cause}");
    }
}

#[test]
fn what_is_no_key_is_refused_and_a_key_is_never_shown() {
    assert_eq!(TokenKey::secret("  0123456789abcde  "), Err(KeyError::ShortSecret));
    assert_eq!(TokenKey::secret(&format!("{SECRET}\u{fffd}")), Err(KeyError::BinarySecret));
    assert_eq!(TokenKey::secret(PUBLIC), Err(KeyError::PemAsSecret));
    for text in ["", SECRET, PRIVATE, X25519] {
        assert_eq!(TokenKey::ed25519_public_pem(text), Err(KeyError::NotPublicKey));
    }
    assert_eq!(TokenSigner::ed25519_private_pem(PUBLIC).err(), Some(KeyError::NotPrivateKey));
    let [(key, signer, _), _] = keys();
    assert_eq!(format!("{key:?} {signer:?}"), "TokenKey(HS256) TokenSigner(HS256)");
}
