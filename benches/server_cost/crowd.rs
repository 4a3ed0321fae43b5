//! Clients in a process of their own, so that their time and heap are not the server's.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, ensure};
use foretick::arena::Arena;
use foretick::{Bots, ConnectSettings};

/// A crowd stops by itself after this long, in case the benchmark has died.
pub const LIFETIME: Duration = Duration::from_secs(180);
/// What a crowd prints once all of it has joined.
pub const READY: &str = "ready";

/// Dropping it ends the process.
pub struct Crowd(pub Child);

impl Crowd {
    /// Runs this program again with `job`, and returns when its clients have joined `server`.
    pub fn join(job: &str, server: SocketAddr, numbers: &[usize]) -> anyhow::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["--bench", job, &server.to_string()]);
        command.args(numbers.iter().map(usize::to_string));
        let (crowd, line) = Self::start(command)?;
        ensure!(line == READY, "the clients did not join");
        Ok(crowd)
    }

    /// Returns it with the first line that it prints.
    pub fn start(mut command: Command) -> anyhow::Result<(Self, String)> {
        let (mut crowd, mut line) = (Self(command.stdout(Stdio::piped()).spawn()?), String::new());
        BufReader::new(crowd.0.stdout.take().context("no pipe")?).read_line(&mut line)?;
        Ok((crowd, line.trim().into()))
    }

    /// Fails if the clients have stopped, as they do when one loses its connection.
    pub fn check(&mut self) -> anyhow::Result<()> {
        ensure!(self.0.try_wait()?.is_none(), "the clients stopped early");
        Ok(())
    }
}

impl Drop for Crowd {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// Plays `count` bots, which take turns over the `rooms`.
pub fn play_bots(
    server: SocketAddr,
    count: usize,
    rooms: usize,
    light: bool,
) -> anyhow::Result<()> {
    let mut bots = Bots::<Arena>::join(count, 1, |number| bot(server, number % rooms, light))?;
    println!("{READY}");
    Ok(bots.play(LIFETIME, |_, _| {})?)
}

pub fn bot(server: SocketAddr, room: usize, light: bool) -> ConnectSettings {
    let mut settings = ConnectSettings::to(server);
    (settings.room, settings.client.light) = (format!("room-{room}"), light);
    settings
}
