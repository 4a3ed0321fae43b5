//! An honest game has no desync, whatever happens to its links and its clients.

use foretick::Rng;
use foretick_lab::{Lab, Peer};
use foretick_link::Link;
use foretick_server::{Hooks, ServerSettings};

use crate::duel::*;

fn run(seed: u64) {
    let (mut rng, mut settings) = (Rng::new(seed), ServerSettings::default());
    settings.room = room(seed);
    settings.room.start_tick = foretick::Tick(if rng.chance(0.5) { u32::MAX - 300 } else { 0 });
    let hooks = Hooks::default()
        .load_map(|_| async { Ok::<_, String>(Switches { props: 5, ..Switches::default() }) });
    let mut lab = Lab::<Duel>::with_server(
        &Switches { props: [0, 0, 40][rng.below(3)], ..Switches::default() },
        settings,
        hooks,
    )
    .unwrap();
    let link = |rng: &mut Rng| Link::NAMED[rng.below(Link::NAMED.len())].1;
    let mut players: Vec<_> = (0..3).map(|_| lab.add(Peer::bot(link(&mut rng))).unwrap()).collect();
    for _ in 0..8 {
        let (at, span) = (rng.below(players.len()), seconds(rng.between(0.05, 3.0).into()));
        match rng.below(8) {
            0 => lab.freeze(Some(players[at]), span),
            1 => lab.freeze(None, span / 4),
            2 => lab.break_connection(players[at]),
            3 => lab.set_links(players[at], link(&mut rng), link(&mut rng)).unwrap(),
            4 if at > 0 => lab.remove(players.remove(at)),
            5 => {
                let peer = Peer::bot(link(&mut rng));
                players
                    .push(lab.add(if rng.chance(0.3) { peer.spectator() } else { peer }).unwrap());
            }
            6 => lab.edit(|world| _ = world.change_map("next", |_, _, _| {})),
            _ => lab.edit(move |world| world.set_input_delay(0..=at as u8 * 2, 2).unwrap()),
        }
        lab.run(seconds(rng.between(0.0, 1.5).into()));
    }
    players.iter().for_each(|&player| lab.set_links(player, net("wifi"), net("wifi")).unwrap());
    lab.run(seconds(10.0));
    assert_in_step(&mut lab, &players);
}

#[test]
fn random_faults_on_every_link_end_in_step_with_no_desync() {
    let seeds = std::env::var("FORETICK_DUELS").map_or(100, |count| count.parse().unwrap());
    let failed: Vec<u64> =
        (0..seeds).filter(|&seed| std::panic::catch_unwind(|| run(seed)).is_err()).collect();
    assert_eq!(failed, [0; 0]);
}
