//! Tokens, keys and certificates, from the command line.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

use crate::process::{Running, bots, fails, folder, foretick, server, succeeds, wait_until};

#[test]
fn only_tokens_of_the_right_key_get_in_and_no_secret_is_logged() {
    for (make, checking, signing) in [
        ("key --secret KEY", "--token-secret-file ours", "--token-secret-file"),
        (
            "key --private KEY --public KEY.pub",
            "--token-public-key-file ours.pub",
            "--token-private-key-file",
        ),
    ] {
        let folder = folder(&[]);
        let tool = |args: &str| succeeds(foretick(args).current_dir(&folder)).trim().to_owned();
        tool(&make.replace("KEY", "ours"));
        tool(&make.replace("KEY", "theirs"));
        let host =
            Running::start(server(&format!("{checking} --log-level trace")).current_dir(&folder));
        let join = |args: &str| {
            let mut bots = bots(&host, &format!("--room one {args}"));
            bots.current_dir(&folder);
            bots
        };
        let [good, forged, elsewhere] = ["ours --room one", "theirs --room one", "ours --room two"]
            .map(|rest| tool(&format!("token --player ada {signing} {rest}")));

        succeeds(join("--seconds 0.1").env("FORETICK_TOKEN", &good));
        let mut said = fails(&mut join("--count 1"), 1, "token");
        said += &fails(&mut join(&format!("--token {forged}")), 1, "signature");
        said += &fails(&mut join(&format!("--token {elsewhere}")), 1, "another room");
        said += &fails(&mut join(&format!("--token {good} --count 2")), 2, "one bot");
        said += &succeeds(join("--help").env("FORETICK_TOKEN", &good));

        // Two processes that sign for themselves do not take each other's seats.
        let crowd =
            || Running::start(&mut join(&format!("{signing} ours --count 2 --seconds 300")));
        let _crowds = [crowd(), crowd()];
        wait_until("all four play", || host.next("second")["players"] == 4);

        host.logs("ada");
        said += &host.log();
        let key = std::fs::read_to_string(folder.path().join("ours")).unwrap();
        let key = key.lines().find(|line| !line.starts_with('-')).unwrap();
        let signatures =
            [&good, &forged, &elsewhere].map(|token| token.rsplit('.').next().unwrap());
        assert!(signatures.iter().chain([&key]).all(|secret| !said.contains(secret)), "{said}");
    }
}

