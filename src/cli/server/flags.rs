//! The flags that make a [`ServerSettings`].

use std::net::{SocketAddr, ToSocketAddrs};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::anyhow;
use clap::Args;

use crate::cli::config::{blame, refuse};
use crate::cli::flags::{RoomFlags, parse_host, parse_seconds};
use crate::cli::token::{check_key_path, read_key};
use crate::cli::{WrongCall, wrong_call};
use crate::{CertificateFiles, RoomSettings, ServerError, ServerSettings, TokenKey};

const GRACE: RangeInclusive<Duration> = Duration::from_secs(3)..=Duration::from_secs(120);

#[derive(Args)]
pub(super) struct HostFlags {
    /// The UDP address to listen at; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value_t = ServerSettings::default().listen, value_parser = parse_listen)]
    listen: SocketAddr,
    /// Write a replay of each match to this folder
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    /// The seed of the game's random numbers, for every room [default: a random one for each]
    #[arg(long, value_name = "K")]
    seed: Option<u64>,
    #[command(flatten)]
    access: AccessFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Who gets in")]
struct AccessFlags {
    /// Admit only HS256 tokens that the secret in this file signed
    #[arg(long, value_name = "FILE")]
    token_secret_file: Option<PathBuf>,
    /// Admit only tokens that a public key in this PEM or JWKS file verifies; read again when it changes
    #[arg(long, value_name = "FILE", conflicts_with = "token_secret_file")]
    token_public_key_file: Option<PathBuf>,
    /// Admit anyone; without tokens, this is needed off loopback or behind a proxy
    #[arg(long, conflicts_with_all = ["token_secret_file", "token_public_key_file"])]
    open: bool,
    /// A certificate chain in PEM, read again when it changes [default: self-signed]
    #[arg(long, value_name = "FILE")]
    certificate: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE")]
    certificate_key: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Who gets in")]
pub(super) struct ProviderFlags {
    /// Admit only tokens with this `iss`; they then need no `room`
    #[arg(id = "yielding:token-issuer", long = "token-issuer", value_name = "ISS")]
    issuer: Option<String>,
    /// Admit only tokens with this `aud`; they then need no `room` [default: foretick]
    #[arg(id = "yielding:token-audience", long = "token-audience", value_name = "AUD")]
    audience: Option<String>,
}

impl ProviderFlags {
    pub fn apply(self, settings: &mut ServerSettings) -> Result<(), WrongCall> {
        let (issuer, audience) = (TokenKey::issuer as fn(_, _) -> _, TokenKey::audience);
        for (flag, value, set) in
            [("token-issuer", self.issuer, issuer), ("token-audience", self.audience, audience)]
        {
            let Some(value) = value else { continue };
            if value.trim().is_empty() {
                return Err(refuse(flag, format!("--{flag} is empty")));
            }
            let missing = || refuse(flag, format!("--{flag} needs a key to check tokens with"));
            settings.tokens = Some(set(settings.tokens.take().ok_or_else(missing)?, value));
        }
        Ok(())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Without UDP")]
pub(super) struct WebSocketFlags {
    /// Also listen for WebSockets at this TCP address, with TLS and the server's certificate
    #[arg(id = "yielding:websocket", long = "websocket", value_name = "ADDR", value_parser = parse_listen)]
    address: Option<SocketAddr>,
    /// A proxy is in front of that address: use no TLS, and trust X-Forwarded-For
    #[arg(id = "yielding:websocket-proxy", long = "websocket-proxy")]
    proxy: bool,
}

impl WebSocketFlags {
    pub fn apply(self, settings: &mut ServerSettings) -> Result<(), WrongCall> {
        if self.proxy && self.address.is_none() {
            return Err(refuse("websocket-proxy", "--websocket-proxy needs --websocket"));
        }
        (settings.websocket, settings.websocket_proxy) = (self.address, self.proxy);
        Ok(())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
struct LimitFlags {
    /// The most players in one room
    #[arg(long, value_name = "N", default_value_t = RoomSettings::default().max_players, allow_negative_numbers = true)]
    max_players: usize,
    /// The most spectators in one room
    #[arg(long, value_name = "N", default_value_t = RoomSettings::default().max_spectators, allow_negative_numbers = true)]
    max_spectators: usize,
    /// The most rooms open at once
    #[arg(long, value_name = "N", default_value_t = ServerSettings::default().max_rooms, value_parser = parse_limit, allow_negative_numbers = true)]
    max_rooms: usize,
    /// The most clients that have a seat or are loading the level
    #[arg(long, value_name = "N", default_value_t = ServerSettings::default().max_connections, value_parser = parse_limit, allow_negative_numbers = true)]
    max_connections: usize,
    /// The most connections without a seat; one address gets a quarter
    #[arg(long, value_name = "N", default_value_t = ServerSettings::default().max_handshakes, value_parser = parse_limit, allow_negative_numbers = true)]
    max_handshakes: usize,
    /// How long a player who has lost the connection keeps the seat, from 3 to 120
    #[arg(long, value_name = "S", default_value = ServerSettings::default().grace.as_secs().to_string(), value_parser = parse_grace, allow_negative_numbers = true)]
    grace: Duration,
}

impl HostFlags {
    pub fn settings(self, room: &RoomFlags) -> anyhow::Result<ServerSettings> {
        let Self { listen, record, seed, access, limits } = self;
        let mut settings = ServerSettings::default();
        settings.room = room.settings(limits.max_players, seed)?;
        settings.room.max_spectators = limits.max_spectators;
        settings.room.check().map_err(|error| refuse("max-spectators", error))?;
        (settings.listen, settings.record, settings.grace) = (listen, record, limits.grace);
        (settings.max_rooms, settings.max_connections, settings.max_handshakes) =
            (limits.max_rooms, limits.max_connections, limits.max_handshakes);

        let secret = access.token_secret_file.map(|path| read_key(&path, TokenKey::secret));
        let public = access.token_public_key_file.map(|path| {
            check_key_path(&path)?;
            TokenKey::public_file(path).map_err(|error| error.to_string())
        });
        let flag = if secret.is_some() { "token-secret-file" } else { "token-public-key-file" };
        settings.tokens =
            secret.or(public).transpose().map_err(|error| anyhow!(blame(flag, error)))?;
        settings.open = access.open;
        settings.certificate = match (access.certificate, access.certificate_key) {
            (Some(chain), Some(key)) => {
                check_key_path(&key).map_err(|error| anyhow!(blame("certificate-key", error)))?;
                Some(CertificateFiles::new(chain, key))
            }
            (Some(_), None) => Err(refuse("certificate", "a certificate needs --certificate-key"))?,
            (None, Some(_)) => Err(refuse("certificate-key", "a key needs --certificate"))?,
            (None, None) => None,
        };
        Ok(settings)
    }
}

/// Says why a server did not start in the words of the command line.
pub(super) fn explain(error: ServerError) -> anyhow::Error {
    match error {
        ServerError::NotOpen { .. } => wrong_call(
            "off loopback or behind a proxy, anyone could join: give --token-public-key-file or \
             --token-secret-file, or say --open",
        )
        .into(),
        ServerError::Listen(..) => anyhow!(blame("listen", error)),
        ServerError::Record(..) => anyhow!(blame("record", error)),
        _ => error.into(),
    }
}

pub(super) fn parse_listen(text: &str) -> Result<SocketAddr, String> {
    if text.contains("://") {
        return Err("expected an address to listen at, such as 0.0.0.0:4000, and not a URL".into());
    }
    let found = parse_host(text)?.to_socket_addrs().map_err(|error| error.to_string())?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "the name has no address".into())
}

fn parse_limit(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|&limit| limit > 0).ok_or("expected a whole number, from 1")
}

fn parse_grace(text: &str) -> Result<Duration, &'static str> {
    let grace = parse_seconds(text).ok().filter(|grace| GRACE.contains(grace));
    grace.ok_or("expected a number of seconds, from 3 to 120")
}
