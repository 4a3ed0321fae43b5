//! The delay over QUIC and over a WebSocket, with the system's own TCP, on the same modelled link.
//!
//! The link has to lose IP packets. So server and bots each get a network namespace with a TUN device, whose
//! packets `socat` sends through the relay. That takes Linux, root, `ip` and `socat`.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, ensure};
use foretick::arena::{Arena, Mode, Setup};
use foretick::{Bots, ConnectSettings, Fingerprint, Link, Server, ServerSettings};
use foretick_transport::Relay;

use crate::crowd::{Crowd, LIFETIME};

const SERVER: &str = "192.0.2.1:4000";
const BOTS: usize = 4;
const WARM_UP: Duration = Duration::from_secs(20);
const MEASURED_SECONDS: u32 = 60;

/// A namespace whose packets go to and from a UDP socket on loopback. Dropping it removes it.
struct Namespace {
    name: String,
    _socat: Crowd,
}

fn ip(arguments: &str) -> anyhow::Result<()> {
    let status = Command::new("ip").args(arguments.split(' ')).status().context("ip")?;
    ensure!(status.success(), "ip {arguments} failed");
    Ok(())
}

impl Namespace {
    fn open(name: String, address: &str, udp: &str) -> anyhow::Result<Self> {
        let tun = format!("TUN,tun-name={name},tun-type=tun,iff-no-pi");
        let socat = Command::new("socat").args([&tun, udp]).spawn().context("socat")?;
        let namespace = Self { name, _socat: Crowd(socat) };
        std::thread::sleep(Duration::from_millis(500));
        let name = &namespace.name;
        ip(&format!("netns add {name}"))?;
        ip(&format!("link set {name} netns {name}"))?;
        ip(&format!("-n {name} address add {address}/24 dev {name}"))?;
        ip(&format!("-n {name} link set {name} up"))?;
        Ok(namespace)
    }

    /// This program again, inside.
    fn command(&self, arguments: &[&str]) -> anyhow::Result<Command> {
        let mut command = Command::new("ip");
        command.args(["netns", "exec", &self.name]).arg(std::env::current_exe()?);
        command.arg("--bench").args(arguments);
        Ok(command)
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        ip(&format!("netns delete {}", self.name)).ok();
    }
}

pub fn compare(name: &str) -> anyhow::Result<()> {
    let link = Link::named(name).context("no link has that name")?;
    let far = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
    let runtime = foretick_transport::runtime()?;
    let relay = runtime.block_on(Relay::open(far, Arc::new(Mutex::new(link)), 1))?;
    let (near, id) = (relay.address()?, std::process::id());
    std::thread::spawn(move || runtime.block_on(relay.run()));
    let listen = format!("UDP-LISTEN:{},bind=127.0.0.1", far.port());
    let server = Namespace::open(format!("fts{id}"), "192.0.2.1", &listen)?;
    let bots = Namespace::open(format!("ftb{id}"), "192.0.2.2", &format!("UDP:{near}"))?;
    let (_running, fingerprint) = Crowd::start(server.command(&["carriers-server"])?)?;
    println!("{name}");
    ensure!(bots.command(&["carriers-bots", &fingerprint])?.status()?.success(), "the bots failed");
    Ok(())
}

pub fn serve() -> anyhow::Result<()> {
    let (mut settings, address) = (ServerSettings::default(), SERVER.parse::<SocketAddr>()?);
    (settings.listen, settings.websocket, settings.open) = (address, Some(address), true);
    let server = Server::start::<Arena>(&Setup::built_in(Mode::Free), settings)?;
    println!("{}", server.fingerprint());
    std::thread::sleep(LIFETIME);
    Ok(())
}

pub fn play(fingerprint: Fingerprint) -> anyhow::Result<()> {
    let measure = |(name, scheme): (&str, &str)| {
        let mut settings = ConnectSettings::to(format!("{scheme}{SERVER}"));
        settings.fingerprint = Some(fingerprint);
        let mut bots = Bots::<Arena>::join(BOTS, 1, |_| settings.clone())?;
        bots.play(WARM_UP, |_, _| {})?;
        let (before, mut buffers) = (bots.stats(), Duration::ZERO);
        for _ in 0..MEASURED_SECONDS {
            bots.play(Duration::from_secs(1), |_, _| {})?;
            buffers += bots
                .clients()
                .map(|bot| bot.buffers().input + bot.buffers().view)
                .sum::<Duration>();
        }
        let figures = (bots.stats() - before).figures();
        let buffers = (buffers / MEASURED_SECONDS / BOTS as u32).as_secs_f64() * 1000.0;
        println!(
            "  {name}: round trip {:.0} ms, buffers {buffers:.0} ms, {:.1} % late, {:.1} % starved, {:.0} updates a second",
            figures.rtt_ms, figures.late_percent, figures.starved_percent, figures.update_hz
        );
        anyhow::Ok(())
    };
    std::thread::scope(|scope| {
        let both =
            [("QUIC", ""), ("WebSocket", "wss://")].map(|it| scope.spawn(move || measure(it)));
        both.into_iter().try_for_each(|thread| thread.join().ok().context("the bots panicked")?)
    })
}
