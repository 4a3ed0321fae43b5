//! Shots, full sets, late presses and fading rotations, in a game whose clients predict their own sets.

use std::time::Duration;

use foretick::glam::{DVec3, Quat, Vec3};
use foretick::{Entity, Game, PlayerId, Ray, Replicate, Step, World};
use foretick_lab::{Lab, Peer};
use foretick_link::Link;
use foretick_server::RoomSettings;

#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
struct Button {
    #[net(press)]
    tap: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
enum Thing {
    /// It turns by 3° a tick.
    Top {
        #[net(precision = 0.000_01)]
        turn: Quat,
        taps: u8,
    },
    /// It fires once, when `fuse` runs out.
    Turret { fuse: u8, says_so: bool },
}

const TOP: Thing = Thing::Top { turn: Quat::IDENTITY, taps: 0 };

struct Range;

impl Game for Range {
    const NAME: &str = "range";
    type Setup = ();
    type Input = Button;
    type State = Thing;
    type Event = ();
    type Effect = ();
    type Secrets = Vec<foretick::Shot>;
    type Brain = ();

    fn new((): ()) -> Result<Self, String> {
        Ok(Self)
    }

    fn step(&self, set: &mut [Entity<Thing>], step: &mut Step<Self>) {
        let ray = Ray { origin: DVec3::ZERO, direction: Vec3::X, range: 10.0, radius: 0.0 };
        for entity in set {
            let (id, is_tapped) =
                (entity.id(), step.input(entity).is_some_and(|button| button.tap));
            match &mut entity.state {
                Thing::Top { turn, taps } => {
                    (*turn, *taps) = (
                        (Quat::from_rotation_y(3f32.to_radians()) * *turn).normalize(),
                        *taps + u8::from(is_tapped),
                    );
                }
                Thing::Turret { fuse, says_so } => {
                    match (*fuse, *says_so) {
                        (1, true) => step.shoot_from(id, ray),
                        (1, false) => step.shoot(ray),
                        _ => {}
                    }
                    *fuse = fuse.saturating_sub(1);
                }
            }
        }
    }

    fn join(&self, world: &mut World<Self>, player: PlayerId) {
        world.spawn_for(player, TOP);
    }

    fn rules(&self, world: &mut World<Self>) {
        let shots = world.shots().to_vec();
        world.secrets.extend(shots);
    }

    fn hit_entity(&self, thing: &Thing, _: &Ray) -> Option<f32> {
        matches!(thing, Thing::Top { .. }).then_some(5.0)
    }
}

fn lab<const N: usize>() -> (Lab<Range>, [PlayerId; N]) {
    let mut lab = Lab::new(&(), RoomSettings::default()).unwrap();
    let players =
        [(); N].map(|()| lab.add(Peer::bot(Link::with_rtt(100.0)).frame_rate(600.0)).unwrap());
    lab.run(Duration::from_secs(2));
    (lab, players)
}

#[test]
fn a_turret_fires_once_however_many_predict_it() {
    for (predictors, says_so) in
        [0, 1, 3].into_iter().flat_map(|count| [(count, false), (count, true)])
    {
        let (mut lab, players) = lab::<3>();
        lab.edit(move |world| {
            let turret = world.spawn(Thing::Turret { fuse: 30, says_so });
            assert!(players[..predictors].iter().all(|&player| world.predict(player, turret)));
        });
        lab.run(Duration::from_secs(1));
        let [shot] = lab.world().secrets[..] else {
            panic!("{predictors} predictors: {:?}", lab.world().secrets)
        };
        assert!(
            shot.victim().is_some() && (shot.player == PlayerId(0)) == (predictors == 0),
            "{shot:?}"
        );
    }
}

#[test]
fn a_driven_entity_takes_the_place_of_a_prop_in_a_full_set() {
    let (mut lab, [me]) = lab();
    lab.edit(move |world| {
        while let prop = world.spawn(TOP)
            && world.predict(me, prop)
        {}
        let driven =
            [(); 16].map(|()| world.spawn_for(me, TOP)).map(|id| world.get(id).unwrap().player());
        assert!(driven[..15].iter().all(|&player| player == Some(me)) && driven[15].is_none());
    });
    lab.step();
    assert_eq!(lab.world().predicted_by(me).len(), 16);
}

#[test]
fn three_taps_in_an_outage_act_three_times() {
    let mut lab = Lab::<Range>::new(&(), RoomSettings::default()).unwrap();
    let (link, mut dead) = (Link::with_rtt(40.0), Link::with_rtt(40.0));
    dead.loss_percent = 100.0;
    let taps = |now: Duration, _: &_| Button {
        tap: [3040, 3160, 3280].iter().any(|at| (*at..at + 40).contains(&now.as_millis())),
    };
    let me = lab.add(Peer::scripted(link, taps)).unwrap();
    for (link, until) in [(link, 3000), (dead, 3400), (link, 5000)] {
        lab.set_links(me, link, link).unwrap();
        lab.run(Duration::from_millis(until) - lab.now());
    }
    assert!(matches!(lab.world().entity_of(me).unwrap().state, Thing::Top { taps: 3, .. }));
}

#[test]
fn a_corrected_rotation_fades_as_smoothly_at_half_a_turn_as_anywhere() {
    for ticks in (0..120).step_by(3) {
        let (mut lab, [me]) = lab();
        (0..ticks).for_each(|_| lab.step());
        lab.edit(move |world| {
            let top = world.get_mut(world.entity_of(me).unwrap().id()).unwrap();
            let Thing::Top { turn, .. } = &mut top.state else { panic!() };
            *turn = Quat::from_rotation_y(0.5) * *turn;
        });
        let drawn: Vec<_> = (0..30)
            .map(|_| {
                lab.step();
                let Thing::Top { turn, .. } = lab.scene(me).unwrap().entities()[0].state else {
                    panic!()
                };
                turn.normalize()
            })
            .collect();
        let largest = drawn
            .windows(2)
            .map(|two| two[0].angle_between(two[1]).to_degrees())
            .fold(0.0, f32::max);
        // It turns 3° a frame, and 29° more over six.
        assert!((5.0..9.0).contains(&largest), "{largest}° after {ticks} ticks");
    }
}
