//! A router between clients and a server, which can lose track of them without telling either end.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Blocked {
    #[default]
    Nothing,
    Upstream,
    Both,
}

#[derive(Default)]
struct Flows {
    /// For each client's address, the socket that stands for it at the server.
    known: BTreeMap<SocketAddr, (UdpSocket, Blocked)>,
    streams: Vec<Arc<Mutex<Blocked>>>,
    new: Blocked,
}

pub struct Middlebox {
    pub address: SocketAddr,
    flows: Arc<Mutex<Flows>>,
}

fn open() -> UdpSocket {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    socket.set_nonblocking(true).unwrap();
    socket
}

/// Copies one direction of a stream, which is held up from the level `at` on.
fn pipe(from: &TcpStream, to: &TcpStream, blocked: Weak<Mutex<Blocked>>, at: Blocked) {
    let [mut from, mut to] = [from, to].map(|stream| stream.try_clone().unwrap());
    from.set_nonblocking(false).and(to.set_nodelay(true)).unwrap();
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        loop {
            let count = from.read(&mut buffer).unwrap_or(0);
            while blocked.upgrade().is_some_and(|blocked| *blocked.lock().unwrap() >= at) {
                std::thread::sleep(Duration::from_millis(2));
            }
            if count == 0 || to.write_all(&buffer[..count]).is_err() {
                return to.shutdown(Shutdown::Write).ok();
            }
        }
    });
}

impl Middlebox {
    pub fn to(server: SocketAddr) -> Self {
        let (front, flows) = (open(), Arc::<Mutex<Flows>>::default());
        let (address, alive, mut buffer) =
            (front.local_addr().unwrap(), Arc::downgrade(&flows), [0; 2048]);
        std::thread::spawn(move || {
            while let Some(flows) = alive.upgrade() {
                std::thread::sleep(Duration::from_millis(2));
                let Flows { known, new, .. } = &mut *flows.lock().unwrap();
                while let Ok((length, client)) = front.recv_from(&mut buffer) {
                    if let (back, Blocked::Nothing) =
                        known.entry(client).or_insert_with(|| (open(), *new))
                    {
                        back.send_to(&buffer[..length], server).ok();
                    }
                }
                for (client, (back, blocked)) in known {
                    while let Ok(length) = back.recv(&mut buffer) {
                        if *blocked != Blocked::Both {
                            front.send_to(&buffer[..length], client).ok();
                        }
                    }
                }
            }
        });
        Self { address, flows }
    }

    /// The same for TCP, where what is blocked waits.
    pub fn to_tcp(server: SocketAddr) -> Self {
        let (front, flows) =
            (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap(), Arc::<Mutex<Flows>>::default());
        let (address, alive) = (front.local_addr().unwrap(), Arc::downgrade(&flows));
        front.set_nonblocking(true).unwrap();
        std::thread::spawn(move || {
            while let Some(flows) = alive.upgrade() {
                std::thread::sleep(Duration::from_millis(2));
                let Ok((client, _)) = front.accept() else { continue };
                let Ok(back) = TcpStream::connect(server) else { continue };
                let mut flows = flows.lock().unwrap();
                let blocked = Arc::new(Mutex::new(flows.new));
                pipe(&client, &back, Arc::downgrade(&blocked), Blocked::Upstream);
                pipe(&back, &client, Arc::downgrade(&blocked), Blocked::Both);
                flows.streams.push(blocked);
            }
        });
        Self { address, flows }
    }

    pub fn flows(&self) -> usize {
        self.flows.lock().unwrap().known.len()
    }

    /// Sets what is dropped of the flows so far, and of those to come.
    pub fn block(&self, known: Blocked, new: Blocked) {
        let mut flows = self.flows.lock().unwrap();
        flows.known.values_mut().for_each(|(_, blocked)| *blocked = known);
        flows.streams.iter().for_each(|blocked| *blocked.lock().unwrap() = known);
        flows.new = new;
    }
}
