//! `token`: makes a join token, as a game's backend would.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use clap::Args;
use serde_json::{Value, json};

use super::flags::parse_seconds;
use super::output::{log_from, say};
use super::wrong_call;
use crate::{ConnectSettings, KeyError, Pass, TokenSigner};

#[derive(Args)]
#[group(id = "signer", multiple = false)]
pub(super) struct SignerFlags {
    /// Sign with HS256 and the secret in this file
    #[arg(long, value_name = "FILE")]
    token_secret_file: Option<PathBuf>,
    /// Sign with EdDSA and the Ed25519 key in this PEM file
    #[arg(long, value_name = "FILE")]
    token_private_key_file: Option<PathBuf>,
}

impl SignerFlags {
    pub fn signer(&self) -> anyhow::Result<Option<TokenSigner>> {
        let signer = match (&self.token_secret_file, &self.token_private_key_file) {
            (Some(path), _) => read_key(path, TokenSigner::secret),
            (_, Some(path)) => read_key(path, TokenSigner::ed25519_private_pem),
            (None, None) => return Ok(None),
        };
        signer.map(Some).map_err(anyhow::Error::msg)
    }
}

#[derive(Args)]
pub(super) struct ClaimFlags {
    /// A claim of the game's own; repeat it for more. The value is JSON if it reads as that, or else text
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_claim, requires = "signer")]
    claim: Vec<(String, Value)>,
}

fn parse_claim(text: &str) -> Result<(String, Value), &'static str> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .ok_or("write it as NAME=VALUE")?;
    Ok((name.into(), serde_json::from_str(value).unwrap_or_else(|_| value.into())))
}

impl ClaimFlags {
    pub fn pass(&self, player: &str) -> Pass {
        let mut pass = Pass::new(player);
        self.claim.iter().for_each(|(name, value)| pass.claims.set(name, value));
        pass
    }
}

/// The error names the file, and never what is in it.
pub(super) fn read_key<T>(
    path: &Path,
    parse: fn(&str) -> Result<T, KeyError>,
) -> Result<T, String> {
    check_key_path(path)?;
    parse(&foretick_transport::read_text(path)?)
        .map_err(|error| format!("{}: {error}", path.display()))
}

/// Refuses what looks like a key in the place of its file's name, which other errors would quote.
pub(super) fn check_key_path(path: &Path) -> Result<(), String> {
    let text = path.to_string_lossy();
    let longest_word = text.split(['/', '\\', '.', '-', '_', ' ']).map(str::len).max();
    let is_random = longest_word >= Some(20) && path.extension().is_none();
    match (is_random || text.contains("-----BEGIN")) && !path.exists() {
        true => Err("no such key file; its name is not shown, since it looks like a key".into()),
        false => Ok(()),
    }
}

#[derive(Args)]
pub(super) struct Issue {
    #[command(flatten)]
    key: SignerFlags,
    /// Who it is for: the claim `sub`
    #[arg(long, value_name = "NAME", alias = "sub")]
    player: String,
    /// The room that it admits to
    #[arg(long, value_name = "NAME", default_value_t = ConnectSettings::default().room)]
    room: String,
    /// How long it can be used to join
    #[arg(long, value_name = "S", default_value = "3600", value_parser = parse_seconds, allow_negative_numbers = true)]
    seconds: Duration,
    /// Let its holder watch without a player
    #[arg(long)]
    spectator: bool,
    #[command(flatten)]
    claims: ClaimFlags,
    /// Print it as JSON
    #[arg(long)]
    json: bool,
}

impl Issue {
    pub fn run(self) -> anyhow::Result<()> {
        log_from(tracing::Level::WARN);
        let signer = self.key.signer()?.ok_or_else(|| {
            wrong_call("give --token-secret-file or --token-private-key-file; `key` makes either")
        })?;
        let mut pass = self.claims.pass(&self.player);
        pass.spectator = self.spectator;
        let token =
            signer.sign(&pass, &self.room, SystemTime::now() + self.seconds).map_err(wrong_call)?;
        Ok(if self.json { say(json!({"token": token})) } else { say(token) }?)
    }
}
