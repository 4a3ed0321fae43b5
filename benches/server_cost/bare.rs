//! quinn with Foretick's transport settings and nothing else: datagrams go each way on every tick.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use cpu_time::ProcessTime;
use foretick_transport::{
    Keyring, Trust, client_config, local_for, runtime, server_config, server_socket,
};
use quinn::{Connection, Endpoint, TokioRuntime};
use tokio::time::{interval, timeout};

use crate::crowd::{Crowd, LIFETIME, READY};
use crate::quic::{Cost, MEASURED, Sizes};
use crate::{TICK_RATE, live_heap};

const WARM_UP: Duration = Duration::from_secs(1);
/// More than any datagram holds.
static ZEROS: [u8; 1500] = [0; 1500];

/// Connections whose datagrams are read and thrown away.
#[derive(Default)]
struct Peers {
    connections: Vec<Connection>,
    received: Arc<AtomicU64>,
}

impl Peers {
    fn add(&mut self, connection: Connection) {
        self.connections.push(connection.clone());
        let received = self.received.clone();
        tokio::spawn(async move {
            while connection.read_datagram().await.is_ok() {
                received.fetch_add(1, Ordering::Relaxed);
            }
        });
    }

    /// Sends each peer a datagram a tick for `span`, and returns how many went out and came in.
    async fn exchange(&self, bytes: usize, span: Duration) -> anyhow::Result<[f64; 2]> {
        let (tick, before) =
            (Duration::from_secs(1) / TICK_RATE, self.received.load(Ordering::Relaxed));
        let (mut clock, ticks) = (interval(tick), span.div_duration_f64(tick) as usize);
        clock.tick().await;
        for _ in 0..ticks {
            for connection in &self.connections {
                connection.send_datagram(ZEROS[..bytes].into())?;
            }
            clock.tick().await;
        }
        let received = self.received.load(Ordering::Relaxed) - before;
        Ok([(ticks * self.connections.len()) as f64, received as f64])
    }

    /// The datagrams that quinn has put into packets. It drops those that wait for too long.
    fn transmitted(&self) -> u64 {
        self.connections.iter().map(|connection| connection.stats().frame_tx.datagram).sum()
    }
}

/// Serves `count` clients from one thread, which is quinn's cheapest set-up.
pub fn measure(count: usize, sizes: Sizes) -> anyhow::Result<Cost> {
    runtime()?.block_on(async {
        let keyring = Keyring::new(None, SystemTime::now()).map_err(anyhow::Error::msg)?;
        let (config, socket) =
            (server_config(keyring.into()), server_socket((Ipv4Addr::LOCALHOST, 0).into())?);
        let endpoint =
            Endpoint::new(Default::default(), Some(config), socket, Arc::new(TokioRuntime))?;
        let (address, empty, mut peers) = (endpoint.local_addr()?, live_heap(), Peers::default());
        let crowd =
            std::thread::spawn(move || Crowd::join("bare-clients", address, &[count, sizes.up]));
        for _ in 0..count {
            let incoming = timeout(LIFETIME, endpoint.accept()).await?;
            peers.add(incoming.context("the endpoint closed")?.await?);
        }
        peers.exchange(sizes.down, WARM_UP).await?;
        let mut crowd = crowd.join().ok().context("starting the clients panicked")??;

        let (before, start) = (peers.transmitted(), ProcessTime::now());
        let [player_ticks, received] = peers.exchange(sizes.down, MEASURED).await?;
        let cpu = start.elapsed();
        crowd.check()?;
        ensure!(received > 0.0, "the bare server heard nothing");
        Ok(Cost {
            micros: cpu.as_secs_f64() * 1e6 / player_ticks,
            sent: (peers.transmitted() - before) as f64 / player_ticks,
            heard: received / player_ticks,
            heap: (live_heap() - empty) / count as f64,
        })
    })
}

/// Each client has a socket of its own, as each bot has.
pub fn play_clients(server: SocketAddr, count: usize, bytes: usize) -> anyhow::Result<()> {
    runtime()?.block_on(async {
        let (config, mut peers) =
            (client_config(&Trust::Anyone).map_err(anyhow::Error::msg)?, Peers::default());
        for _ in 0..count {
            let endpoint = quinn::Endpoint::client(local_for(server))?;
            peers.add(endpoint.connect_with(config.clone(), server, "localhost")?.await?);
        }
        println!("{READY}");
        peers.exchange(bytes, LIFETIME).await.map(drop)
    })
}
