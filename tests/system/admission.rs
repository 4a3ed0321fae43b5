//! Who gets in, and which server a client believes.

use std::fs;
use std::net::Ipv4Addr;
use std::path::Path;

use foretick::*;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

use crate::sockets::*;
use crate::toy::*;

#[test]
fn a_server_with_tokens_lets_in_only_their_bearers_and_only_for_what_they_grant() {
    let server = serve_with_tokens();
    let enter = |token, spectator, room: &str| {
        connect::<Toy>(&server, |to| {
            (to.token, to.spectator, to.room) = (token, spectator, room.into())
        })
    };
    for (outcome, words) in [
        (enter(None, false, "main"), "asks for a token"),
        (enter(Some("a.b.c".into()), false, "main"), "not a signed JWT"),
        (enter(Some("é".repeat(9000).into()), false, "main"), "over 4096 bytes"),
        (enter(token("ada", false), false, "other"), "another room"),
        (enter(token("ada", false), true, "main"), "does not allow spectating"),
    ] {
        let refusal = outcome.err().expect(words);
        assert!(
            refusal.reason() == Reason::Token && refusal.to_string().contains(words),
            "{refusal}"
        );
    }
    assert_eq!(metric(&server, r#"refusals_total{reason="token"}"#), 5.0);
    assert_eq!(server.stats().rooms_opened, 0);

    let _inside = [("ada", false), ("bob", true)]
        .map(|(player, spectator)| enter(token(player, spectator), false, "main").unwrap());
    until(|| (server.stats().players, server.stats().spectators) == (1, 1));
}

#[test]
fn off_loopback_a_server_without_tokens_does_not_start_unasked() {
    let settings =
        with(ServerSettings::default(), |to| to.listen = (Ipv4Addr::UNSPECIFIED, 0).into());
    let outcome = Server::start::<Toy>(&Switches::default(), settings);
    assert!(matches!(outcome, Err(ServerError::NotOpen(_))));
}

#[test]
fn a_draining_server_takes_nobody_new_and_its_matches_go_on() {
    let server = serve();
    let mut inside = join(&server, Link::PERFECT);
    server.drain();
    for room in ["main", "other"] {
        let refusal = connect::<Toy>(&server, |to| to.room = room.into()).err().unwrap();
        assert!(refusal.reason() == Reason::Shutdown && refusal.to_string().contains("draining"));
    }
    play(&mut inside, RIGHT, |client| client.stats().metres > 1.0);
    assert_eq!(metric(&server, "draining"), 1.0);
}

/// A new authority, whose certificate is written to `path`.
fn authority(path: &Path) -> CertifiedIssuer<'static, KeyPair> {
    let params = with(CertificateParams::default(), |params| {
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(rcgen::DnType::OrganizationName, path.display().to_string());
    });
    let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    fs::write(path, issuer.pem()).unwrap();
    issuer
}

/// A certificate for `name`, and its key.
fn issue(name: &str, by: &CertifiedIssuer<'_, KeyPair>) -> [String; 2] {
    let (key, params) =
        (KeyPair::generate().unwrap(), CertificateParams::new([name.into()]).unwrap());
    [params.signed_by(&key, by).unwrap().pem(), key.serialize_pem()]
}

#[test]
fn a_certificate_from_files_is_checked_by_authority_and_name_and_is_replaced_when_they_change() {
    let folder = tempfile::tempdir().unwrap();
    let [ours, theirs, both] =
        ["ours.pem", "theirs.pem", "both.pem"].map(|name| folder.path().join(name));
    let (issuer, _) = (authority(&ours), authority(&theirs));
    // As Notepad would save it.
    let text = format!("\u{feff}{}", issue("127.0.0.1", &issuer).concat().replace('\n', "\r\n"));
    fs::write(&both, text).unwrap();
    let server = serve_with(Switches::default(), |settings| {
        settings.certificate = Some(CertificateFiles::new(&both, &both))
    });
    let trusting = |path: &Path| {
        connect::<Toy>(&server, |to| (to.fingerprint, to.authority) = (None, Some(path.into())))
    };
    assert!(trusting(&ours).is_ok());
    assert!(
        trusting(&theirs)
            .err()
            .unwrap()
            .to_string()
            .contains("no authority that this client trusts")
    );
    assert!(
        trusting(&folder.path().join("none.pem")).err().unwrap().to_string().contains("none.pem")
    );

    let first = server.fingerprint();
    fs::write(&both, issue("elsewhere.example", &issuer).concat()).unwrap();
    until(|| server.fingerprint() != first);
    let refusal = trusting(&ours).err().unwrap();
    assert!(refusal.to_string().contains("not valid for name"), "{refusal}");
    assert!(connect::<Toy>(&server, |to| to.fingerprint = Some(first)).is_ok());
}

#[test]
fn a_certificate_that_cannot_be_used_is_refused_by_its_files_name() {
    let folder = tempfile::tempdir().unwrap();
    let [chain, key, other, old] =
        ["chain", "key", "other", "old"].map(|name| folder.path().join(name));
    let texts = issue("localhost", &authority(&other));
    fs::write(&chain, &texts[0]).and(fs::write(&key, &texts[1])).unwrap();
    fs::write(&other, KeyPair::generate().unwrap().serialize_pem()).unwrap();
    let lapsed =
        with(CertificateParams::default(), |old| old.not_after = rcgen::date_time_ymd(2001, 1, 1));
    fs::write(&old, lapsed.self_signed(&KeyPair::generate().unwrap()).unwrap().pem()).unwrap();
    for (files, words) in [
        (CertificateFiles::new(&old, &key), "old: the certificate has expired"),
        (CertificateFiles::new(texts.concat(), &key), "expected the name of a PEM file"),
        (CertificateFiles::new(&key, &key), "key holds no certificate"),
        (CertificateFiles::new(&chain, &chain), "chain holds no unencrypted private key"),
        (CertificateFiles::new(&chain, &other), "other is not that of the first certificate"),
        (CertificateFiles::new(folder.path().join("none"), &key), "cannot read"),
    ] {
        let settings =
            with(ServerSettings::default(), |settings| settings.certificate = Some(files));
        let error = Server::start::<Toy>(&Switches::default(), settings).err().unwrap().to_string();
        assert!(error.contains(words), "{error}");
    }
}
