//! A game with a flag of its own, whose rules log, panic or hang when a player says so, and whose
//! step is not repeatable.

use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use foretick::cli::clap::{self, Args};
use foretick::*;
use serde::{Deserialize, Serialize};

use crate::process::{Running, command, wait_until};

#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
pub struct Lamp {
    on: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Order {
    /// Logs the text so many times, and then answers with this order.
    Chat(String, u32),
    Panic(String),
    Hang,
}

pub struct Unruly;

impl Game for Unruly {
    const NAME: &'static str = "unruly";
    type Setup = ();
    type Input = Lamp;
    type State = Lamp;
    type Event = Order;
    type Effect = ();
    type Secrets = ();
    type Brain = ();

    fn new((): ()) -> Result<Self, String> {
        Ok(Self)
    }

    fn step(&self, lamps: &mut [Entity<Lamp>], _: &mut Step<Self>) {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        for lamp in lamps {
            lamp.state.on = CALLS.fetch_add(1, Ordering::Relaxed).is_multiple_of(7);
        }
    }

    fn join(&self, world: &mut World<Self>, player: PlayerId) {
        world.spawn_for(player, Lamp::default());
    }

    fn event(&self, world: &mut World<Self>, _: PlayerId, order: Order) {
        match &order {
            Order::Chat(text, times) => {
                (0..*times).for_each(|_| tracing::info!(text, "chat: {text}"))
            }
            Order::Panic(text) => panic!("{text}"),
            Order::Hang => std::thread::sleep(Duration::from_secs(3600)),
        }
        world.send(Audience::All, order);
    }
}

#[derive(Args)]
struct Flags {
    #[arg(long, default_value = "none")]
    motto: String,
    // The test runner's.
    #[arg(long)]
    exact: bool,
    #[arg(long)]
    ignored: bool,
}

pub fn serve() {
    let code = cli::run_with::<Unruly, Flags>(|flags| {
        tracing::info!("the motto is {}", flags.motto);
        Ok(())
    });
    assert_eq!(code, std::process::ExitCode::SUCCESS);
}

/// Runs the command that the test runner took for a test's name, and exits as it does.
pub fn run(name: &str) {
    if std::env::args().nth(1).as_deref() != Some(name) {
        return;
    }
    let passed = cli::run_with::<Unruly, Flags>(|_| Ok(())) == std::process::ExitCode::SUCCESS;
    std::process::exit(if passed { 0 } else { 1 });
}

/// Its server, which takes further settings as variables.
pub fn server() -> Command {
    let mut server = command(std::env::current_exe().unwrap(), "server --exact --ignored");
    server.envs([
        ("FORETICK_LISTEN", "127.0.0.1:0"),
        ("FORETICK_METRICS", "127.0.0.1:0"),
        ("FORETICK_JSON", "true"),
    ]);
    server
}

/// A player who has joined and given the order.
pub fn player(server: &Running, name: &str, room: &str, order: Order) -> Client<Unruly> {
    let mut settings = ConnectSettings::to(server.ready("address"));
    (settings.name, settings.room) = (name.into(), room.into());
    let mut client = Client::connect(settings).wait().unwrap();
    client.send(&order).unwrap();
    client
}

pub fn await_answer(client: &mut Client<Unruly>) {
    wait_until("the room answers", || {
        client.update(&Lamp::default()).unwrap();
        client.draw();
        std::iter::from_fn(|| client.poll()).any(|notice| matches!(notice, Notice::Event { .. }))
    });
}
