//! The bundled game in 3D. It joins the address that it is given, or else hosts a match on port 4000.
//!
//! WASD walks, Space jumps, the arrows turn, F fires and G throws.

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::mesh::PrimitiveTopology;
use bevy::prelude::*;
use foretick::arena::{Arena, Mode, Setup, Thing};
use foretick::movement::Shape;
use foretick::{ConnectSettings, Notice, Server, ServerSettings};
use foretick_bevy::{
    CurrentMatch, Drawn, ForetickPlugin, ForetickSystems, LocalInput, Match, Networked, Noticed,
};

#[derive(Component)]
struct Level;

fn main() {
    let host = || Server::start::<Arena>(&Setup::built_in(Mode::Arena), ServerSettings::default());
    let played = match std::env::args().nth(1) {
        Some(address) => Match::<Arena>::join(ConnectSettings::to(address)),
        None => Match::host(host, ConnectSettings::default()),
    };
    let follow = follow.after(ForetickSystems).before(TransformSystems::Propagate);
    App::new()
        .add_plugins((DefaultPlugins, ForetickPlugin::<Arena>::default()))
        .insert_resource(CurrentMatch(played))
        .insert_resource(ClearColor(Color::srgb(0.55, 0.7, 0.85)))
        .add_systems(Startup, light)
        .add_systems(Update, (steer, listen, title))
        .add_systems(PostUpdate, follow)
        .add_observer(dress)
        .run();
}

fn light(mut commands: Commands) {
    commands.spawn((Camera3d::default(), Tonemapping::None));
    let sun = DirectionalLight { illuminance: 2500.0, shadow_maps_enabled: true, ..default() };
    commands.spawn((sun, Transform::default().looking_to(Vec3::new(-0.5, -1.0, -0.3), Vec3::Y)));
}

fn steer(keys: Res<ButtonInput<KeyCode>>, time: Res<Time>, mut input: ResMut<LocalInput<Arena>>) {
    let axis = |less, more| f32::from(keys.pressed(more)) - f32::from(keys.pressed(less));
    let (right, ahead) = (axis(KeyCode::KeyA, KeyCode::KeyD), axis(KeyCode::KeyS, KeyCode::KeyW));
    input.walk.movement = [right, ahead].into();
    input.walk.yaw += axis(KeyCode::ArrowRight, KeyCode::ArrowLeft) * 150.0 * time.delta_secs();
    input.walk.jump = keys.pressed(KeyCode::Space);
    (input.fire, input.throw) = (keys.pressed(KeyCode::KeyF), keys.pressed(KeyCode::KeyG));
}

/// Gives each new entity a mesh of the shape that the game has for it.
fn dress(
    added: On<Add, Drawn<Arena>>,
    things: Query<(&Drawn<Arena>, &Networked)>,
    current: Res<CurrentMatch<Arena>>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
    mut commands: Commands,
) {
    let (Ok((thing, who)), Some(arena)) = (things.get(added.entity), current.game()) else {
        return;
    };
    let player = &arena.setup().player;
    let mesh = match (&thing.0, arena.shape(thing)) {
        (Thing::Fighter(_), _) => {
            Capsule3d::new(player.radius, player.height - 2.0 * player.radius)
                .mesh()
                .build()
                .translated_by(Vec3::Y * player.height / 2.0)
        }
        (_, Some((Shape::Box { half_extents }, _))) => {
            Cuboid::from_size(2.0 * Vec3::from(half_extents.to_array())).into()
        }
        _ => Sphere::new(0.2).into(),
    };
    let hue = who.player.map_or(35.0, |player| (player.0 * 67 % 360) as f32);
    let material = MeshMaterial3d(materials.add(Color::hsl(hue, 0.7, 0.55)));
    commands.entity(added.entity).insert((Mesh3d(meshes.add(mesh)), material));
}

fn listen(
    mut notices: MessageReader<Noticed<Arena>>,
    current: Res<CurrentMatch<Arena>>,
    old: Query<Entity, With<Level>>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
    mut commands: Commands,
) {
    for Noticed(notice) in notices.read() {
        match (notice, current.game()) {
            (Notice::MapChanged, Some(arena)) => {
                old.iter().for_each(|level| commands.entity(level).despawn());
                let level = &arena.setup().mesh;
                let corners = level.triangles.as_flattened().iter();
                let corners: Vec<_> =
                    corners.map(|&at| level.vertices[at as usize].to_array()).collect();
                let mesh = Mesh::new(PrimitiveTopology::TriangleList, default())
                    .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, corners)
                    .with_computed_flat_normals();
                let grey = Color::srgb(0.6, 0.62, 0.65).into();
                let grey = StandardMaterial { cull_mode: None, double_sided: true, ..grey };
                commands.spawn((
                    Level,
                    Mesh3d(meshes.add(mesh)),
                    MeshMaterial3d(materials.add(grey)),
                ));
            }
            (Notice::Event { event, .. }, _) => info!("{event:?}"),
            _ => {}
        }
    }
}

fn follow(
    things: Query<(&Transform, &Networked, &Drawn<Arena>)>,
    mut camera: Single<&mut Transform, (With<Camera3d>, Without<Networked>)>,
) {
    for (fighter, who, thing) in &things {
        if who.is_local && matches!(thing.0, Thing::Fighter(_)) {
            **camera = Transform::from_translation(*fighter * Vec3::new(0.0, 4.0, 7.0))
                .looking_at(*fighter * Vec3::new(0.0, 1.0, -4.0), Vec3::Y);
        }
    }
}

fn title(current: Res<CurrentMatch<Arena>>, mut window: Single<&mut Window>) {
    let title = match current.farewell() {
        Some(farewell) => farewell.to_string(),
        None => format!("Foretick: {:?}", current.phase()),
    };
    window.reborrow().map_unchanged(|window| &mut window.title).set_if_neq(title);
}
