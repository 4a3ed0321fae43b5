//! Starts the programs, and reads what they say.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// Far longer than anything takes, so that only a hang reaches it.
const TIMEOUT: Duration = Duration::from_secs(120);

pub fn foretick(args: &str) -> Command {
    command(env!("CARGO_BIN_EXE_foretick"), args)
}

/// On a free port of loopback, unless `args` says otherwise.
pub fn server(args: &str) -> Command {
    let mut server = command(env!("CARGO_BIN_EXE_foretick-server"), args);
    server.arg("--json").env("FORETICK_LISTEN", "127.0.0.1:0");
    server
}

pub fn bots(server: &Running, args: &str) -> Command {
    let mut bots = command(env!("CARGO_BIN_EXE_foretick-bots"), "--json --connect");
    bots.arg(server.ready("address")).args(args.split_whitespace());
    bots
}

pub fn command(program: impl AsRef<std::ffi::OsStr>, args: &str) -> Command {
    let mut command = Command::new(program);
    command.args(args.split_whitespace()).env_remove("AGONES_SDK_HTTP_PORT");
    command
}

/// A new folder with these files in it.
pub fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

/// Standard output of a run that must succeed.
#[track_caller]
pub fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Standard error of a run that must exit with `code` and say `cause`.
#[track_caller]
pub fn fails(command: &mut Command, code: i32, cause: &str) -> String {
    let output = command.output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    let status = output.status;
    assert!(
        status.code() == Some(code) && message.contains(cause),
        "{command:?}: {status}: {message}"
    );
    message
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < TIMEOUT, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// A program in the background, killed when this is dropped.
pub struct Running {
    child: Child,
    first: Value,
    lines: mpsc::Receiver<Value>,
    log: Arc<Mutex<String>>,
    log_reader: Option<JoinHandle<()>>,
}

impl Running {
    /// Returns at its first line: when a server listens, or when bots have played a second.
    pub fn start(command: &mut Command) -> Self {
        let mut running = Self::start_unread(command);
        running.read_log();
        running
    }

    /// The same, with nobody reading its standard error yet.
    pub fn start_unread(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (output, (sender, lines)) = (child.stdout.take().unwrap(), mpsc::channel());
        thread::spawn(move || {
            // The test runner has words of its own around the unruly server's lines.
            for line in BufReader::new(output).lines().map_while(Result::ok) {
                if let Some(start) = line.find('{') {
                    sender.send(serde_json::from_str(&line[start..]).unwrap()).ok();
                }
            }
        });
        let mut running =
            Self { child, first: Value::Null, lines, log: Arc::default(), log_reader: None };
        running.first = running.lines.recv_timeout(TIMEOUT).unwrap_or_else(|_| {
            running.child.kill().ok();
            running.read_log();
            panic!("{command:?} said nothing: {}", running.finish().1)
        });
        running
    }

    pub fn read_log(&mut self) {
        let (errors, log) = (self.child.stderr.take().unwrap(), self.log.clone());
        self.log_reader = Some(thread::spawn(move || {
            for line in BufReader::new(errors).split(b'\n').map_while(Result::ok) {
                *log.lock().unwrap() += &(String::from_utf8(line).unwrap() + "\n");
            }
        }));
    }

    pub fn ready(&self, key: &str) -> &str {
        self.first[key].as_str().unwrap()
    }

    /// The next line with this event.
    #[track_caller]
    pub fn next(&self, event: &str) -> Value {
        let deadline = Instant::now() + TIMEOUT;
        let next =
            || self.lines.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok();
        let line = std::iter::from_fn(next).find(|line| line["event"] == event);
        line.unwrap_or_else(|| panic!("no {event} line: {}", self.log()))
    }

    /// Lets at least this many whole seconds pass, and fails if it ends meanwhile.
    #[track_caller]
    pub fn goes_on_for(&self, seconds: usize) {
        self.lines.try_iter().count();
        for _ in 0..=seconds {
            self.next("second");
        }
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn logs(&self, words: &str) {
        wait_until(words, || self.log().contains(words));
    }

    #[cfg(unix)]
    pub fn signal(&self, name: &str) {
        succeeds(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.child.id())]));
    }

    /// Waits for its end, and gives its exit code and its whole log.
    pub fn finish(&mut self) -> (Option<i32>, String) {
        wait_until("the program ends", || self.child.try_wait().unwrap().is_some());
        self.log_reader.take().map(JoinHandle::join);
        (self.child.wait().unwrap().code(), self.log())
    }

    /// The status and the body of a page of its `--metrics` address.
    pub fn get(&self, path: &str) -> (u16, String) {
        let (mut stream, mut answer) =
            (TcpStream::connect(self.ready("metrics")).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
