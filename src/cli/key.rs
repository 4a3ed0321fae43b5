//! `key`: makes the keys that join tokens are signed with.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use clap::{ArgGroup, Args};
use foretick_proto::text::hex;
use ring::rand::{SecureRandom, SystemRandom};
use ring::signature::{Ed25519KeyPair, KeyPair};

// The DER before the 32 bytes of each half (RFC 8410). ring's own document is of PKCS #8's second
// version, which backends on OpenSSL 3.0 cannot read.
const PRIVATE_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
const PUBLIC_PREFIX: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";

#[derive(Args)]
#[command(group = ArgGroup::new("kind").required(true).args(["secret", "private"]))]
pub(super) struct Generate {
    /// Write a secret for HS256 to this new file
    #[arg(long, value_name = "FILE")]
    secret: Option<PathBuf>,
    /// Write a private key for EdDSA, which the backend keeps, to this new file
    #[arg(long, value_name = "FILE", requires = "public")]
    private: Option<PathBuf>,
    /// Write its public key, which the servers get, to this new file
    #[arg(long, value_name = "FILE", requires = "private", conflicts_with = "secret")]
    public: Option<PathBuf>,
}

impl Generate {
    pub fn run(self) -> anyhow::Result<()> {
        let seed = random::<32>()?;
        if let Some(path) = &self.secret {
            create(path, &(hex(&seed) + "\n"), true)?;
        }
        if let Some((private, public)) = self.private.zip(self.public) {
            let pair = Ed25519KeyPair::from_seed_unchecked(&seed).map_err(anyhow::Error::msg)?;
            create(&private, &pem("PRIVATE KEY", PRIVATE_PREFIX, &seed), true)?;
            let text = pem("PUBLIC KEY", PUBLIC_PREFIX, pair.public_key().as_ref());
            create(&public, &text, false).inspect_err(|_| drop(fs::remove_file(&private)))?;
        }
        Ok(())
    }
}

pub(super) fn random<const N: usize>() -> anyhow::Result<[u8; N]> {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).map_err(|_| anyhow!("the system gave no random bytes"))?;
    Ok(bytes)
}

/// Either half fits one line of 64 characters.
fn pem(label: &str, prefix: &[u8], key: &[u8]) -> String {
    let body = STANDARD.encode([prefix, key].concat());
    format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n")
}

/// Never replaces a file: it may be the only copy of a key in use.
fn create(path: &Path, text: &str, is_secret: bool) -> anyhow::Result<()> {
    let mut options = File::options();
    if is_secret {
        // On Windows a file takes the permissions of its folder.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    let file = options.write(true).create_new(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()).and_then(|()| file.sync_all()))
        .with_context(|| format!("cannot write {}", path.display()))
}
