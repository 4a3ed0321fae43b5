//! lightyear over its in-memory link, with no encryption. Each client predicts its own player and
//! interpolates the others.

use std::net::Ipv4Addr;
use std::time::Duration;

use bevy::prelude::*;
use bytes::Bytes;
use crossbeam_channel::{Receiver, Sender, unbounded};
use lightyear::crossbeam::CrossbeamIo;
use lightyear::prelude::client::input::InputSystems;
use lightyear::prelude::client::*;
use lightyear::prelude::input::native::{ActionState, InputMarker, InputPlugin};
use lightyear::prelude::server::*;
use lightyear::prelude::*;

use crate::contender::{Contender, End, Packet};
use crate::ecs::{self, Encoding, Number, Packed};
use crate::movement::{Body, Steer, TICK};

pub struct Lightyear {
    pub encoding: Encoding,
    pub lz4: bool,
}

impl Lightyear {
    fn register(&self, app: &mut App) {
        app.add_plugins(InputPlugin::<Steer>::default());
        app.component::<Number>().replicate_once();
        let body = app.component::<Body>();
        match self.encoding {
            Encoding::Floats => _ = body.replicate().predict().add_interpolation_with(blend),
            Encoding::Packed => {
                body.replicate_as::<Packed>().predict().add_interpolation_with(blend);
            }
            Encoding::Diffs => _ = body.replicate_diff().predict_diff(),
        }
    }

    fn compress(&self, world: &mut World, link: Entity) {
        if self.lz4 {
            let mut transport = world.get_mut::<Transport>(link).expect("a link has a transport");
            transport.set_compression(CompressionConfig::LZ4);
        }
    }
}

fn blend(from: Body, to: Body, share: f32) -> Body {
    Body { position: from.position.lerp(to.position, share), ..to }
}

fn simulate(
    mut players: Query<(Entity, &mut Body, &ActionState<Steer>)>,
    encoding: Res<Encoding>,
    mut commands: Commands,
) {
    for (entity, body, steer) in &mut players {
        encoding.advance(&mut commands, entity, body, steer.0);
    }
}

fn predict(
    _synced: SyncedLocalTimeline,
    mut own: Query<(&mut Body, &ActionState<Steer>), With<Predicted>>,
) {
    for (mut body, steer) in &mut own {
        *body = body.advanced(steer.0);
    }
}

fn steer(
    timeline: Res<LocalTimeline>,
    mut own: Query<(&Number, &mut ActionState<Steer>), With<InputMarker<Steer>>>,
) {
    for (number, mut steer) in &mut own {
        steer.0 = Steer::scripted(number.0, timeline.tick().0);
    }
}

fn take_control(added: On<Add, Controlled>, mut commands: Commands) {
    commands.entity(added.entity).insert(InputMarker::<Steer>::default());
}

impl Contender for Lightyear {
    fn library(&self) -> &'static str {
        "lightyear"
    }

    fn set_up(&self) -> String {
        format!("{}{}", self.encoding.name(), if self.lz4 { ", LZ4" } else { "" })
    }

    fn server(&self, players: usize) -> Box<dyn End> {
        let mut app = ecs::app(self.encoding);
        self.register(app.add_plugins(ServerPlugins { tick_duration: TICK }));
        app.insert_resource(ReplicationMetadata::new(TICK)).add_systems(FixedUpdate, simulate);
        ecs::finish(&mut app);
        let server = app.world_mut().spawn(RawServer).id();
        app.world_mut().trigger(Start { entity: server });
        app.world_mut().entity_mut(server).insert(Linked);
        app.update();

        let (world, mut pipes) = (app.world_mut(), Vec::new());
        for number in 0..players {
            let (pipe, io) = Pipe::new(number);
            // No socket is opened: the address only tells the clients apart.
            let address = PeerAddr((Ipv4Addr::LOCALHOST, number as u16 + 1).into());
            let link = (LinkOf { server }, Link::default(), address, ReplicationSender, io);
            let link = world.spawn(link).id();
            world.trigger(LinkStart { entity: link });
            world.flush();
            self.compress(world, link);
            let owner = world.get::<RemoteId>(link).expect("a started link has an id").0;
            let mut player = world.spawn((
                Number(number),
                Body::spawn(number),
                Replicate::to_clients(NetworkTarget::All),
                PredictionTarget::to_clients(NetworkTarget::Single(owner)),
                ControlledBy { owner: link, lifetime: default() },
            ));
            // Interpolating diffs left other players metres from their paths, so with diffs the
            // clients hold the newest state instead.
            if self.encoding != Encoding::Diffs {
                let others = NetworkTarget::AllExceptSingle(owner);
                player.insert(InterpolationTarget::to_clients(others));
            }
            world.flush();
            pipes.push(pipe);
        }
        Box::new(Node { app, pipes })
    }

    fn client(&self, number: usize) -> Box<dyn End> {
        let mut app = ecs::app(self.encoding);
        self.register(app.add_plugins(ClientPlugins { tick_duration: TICK }));
        app.insert_resource(PredictionManager::default())
            .add_observer(take_control)
            .add_systems(FixedPreUpdate, steer.in_set(InputSystems::WriteClientInputs))
            .add_systems(FixedUpdate, predict);
        ecs::finish(&mut app);
        let (world, (pipe, io)) = (app.world_mut(), Pipe::new(number));
        let link = world.spawn((Client, RawClient, Link::default(), ReplicationReceiver, io)).id();
        world.trigger(Connect { entity: link });
        world.flush();
        self.compress(world, link);
        Box::new(Node { app, pipes: vec![pipe] })
    }
}

/// The benchmark's end of a link.
struct Pipe {
    client: usize,
    inward: Sender<Bytes>,
    outward: Receiver<Bytes>,
}

impl Pipe {
    fn new(client: usize) -> (Self, CrossbeamIo) {
        let ((inward, receiver), (sender, outward)) = (unbounded(), unbounded());
        (Self { client, inward, outward }, CrossbeamIo::new(sender, receiver))
    }
}

struct Node {
    app: App,
    /// For consecutive clients.
    pipes: Vec<Pipe>,
}

impl End for Node {
    fn deliver(&mut self, packet: Packet) {
        let pipe = &self.pipes[packet.client - self.pipes[0].client];
        pipe.inward.send(packet.bytes).expect("the app holds the link's other end");
    }

    fn tick(&mut self) {
        self.app.update();
    }

    fn collect(&mut self, packets: &mut Vec<Packet>) {
        for Pipe { client, outward, .. } in &self.pipes {
            let packet = |bytes| Packet { client: *client, channel: 0, at: Duration::ZERO, bytes };
            packets.extend(outward.try_iter().map(packet));
        }
    }

    fn bodies(&mut self) -> Vec<Body> {
        ecs::bodies(&mut self.app)
    }

    fn latest_tick(&self) -> u32 {
        self.app.world().resource::<LocalTimeline>().tick().0
    }
}
