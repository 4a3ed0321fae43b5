//! bevy_replicon. It has no transport, prediction or input buffer, so an input is a bare message.

use std::time::Duration;

use bevy::prelude::*;
use bevy_replicon::prelude::*;

use crate::contender::{Contender, End, Packet};
use crate::ecs::{self, Encoding, Number, Packed};
use crate::movement::{Body, Steer};

/// The most bytes in a packet, as with the others.
const PACKET: usize = 1200;

pub struct Replicon(pub Encoding);

#[derive(Default, Resource)]
struct Ticks(u32);

/// On the server's entity for a client.
#[derive(Component)]
struct Seat {
    number: usize,
    player: Entity,
}

impl Replicon {
    fn app(&self) -> App {
        let mut app = ecs::app(self.0);
        app.add_plugins(RepliconPlugins)
            .add_client_message::<Steer>(Channel::Unreliable)
            .replicate_once::<Number>()
            .init_resource::<Ticks>()
            .add_systems(FixedFirst, |mut ticks: ResMut<Ticks>| ticks.0 += 1);
        match self.0 {
            Encoding::Floats => app.replicate::<Body>(),
            Encoding::Packed => app.replicate_as::<Body, Packed>(),
            Encoding::Diffs => app.replicate_diff::<Body>(),
        };
        app
    }
}

fn simulate(
    mut inputs: MessageReader<FromClient<Steer>>,
    seats: Query<&Seat>,
    mut bodies: Query<&mut Body>,
    encoding: Res<Encoding>,
    mut commands: Commands,
) {
    for input in inputs.read() {
        if let Some(seat) = input.client_id.entity().and_then(|client| seats.get(client).ok())
            && let Ok(body) = bodies.get_mut(seat.player)
        {
            encoding.advance(&mut commands, seat.player, body, input.message);
        }
    }
}

impl Contender for Replicon {
    fn library(&self) -> &'static str {
        "bevy_replicon"
    }

    fn set_up(&self) -> String {
        self.0.name().into()
    }

    fn server(&self, players: usize) -> Box<dyn End> {
        let mut app = self.app();
        ecs::finish(app.add_systems(FixedUpdate, simulate));
        app.world_mut().resource_mut::<NextState<ServerState>>().set(ServerState::Running);
        app.update();
        let world = app.world_mut();
        let seat = |number| {
            let player = world.spawn((Replicated, Number(number), Body::spawn(number))).id();
            world.spawn((ConnectedClient { max_size: PACKET }, Seat { number, player })).id()
        };
        let seats = (0..players).map(seat).collect();
        Box::new(Node { app, role: Role::Server { seats } })
    }

    fn client(&self, number: usize) -> Box<dyn End> {
        let mut app = self.app();
        app.add_systems(FixedUpdate, move |ticks: Res<Ticks>, mut inputs: MessageWriter<Steer>| {
            inputs.write(Steer::scripted(number, ticks.0));
        });
        ecs::finish(&mut app);
        app.update();
        app.world_mut().resource_mut::<NextState<ClientState>>().set(ClientState::Connected);
        Box::new(Node { app, role: Role::Client { number } })
    }
}

enum Role {
    Server { seats: Vec<Entity> },
    Client { number: usize },
}

struct Node {
    app: App,
    role: Role,
}

impl End for Node {
    fn deliver(&mut self, Packet { client, channel, bytes, .. }: Packet) {
        let world = self.app.world_mut();
        match &self.role {
            Role::Server { seats } => world.resource_mut::<ServerMessages>().insert_received(
                seats[client],
                channel,
                bytes,
            ),
            Role::Client { .. } => {
                world.resource_mut::<ClientMessages>().insert_received(channel, bytes)
            }
        }
    }

    fn tick(&mut self) {
        self.app.update();
    }

    fn collect(&mut self, packets: &mut Vec<Packet>) {
        let (world, at) = (self.app.world_mut(), Duration::ZERO);
        if let Role::Client { number: client } = self.role {
            let mut messages = world.resource_mut::<ClientMessages>();
            let sent = messages.drain_sent();
            return packets.extend(sent.map(|(channel, bytes)| Packet {
                client,
                channel,
                at,
                bytes,
            }));
        }
        let sent: Vec<_> = world.resource_mut::<ServerMessages>().drain_sent().collect();
        for (seat, channel, bytes) in sent {
            let client = world.get::<Seat>(seat).expect("every client has a seat").number;
            packets.push(Packet { client, channel, at, bytes });
        }
    }

    fn bodies(&mut self) -> Vec<Body> {
        ecs::bodies(&mut self.app)
    }

    fn latest_tick(&self) -> u32 {
        self.app.world().resource::<Ticks>().0
    }
}
