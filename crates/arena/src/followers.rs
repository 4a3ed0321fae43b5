//! Names and shots, for the clients that have asked with [`Event::Follow`].

use foretick::{Audience, PlayerId, Shot, World};

use crate::{Arena, Event, Target};

/// Each gets an event for every shot in the room.
const MOST_FOLLOWERS: usize = 16;

pub fn add(world: &mut World<Arena>, follower: PlayerId) {
    let mut followers = present(world);
    if followers.len() < MOST_FOLLOWERS && !followers.contains(&follower) {
        followers.push(follower);
        for player in world.players().collect::<Vec<_>>() {
            world.send(Audience::Player(follower), named(world, player));
        }
    }
    world.secrets.followers = followers;
}

pub fn introduce(world: &mut World<Arena>, player: PlayerId) {
    for follower in present(world) {
        world.send(Audience::Player(follower), named(world, player));
    }
}

/// The followers who have not left.
fn present(world: &World<Arena>) -> Vec<PlayerId> {
    world.secrets.followers.iter().copied().filter(|&id| world.name(id).is_some()).collect()
}

fn named(world: &World<Arena>, player: PlayerId) -> Event {
    Event::Named { player, name: world.name(player).unwrap_or_default().to_owned() }
}

impl Arena {
    pub(crate) fn report_shots(&self, world: &mut World<Self>) {
        for at in 0..world.shots().len() {
            let shot = world.shots()[at];
            let distance = shot.hit.map_or(shot.ray.range, |hit| hit.distance);
            for follower in present(world) {
                let event = match shot.receipt.filter(|_| follower == shot.player) {
                    Some(receipt) => Event::Judged {
                        path: [shot.ray.origin, shot.ray.at(distance)],
                        rewound: receipt.rewound().as_secs_f32(),
                        clamped: receipt.clamped(),
                        target: self.target(world, &shot),
                    },
                    // It names no place, so it gives away nobody who is out of view.
                    None => Event::Fired { by: shot.player, distance },
                };
                world.send(Audience::Player(follower), event);
            }
        }
    }

    fn target(&self, world: &World<Self>, shot: &Shot) -> Option<Target> {
        let others = world.seen_by(shot.player)?.0.entities().iter();
        let candidates = others.filter_map(|entity| {
            entity.player().filter(|&player| player != shot.player)?;
            let (shape, rewound) = self.shape(&entity.state)?;
            let now = world.get(entity.id()).filter(|now| now.teleports() == entity.teleports());
            let present = now.and_then(|now| self.shape(&now.state)).map(|(_, pose)| pose);
            Some(Target { hit: shot.victim() == Some(entity.id()), shape, rewound, present })
        });
        let aim = |target: &Target| {
            let way = (target.rewound.position - shot.ray.origin).as_vec3().normalize_or_zero();
            way.dot(shot.ray.direction)
        };
        candidates.max_by(|a, b| a.hit.cmp(&b.hit).then(aim(a).total_cmp(&aim(b))))
    }
}