#[test]
fn a_secret_saved_on_windows_is_the_same_secret_and_an_old_token_is_told_so() {
    const SECRET: &str = "0123456789abcdef0123456789abcdef";
    let folder = folder(&[]);
    let wide: Vec<_> =
        format!("\u{feff}{SECRET}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(folder.path().join("wide"), wide).unwrap();
    let host = Running::start(server("--token-secret-file wide").current_dir(&folder));
    let pass = foretick::Pass::new("ada");
    let old =
        foretick::TokenSigner::secret(SECRET).unwrap().sign(&pass, "main", std::time::UNIX_EPOCH);
    fails(bots(&host, "--token").arg(old.unwrap()), 1, "expired");
}

#[test]
fn a_key_is_never_overwritten_and_a_wrong_one_is_named_but_not_shown() {
    let folder = folder(&[("old", "hunter2")]);
    for args in
        ["key --secret old", "key --private old --public new", "key --private new --public old"]
    {
        fails(foretick(args).current_dir(&folder), 1, "old");
        assert_eq!(std::fs::read_to_string(folder.path().join("old")).unwrap(), "hunter2");
        assert!(!folder.path().join("new").exists());
    }
    for (flag, code) in
        [("--token-secret-file", 1), ("--token-public-key-file", 1), ("--config", 2)]
    {
        let message =
            fails(server(&format!("{flag} old --seconds 0")).current_dir(&folder), code, "old");
        assert!(!message.contains("hunter2"), "{message}");
    }
    for (variable, key) in [
        ("FORETICK_TOKEN_SECRET_FILE", "hunter2".repeat(4)),
        ("FORETICK_CERTIFICATE_KEY", "-----BEGIN PRIVATE KEY-----\nhunter2".into()),
    ] {
        let mut start = server("--seconds 0 --certificate old");
        let message = fails(start.env(variable, key), 1, variable);
        assert!(!message.contains("hunter2"), "{message}");
    }
    fails(&mut foretick("token --player ada"), 2, "--token-secret-file");
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        succeeds(foretick("key --secret new").current_dir(&folder));
        assert_eq!(folder.path().join("new").metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn a_short_secret_gets_a_warning_and_a_providers_flags_need_a_key() {
    let folder =
        folder(&[("short", "0123456789abcdef"), ("jwks", r#"{"keys": [{"kty": "RSA"}]}"#)]);
    Running::start(server("--token-secret-file short").current_dir(&folder)).logs("under 32 bytes");
    fails(server("--token-secret-file jwks").current_dir(&folder), 1, "public key");
    fails(&mut server("--token-issuer us"), 2, "needs a key");
    fails(server("--token-secret-file short --token-issuer=").current_dir(&folder), 2, "is empty");
    fails(&mut server("--websocket-proxy"), 2, "needs --websocket");
    fails(&mut server("--websocket 127.0.0.1:0 --websocket-proxy"), 2, "--open");
    fails(&mut server("--websocket wss://127.0.0.1:0"), 2, "not a URL");
}

#[test]
fn bots_on_a_websocket_alone_refuse_the_flags_that_would_do_nothing() {
    let host = Running::start(&mut server("--websocket 127.0.0.1:0"));
    let url = format!("wss://{}", host.ready("websocket"));
    let direct = |args: &str| foretick(&format!("bots --connect {url} --count 1 {args}"));
    succeeds(&mut direct("--seconds 0.1"));
    fails(&mut direct("--net wifi"), 2, "no UDP");
    fails(&mut direct(&format!("--websocket {url}")), 2, "nothing to fall back from");
}

#[test]
fn a_metric_says_while_a_file_of_keys_cannot_be_used() {
    let good = KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap().public_key_pem();
    let folder = folder(&[("keys.pem", &good)]);
    let args = "--token-public-key-file keys.pem --metrics 127.0.0.1:0";
    let host = Running::start(server(args).current_dir(&folder));
    for (text, stale) in [("an error page", 1), (&good, 0)] {
        std::fs::write(folder.path().join("keys.pem"), text).unwrap();
        let line = format!("foretick_stale_keys {stale}\n");
        wait_until(&line, || host.get("/metrics").1.contains(&line));
    }
}

#[test]
fn off_loopback_a_host_without_tokens_must_be_told_that_it_is_open() {
    fails(&mut server("--listen 0.0.0.0:0 --seconds 0"), 2, "--open");
    succeeds(&mut server("--listen 0.0.0.0:0 --seconds 0 --open"));
}

fn authority() -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

#[test]
fn a_certificate_from_files_is_trusted_by_its_authority_or_its_fingerprint() {
    let (ours, key) = (authority(), KeyPair::generate().unwrap());
    let leaf =
        CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &ours).unwrap();
    let folder = folder(&[
        ("ours.pem", &ours.pem()),
        ("theirs.pem", &authority().pem()),
        ("chain.pem", &leaf.pem()),
        ("key.pem", &key.serialize_pem()),
    ]);
    let args = "--certificate chain.pem --certificate-key key.pem";
    let host = Running::start(server(args).current_dir(&folder));
    let hash = ring::digest::digest(&ring::digest::SHA256, leaf.der());
    assert_eq!(host.ready("fingerprint"), foretick_proto::text::hex(hash.as_ref()));

    let join = |args: &str| bots(&host, &format!("--count 1 --seconds 0.1 {args}"));
    succeeds(join("--authority ours.pem").current_dir(&folder));
    succeeds(join("--fingerprint").arg(host.ready("fingerprint")));
    fails(join("--authority theirs.pem").current_dir(&folder), 1, "certificate");
    fails(join("--authority missing.pem").current_dir(&folder), 1, "missing.pem");
    fails(join("--fingerprint").arg("00".repeat(32)), 1, "certificate");
    let swapped = "--certificate key.pem --certificate-key chain.pem --seconds 0";
    fails(server(swapped).current_dir(&folder), 1, ".pem");
}

#[test]
#[ignore = "needs nss_wrapper, to give a name both kinds of address"]
fn a_name_with_both_kinds_of_address_reaches_a_server_on_either() {
    let folder = folder(&[("hosts", "127.0.0.1 both.test\n::1 both.test\n")]);
    for listen in ["[::1]:0", "127.0.0.1:0"] {
        let host = Running::start(server("").env("FORETICK_LISTEN", listen));
        let (_, port) = host.ready("address").rsplit_once(':').unwrap();
        let mut players =
            foretick(&format!("bots --count 1 --seconds 1 --connect both.test:{port}"));
        players
            .env("LD_PRELOAD", "libnss_wrapper.so")
            .env("NSS_WRAPPER_HOSTS", folder.path().join("hosts"));
        succeeds(&mut players);
    }
}
