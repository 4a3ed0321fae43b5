//! Cars and a ball, in which every client predicts everyone. docs/predicting-everyone.md explains it.
//!
//!     cargo run --release --example ball -- lab --net mobile --bots 6

mod game;

fn main() -> std::process::ExitCode {
    foretick::cli::run::<game::Ball>(())
}

#[test]
fn bots_score_with_no_desync() {
    use foretick::lab::{Lab, Peer};
    use foretick::{Link, RoomSettings};

    let mut lab = Lab::<game::Ball>::new(&(), RoomSettings::default()).unwrap();
    let [first, ..] = [(); 4].map(|()| lab.add(Peer::bot(Link::named("mobile").unwrap())).unwrap());
    lab.run(std::time::Duration::from_secs(40));
    let (score, corrections) = (
        lab.client(first).unwrap().shared().get::<game::Score>(foretick::Owner::Room),
        lab.summary().clients.corrections,
    );
    assert!(score.is_some_and(|score| score.0 != [0, 0]));
    assert!(corrections.wrong_guess > 0 && corrections.desync == 0, "{corrections}");
}
