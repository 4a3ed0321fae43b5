//! What is drawn moves evenly, and hides corrections without hiding teleports.

use std::cell::RefCell;
use std::rc::Rc;

use foretick::glam::Vec2;
use foretick::lab::{Lab, Peer};
use foretick::*;

use crate::toy::*;

/// Every frame that a client has drawn.
pub type Film = Rc<RefCell<Vec<Scene<Piece>>>>;

/// Adds a client that `script` plays, and films its frames.
pub fn filmed(
    lab: &mut Lab<Toy>,
    link: Link,
    fps: f64,
    mut script: impl FnMut(f64) -> Pad + 'static,
) -> (PlayerId, Film) {
    let film = Film::default();
    let frames = film.clone();
    let peer = Peer::scripted(link, move |now, scene| {
        frames.borrow_mut().push(scene.clone());
        script(now.as_secs_f64())
    });
    (lab.add(peer.frame_rate(fps)).unwrap(), film)
}

fn path(film: &Film, player: PlayerId) -> Vec<Vec2> {
    film.take().iter().map(|scene| find(scene.entities(), player).unwrap().at).collect()
}

fn strides(path: &[Vec2]) -> Vec<Vec2> {
    path.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

#[test]
fn motion_is_even_at_any_rate_of_snapshots_and_of_frames() {
    for (tick_rate, snapshot_rate) in [(60, 10), (60, 20), (60, 60), (128, 128), (30, 30)] {
        for fps in [30.0, 144.0, 240.0] {
            let mut lab = lab_with(Switches::default(), |room| {
                (room.tick_rate, room.snapshot_rate) = (tick_rate, Some(snapshot_rate))
            });
            let link = with(Link::with_rtt(80.0), |link| link.jitter_ms = 5.0);
            let other = lab.add(holding(Link::with_rtt(20.0), RIGHT).frame_rate(500.0)).unwrap();
            let (me, film) = filmed(&mut lab, link, fps, |_| RIGHT);
            lab.run(seconds(20.0));
            film.take();
            lab.run(seconds(5.0));
            for player in [me, other] {
                let (all, even) = (
                    strides(&path(&Rc::new(RefCell::new(film.borrow().clone())), player)),
                    SPEED / fps as f32,
                );
                let worst = all.iter().map(|stride| (stride.x - even).abs()).fold(0.0, f32::max);
                // Onlookers' places are rounded to 4 mm, and the clocks steer by a few percent.
                assert!(
                    worst < 0.04 * even + 0.004,
                    "{worst} off {even} at {snapshot_rate} Hz and {fps} fps for {player}"
                );
            }
        }
    }
}

#[test]
fn a_correction_fades_and_a_teleport_does_not() {
    let mut lab = lab();
    let (me, film) = filmed(&mut lab, Link::with_rtt(100.0), 240.0, |_| Pad::default());
    lab.run(seconds(3.0));
    film.take();
    lab.edit(move |world| change(world, me, |pawn| pawn.at.y = 1.2));
    lab.run(seconds(0.3));
    let shoved = path(&film, me);
    let moving: Vec<_> = strides(&shoved).into_iter().filter(|stride| stride.y != 0.0).collect();
    assert!(
        (23..=25).contains(&moving.len())
            && moving.iter().all(|stride| (0.0..0.051).contains(&stride.y)),
        "{moving:?}"
    );
    assert_eq!(shoved.last().unwrap().y, 1.2f32.mul_add(8192.0, 0.5).floor() / 8192.0);

    lab.edit(move |world| teleport(world, me, Vec2::new(0.0, 2.0)));
    lab.run(seconds(0.3));
    assert_eq!(strides(&path(&film, me)).iter().filter(|stride| stride.y != 0.0).count(), 1);
}

#[test]
fn nothing_is_drawn_between_the_two_ends_of_another_players_teleport() {
    let mut lab = lab_with(Switches::default(), |room| room.snapshot_rate = Some(15));
    let other = lab.add(holding(Link::PERFECT, Pad::default())).unwrap();
    let (_, film) = filmed(&mut lab, net("awful"), 240.0, |_| Pad::default());
    lab.run(seconds(6.0));
    film.take();
    lab.edit(move |world| teleport(world, other, Vec2::new(40.0, 0.0)));
    lab.run(seconds(2.0));
    let mut places: Vec<_> = path(&film, other).iter().map(|at| at.x).collect();
    places.dedup();
    assert_eq!(places, [0.0, 40.0]);
}

#[test]
fn a_starved_view_carries_on_briefly_and_then_holds() {
    let (mut lab, link) = (lab(), Link::with_rtt(40.0));
    let other = lab.add(holding(link, RIGHT)).unwrap();
    let (me, film) = filmed(&mut lab, link, 120.0, |_| Pad::default());
    lab.run(seconds(5.0));
    let last_sent = on_server(&lab, other).at.x;
    lab.set_links(me, link, Link::CUT).unwrap();
    film.take();
    lab.run(seconds(1.0));
    let drawn = path(&film, other);
    assert!(
        (drawn.last().unwrap().x - last_sent - 0.1 * SPEED).abs() < 0.03,
        "{:?} after {last_sent}",
        drawn.last()
    );
    assert!(strides(&drawn).iter().all(|stride| stride.x >= 0.0) && drawn[60] == drawn[110]);
}

#[test]
fn the_look_follows_the_mouse_on_every_frame() {
    let (mut lab, mut frame) = (lab(), 0);
    let (me, film) = filmed(&mut lab, net("mobile"), 240.0, move |_| {
        frame += 1;
        Pad { aim: (frame % 64) as f32 * 45.0 / 32.0, ..Pad::default() }
    });
    lab.run(seconds(3.0));
    film.take();
    lab.run(seconds(1.0));
    let aims: Vec<_> =
        film.take().iter().map(|scene| find(scene.entities(), me).unwrap().aim).collect();
    assert!(
        aims.len() > 230
            && aims.windows(2).all(|pair| (pair[1] - pair[0]).rem_euclid(90.0) == 45.0 / 32.0),
        "{aims:?}"
    );
}

#[test]
fn an_entity_that_sets_off_after_a_long_rest_is_not_drawn_creeping_beforehand() {
    let mut lab = lab();
    let other = lab.add(pressing(Link::PERFECT, RIGHT, 9.0, 20.0)).unwrap();
    let (_, film) = filmed(&mut lab, Link::with_rtt(100.0), 240.0, |_| Pad::default());
    lab.run(seconds(8.0));
    film.take();
    lab.run(seconds(2.0));
    let all = strides(&path(&film, other));
    assert!(
        all[..240].iter().all(|stride| stride.x == 0.0)
            && all.iter().all(|stride| (0.0..0.031).contains(&stride.x)),
        "{all:?}"
    );
}

#[test]
fn onlookers_do_not_get_an_owners_fields() {
    let mut lab = lab();
    let [me, other] = [(); 2].map(|()| lab.add(holding(net("cable"), RIGHT)).unwrap());
    lab.run(seconds(2.0));
    let scene = lab.scene(me).unwrap();
    assert_eq!([me, other].map(|player| find(scene.entities(), player).unwrap().secret), [1001, 0]);
}
