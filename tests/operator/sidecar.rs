//! A stand-in for the REST API of Agones' sidecar, on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use serde_json::{Value, json};
use socket2::{Domain, Socket, Type};

use crate::process::wait_until;

#[derive(Default)]
pub struct Cluster {
    /// Each request, as "POST /ready {}".
    pub requests: Vec<String>,
    /// Paths that are answered with an error.
    pub broken: Vec<&'static str>,
    /// Paths that are acted on and never answered.
    pub silent: Vec<&'static str>,
    pub watchers: Vec<TcpStream>,
    pub capacity: u32,
    /// Whether annotations are accepted and then lost.
    pub loses_annotations: bool,
    annotations: Value,
    state: &'static str,
    allocations: u32,
    unanswered: Vec<TcpStream>,
}

impl Cluster {
    pub fn allocate(&mut self) {
        self.allocations += 1;
        self.enter("Allocated");
    }

    pub fn enter(&mut self, state: &'static str) {
        self.state = state;
        self.annotations["agones.dev/last-allocated"] = format!("time {}", self.allocations).into();
        let annotations = &self.annotations;
        let counters = json!({"players": {"count": "0", "capacity": self.capacity.to_string()}});
        let status = json!({"state": state, "counters": counters});
        let resource = json!({"object_meta": {"annotations": annotations}, "status": status});
        let line = format!("{}\n", json!({"result": resource}));
        // A chunk need not be a line.
        for (mut watcher, part) in
            self.watchers.iter().flat_map(|w| [(w, &line[..20]), (w, &line[20..])])
        {
            write!(watcher, "{:x}\r\n{part}\r\n", part.len()).ok();
        }
    }

    fn answer(&mut self, mut stream: TcpStream, request: String) -> io::Result<()> {
        self.requests.push(request.clone());
        let mut words = request.splitn(3, ' ');
        let (route, body) = ((words.next().unwrap(), words.next().unwrap()), words.next().unwrap());
        let body: Value = serde_json::from_str(body).unwrap_or_default();
        let count = body["count"].as_str().and_then(|count| count.parse::<u32>().ok());
        let reply = match route {
            (_, path) if self.broken.contains(&path) => None,
            ("GET", "/watch/gameserver") => {
                stream.write_all(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n")?;
                self.watchers.push(stream);
                self.enter(self.state);
                return Ok(());
            }
            ("POST", "/ready" | "/shutdown") if body == json!({}) => {
                self.enter(if route.1 == "/ready" { "Ready" } else { "Shutdown" });
                Some(body)
            }
            ("POST", "/health") if body == json!({}) => Some(body),
            ("PUT", "/metadata/annotation") if body["value"].is_string() => {
                if !self.loses_annotations {
                    let key = format!("agones.dev/sdk-{}", body["key"].as_str().unwrap());
                    self.annotations[key] = body["value"].clone();
                    self.enter(self.state);
                }
                Some(json!({}))
            }
            ("PATCH", "/v1beta1/counters/players") if count.is_some_and(|n| n <= self.capacity) => {
                Some(
                    json!({"name": "players", "count": body["count"], "capacity": self.capacity.to_string()}),
                )
            }
            _ => None,
        };
        if self.silent.contains(&route.1) {
            self.unanswered.push(stream);
            return Ok(());
        }
        let status = if reply.is_some() { "200 OK" } else { "500 Internal Server Error" };
        let text = reply.unwrap_or(json!({"code": 2, "message": "refused"})).to_string();
        write!(stream, "HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{text}", text.len())
    }
}

pub struct Sidecar {
    socket: Socket,
    cluster: Arc<Mutex<Cluster>>,
}

impl Sidecar {
    /// It has its port, and refuses connections until it is started.
    pub fn new() -> Self {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into()).unwrap();
        let cluster = Cluster { state: "Scheduled", capacity: 64, ..Cluster::default() };
        Self { socket, cluster: Arc::new(Mutex::new(cluster)) }
    }

    pub fn variable(&self) -> [(&'static str, String); 1] {
        let port = self.socket.local_addr().unwrap().as_socket().unwrap().port();
        [("AGONES_SDK_HTTP_PORT", port.to_string())]
    }

    pub fn start(&self) {
        self.socket.listen(128).unwrap();
        let (listener, cluster) =
            (TcpListener::from(self.socket.try_clone().unwrap()), self.cluster.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if let Some(request) = read_request(&stream) {
                    cluster.lock().unwrap().answer(stream, request).ok();
                }
            }
        });
    }

    pub fn cluster(&self) -> MutexGuard<'_, Cluster> {
        self.cluster.lock().unwrap()
    }

    /// How many requests have held these words.
    pub fn heard(&self, words: &str) -> usize {
        self.cluster().requests.iter().filter(|request| request.contains(words)).count()
    }

    #[track_caller]
    pub fn hears(&self, words: &str) {
        wait_until(words, || self.heard(words) > 0);
    }
}

fn read_request(stream: &TcpStream) -> Option<String> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
    header("host: ").and(header("content-type: application/json"))?;
    let mut body = String::new();
    let length = header("content-length: ").map_or(Some(0), |length| length.parse().ok())?;
    reader.take(length).read_to_string(&mut body).ok()?;
    Some(format!("{} {body}", head.first()?.strip_suffix(" HTTP/1.1")?))
}
