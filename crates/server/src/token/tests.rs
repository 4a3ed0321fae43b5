use std::time::Duration;

use serde_json::json;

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

/// Verifies, at the time 1000, a good token with these changes.
fn verdict(header: Value, changes: Value) -> Result<Pass, String> {
    verdict_of(TokenKey::secret(SECRET).unwrap(), header, changes)
}

fn verdict_of(key: TokenKey, header: Value, changes: Value) -> Result<Pass, String> {
    let mut claims = json!({"sub": "ada", "aud": "foretick", "room": "one", "exp": 2000});
    let fields = claims.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    let token = TokenSigner::secret(SECRET).unwrap().seal(&header, &claims);
    key.verify(&token, "one", at(1000))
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
        json!({"nbf": null, "spectator": null, "iss": null}),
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
        (json!({"sub": "a".repeat(256)}), "`sub`"),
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

#[test]
fn a_providers_token_needs_its_issuer_and_audience_and_no_room() {
    let key = TokenKey::secret(SECRET).unwrap().issuer("https://id.example/").audience("game");
    let verdict = |changes: Value| {
        let mut claims = json!({"iss": "https://id.example/", "aud": ["game"], "room": null});
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        verdict_of(key.clone(), json!({"alg": "HS256"}), claims)
    };
    assert_eq!(verdict(json!({"sub": "é".repeat(255)})), Ok(Pass::new("é".repeat(255))));
    let mut bot = pass(false);
    bot.claims.set("iss", &"https://id.example/");
    bot.claims.set("aud", &"game");
    let token = TokenSigner::secret(SECRET).unwrap().sign(&bot, "one", at(100)).unwrap();
    assert_eq!(key.verify(&token, "one", at(0)), Ok(pass(false)));
    for (changes, cause) in [
        (json!({"iss": "https://id.example"}), "`iss`"),
        (json!({"iss": null}), "`iss`"),
        (json!({"aud": "foretick"}), "`aud`"),
        (json!({"room": "two"}), "another room"),
        (json!({"room": 1}), "no `room`"),
    ] {
        assert!(verdict(changes).unwrap_err().contains(cause), "{cause}");
    }
}

fn jwk(id: &str) -> Value {
    json!({"kty": "OKP", "crv": "Ed25519", "kid": id, "x": "nOMOAYflrXtXfLFKjLVRPJYuajRF0GeyFKRwXFxO9jE"})
}

#[test]
fn a_set_is_chosen_from_by_kid_and_its_keys_for_other_uses_are_passed_over() {
    let with = |mut key: Value, name: &str, value: Value| {
        key[name] = value;
        key
    };
    let set = json!({"keys": [
        with(jwk("other"), "x", "A".repeat(43).into()),
        with(jwk("enc"), "use", "enc".into()),
        with(jwk("wrap"), "key_ops", json!(["wrapKey"])),
        with(jwk("rsa"), "alg", "RS256".into()),
        {"kty": "oct", "kid": "oct", "k": "c2VjcmV0"},
        {"kty": "AKP", "kid": "future"},
        with(jwk("ours"), "alg", "Ed25519".into()),
    ]});
    let (key, [_, (_, signer, _)]) = (TokenKey::public(&set.to_string()).unwrap(), keys());
    let claims = json!({"sub": "ada", "aud": "foretick", "room": "one", "exp": 2000});
    let verdict = |alg: &str, kid: Option<&str>| {
        key.verify(&signer.seal(&json!({"alg": alg, "kid": kid}), &claims), "one", at(0))
    };
    for (alg, kid) in [("EdDSA", Some("ours")), ("Ed25519", Some("ours")), ("EdDSA", None)] {
        assert_eq!(verdict(alg, kid), Ok(pass(false)));
    }
    assert!(verdict("EdDSA", Some("other")).unwrap_err().contains("signature"));
    for kid in ["enc", "wrap", "rsa", "oct", "future"] {
        assert!(verdict("EdDSA", Some(kid)).unwrap_err().contains("`kid`"), "{kid}");
    }
    assert!(verdict("HS256", Some("oct")).unwrap_err().ends_with("signed with EdDSA"));
}

#[test]
fn every_key_in_a_file_counts_and_a_bad_file_leaves_the_old_ones() {
    let other = PUBLIC.replace("nOMO", "AAAA");
    let both = format!("# old\n{other}# new\n{PUBLIC}");
    let admits = |key: &TokenKey| key.verify(EDDSA, "one", at(0)).is_ok();
    assert!(admits(&TokenKey::ed25519_public_pem(&both).unwrap()));

    let file = tempfile::NamedTempFile::new().unwrap();
    assert!(TokenKey::public_file(file.path()).is_err());
    std::fs::write(&file, &other).unwrap();
    let key = TokenKey::public_file(file.path()).unwrap();
    assert_eq!((key.reload(), admits(&key)), (Ok(None), false));
    std::fs::write(&file, &both).unwrap();
    assert_eq!((key.reload(), admits(&key)), (Ok(Some(2)), true));
    for (bad, cause) in [
        ("", "expected public keys"),
        (&both[..both.len() - 40], "key 2 is not a whole"),
        (PRIVATE, "key 1 is private"),
        (X25519, "key 1 is not"),
        ("{\"keys\": [", "not JSON"),
        ("{\"keys\": []}", "expected public keys"),
        ("{\"jwks_uri\": \"https://id.example/keys\"}", "`jwks_uri`"),
        (&PUBLIC.repeat(33), "the limit is 32"),
    ] {
        std::fs::write(&file, bad).unwrap();
        let error = key.reload().unwrap_err().to_string();
        assert!(error.contains(cause) && admits(&key), "{error}");
    }
}

#[test]
fn a_public_key_in_any_form_is_no_secret() {
    let (bare, set) = (PUBLIC.lines().nth(1).unwrap(), json!({"keys": [jwk("1")]}).to_string());
    for text in [bare, &set, &jwk("1").to_string(), "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAA"] {
        assert_eq!(TokenKey::secret(text), Err(KeyError::PublicAsSecret), "{text}");
    }
}
