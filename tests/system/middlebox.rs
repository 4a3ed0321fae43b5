//! A router between clients and a server, which can lose track of them without telling either end.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Clone, Copy, Default, PartialEq)]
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

impl Middlebox {
    pub fn to(server: SocketAddr) -> Self {
        let (front, flows) = (open(), Arc::<Mutex<Flows>>::default());
        let (address, alive, mut buffer) =
            (front.local_addr().unwrap(), Arc::downgrade(&flows), [0; 2048]);
        std::thread::spawn(move || {
            while let Some(flows) = alive.upgrade() {
                std::thread::sleep(Duration::from_millis(2));
                let Flows { known, new } = &mut *flows.lock().unwrap();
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

    pub fn flows(&self) -> usize {
        self.flows.lock().unwrap().known.len()
    }

    /// Sets what is dropped of the flows so far, and of those to come.
    pub fn block(&self, known: Blocked, new: Blocked) {
        let mut flows = self.flows.lock().unwrap();
        flows.known.values_mut().for_each(|(_, blocked)| *blocked = known);
        flows.new = new;
    }
}
