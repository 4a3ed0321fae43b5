//! This program again, as the standard command line with a report of its memory each second.

use std::alloc::System;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::{fmt, thread};

use anyhow::ensure;
use foretick::arena::{Arena, Mode, Setup};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// In MiB.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Memory {
    pub heap: f64,
    pub resident: f64,
}

impl Memory {
    fn now() -> Self {
        let mib = |bytes: usize| bytes as f64 / f64::from(1 << 20);
        let heap = HEAP.stats();
        let system = memory_stats::memory_stats().expect("the system tells a process's memory");
        Self {
            heap: mib(heap.bytes_allocated.saturating_sub(heap.bytes_deallocated)),
            resident: mib(system.physical_mem),
        }
    }

    pub fn mean(all: &[Self]) -> Self {
        let mean = |part: fn(&Self) -> f64| all.iter().map(part).sum::<f64>() / all.len() as f64;
        Self { heap: mean(|one| one.heap), resident: mean(|one| one.resident) }
    }
}

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1} MiB of heap and {:.1} resident", self.heap, self.resident)
    }
}

/// What a child runs.
pub fn main() -> ExitCode {
    thread::spawn(|| {
        loop {
            println!("{}", json!({"event": "memory", "memory": Memory::now()}));
            thread::sleep(super::SECOND);
        }
    });
    foretick::cli::run::<Arena>(Setup::built_in(Mode::Arena))
}

/// A child as its parent sees it. Dropping it kills it.
pub struct Child {
    process: std::process::Child,
    lines: Receiver<String>,
    log: PathBuf,
    last: Value,
    /// The `second` lines so far.
    pub seconds: u64,
    pub memory: Memory,
    /// Of a server.
    pub address: String,
    pub players: u64,
    /// Its `overrun_percent` of each second, added up.
    overruns: f64,
}

impl Child {
    pub fn start(folder: &Path, name: &str, args: &str) -> io::Result<Self> {
        let log = folder.join(format!("{name}.log"));
        let mut process = Command::new(std::env::current_exe()?)
            .args(args.split_whitespace())
            .current_dir(folder)
            .stdout(Stdio::piped())
            .stderr(File::create(&log)?)
            .spawn()?;
        let output = BufReader::new(process.stdout.take().expect("it was piped"));
        let (sender, lines) = mpsc::sync_channel(1024);
        thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let (last, seconds, memory, address, players, overruns) = Default::default();
        Ok(Self { process, lines, log, last, seconds, memory, address, players, overruns })
    }

    /// Takes in what it has said. It is an error if it has failed, or has had a desync.
    pub fn is_running(&mut self) -> anyhow::Result<bool> {
        let status = self.process.try_wait()?;
        ensure!(
            status.is_none_or(|status| status.success()),
            "a program failed: see {}",
            self.log.display()
        );
        self.read(status.is_some())?;
        Ok(status.is_none())
    }

    /// The share of a server's ticks that ended late, in its mean second so far.
    pub fn overrun_percent(&self) -> f64 {
        self.overruns / self.seconds as f64
    }

    /// Waits for it to succeed, and gives its last line.
    pub fn wait(mut self) -> anyhow::Result<Value> {
        while self.is_running()? {
            thread::sleep(super::SECOND / 20);
        }
        Ok(self.last.take())
    }

    /// Ends it with no goodbye, if it has not ended. It is an error if it ever panicked.
    pub fn kill(&mut self) -> anyhow::Result<()> {
        self.is_running()?;
        self.process.kill()?;
        self.process.wait()?;
        self.read(true)
    }

    fn read(&mut self, has_ended: bool) -> anyhow::Result<()> {
        let lines: Vec<_> = match has_ended {
            true => self.lines.iter().collect(),
            false => self.lines.try_iter().collect(),
        };
        for line in lines {
            let line: Value = serde_json::from_str(&line)?;
            let desyncs = line["corrections"]["desync"].as_u64().unwrap_or(0);
            ensure!(desyncs == 0, "a desync: see {}", self.log.display());
            match line["event"].as_str() {
                Some("memory") => self.memory = Memory::deserialize(&line["memory"])?,
                Some("ready") => self.address = String::deserialize(&line["address"])?,
                Some("second") => {
                    self.overruns += line["overrun_percent"].as_f64().unwrap_or(0.0);
                    (self.seconds, self.players) =
                        (self.seconds + 1, line["players"].as_u64().unwrap_or(0));
                }
                _ => self.last = line,
            }
        }
        // A panic in a room, or in a client's task, leaves the process running. And bots report a
        // desync in the log at once, but in a line only when the second is over.
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        for fault in ["panicked", ".desync"] {
            ensure!(!log.contains(fault), "\"{fault}\" stands in {}", self.log.display());
        }
        Ok(())
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
