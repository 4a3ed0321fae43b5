//! What stays outside the common set.

use foretick_lab::Peer;

use crate::duel::*;

#[test]
fn a_private_input_and_an_owners_field_reach_no_other_player() {
    let run = |card| {
        let mut lab = lab(Switches::default(), 1);
        let holder = lab.add(holding(net("wifi"), Stick { card, ..Stick::default() })).unwrap();
        let other = lab.add(Peer::bot(net("wifi"))).unwrap();
        lab.run(seconds(3.0));
        let mut hand_seen_by = |player| {
            let things = lab
                .scene(player)
                .unwrap()
                .entities()
                .iter()
                .filter(|entity| entity.player() == Some(holder));
            things
                .map(|entity| match entity.state {
                    Thing::Fighter(Fighter { card, .. }) | Thing::Hand { card } => card,
                    _ => panic!(),
                })
                .collect::<Vec<_>>()
        };
        assert_eq!((hand_seen_by(holder), hand_seen_by(other)), (vec![0, card], vec![0, 0]));
        lab.client(other).unwrap().stats().snapshots
    };
    assert!(run(0) > 100 && run(201) > 100);
}

#[test]
fn an_entity_outside_the_common_set_is_interpolated_and_can_move_in_and_out() {
    let mut lab = lab(Switches::default(), 1);
    let me = lab.add(Peer::bot(net("wifi"))).unwrap();
    lab.run(seconds(3.0));
    let cloud = lab.world().entities()[0].clone();
    let Thing::Cloud { at: drawn } = lab.scene(me).unwrap().get(cloud.id()).unwrap().state else {
        panic!()
    };
    assert!(matches!(cloud.state, Thing::Cloud { at } if (0.02..0.2).contains(&(at.x - drawn.x))));

    let id = lab.world().entity_of(me).unwrap().id();
    for (state, is_common) in
        [(Thing::Hand { card: 0 }, false), (Thing::Fighter(Fighter::default()), true)]
    {
        lab.edit(move |world| world.get_mut(id).unwrap().state = state);
        assert_in_step(&mut lab, &[me]);
        assert_eq!(lab.world().predicted_by(me).contains(&id), !is_common);
        assert_eq!(
            lab.scene(me).unwrap().entities().iter().filter(|entity| entity.id() == id).count(),
            1
        );
    }
}
