//! What the rules learn of their clients, and how long a client waits for the server's program.

use foretick::lab::{Lab, Peer};
use foretick::*;

use crate::backend::hooks;
use crate::journal::{Call, Journal};
use crate::sockets::SECRET;
use crate::toy::*;

#[test]
fn the_rules_hear_of_spectators_and_of_a_player_going_out_of_reach_and_coming_back() {
    let journal = Journal::new();
    let switches = Switches { journal: Some(journal.0), saves: true, ..Switches::default() };
    let mut lab =
        Lab::with_server(&switches, ServerSettings::default(), hooks(switches).0).unwrap();
    let ada = lab.add(Peer::bot(net("wifi")).name("ada")).unwrap();
    let watcher = lab.add(Peer::bot(net("wifi")).name("watcher").spectator()).unwrap();
    lab.freeze(Some(ada), seconds(3.0));
    lab.run(seconds(5.0));
    assert_eq!(lab.world().spectators().collect::<Vec<_>>(), [watcher]);
    lab.remove(watcher);
    lab.step();
    assert_eq!(
        journal.of("ada"),
        [Call::Join, Call::Presence(Presence::Away), Call::Presence(Presence::Back)]
    );
    assert_eq!(
        journal.of("watcher"),
        [Presence::SpectatorJoined, Presence::SpectatorLeft].map(Call::Presence)
    );
}

#[test]
fn the_rules_read_the_claims_of_the_latest_token() {
    let settings =
        with(ServerSettings::default(), |settings| settings.tokens = TokenKey::secret(SECRET).ok());
    let mut lab =
        Lab::<Toy>::with_server(&Switches::default(), settings, Hooks::default()).unwrap();
    let sign = |name: &str, value: &[u8]| {
        let pass = with(Pass::new("ada"), |pass| pass.claims.set(name, value));
        TokenSigner::secret(SECRET).unwrap().sign(
            &pass,
            "main",
            std::time::UNIX_EPOCH + seconds(60.0),
        )
    };
    for perks in [&[1, 2][..], &[3]] {
        let ada = lab.add(Peer::bot(net("lan")).token(sign("perks", perks).unwrap())).unwrap();
        lab.step();
        let claims = lab.world().claims(ada).unwrap();
        assert_eq!(
            (claims.get("perks"), claims.get::<String>("perks")),
            (Some(perks.to_vec()), None)
        );
        assert_eq!(claims.names().collect::<Vec<_>>(), ["perks"]);
    }
    assert!(
        sign("exp", &[]).unwrap_err().contains("reserved")
            && sign("big", &[0; 5000]).unwrap_err().contains("4096")
    );
}

#[test]
fn a_client_waits_for_a_slow_hook_and_is_refused_if_it_never_answers() {
    let admit = |who: Applicant| async move {
        tokio::time::sleep(seconds(who.pass.player.parse().unwrap())).await;
        Ok::<_, String>(())
    };
    let hooks = Hooks::default().admit(admit).timeout(seconds(100.0));
    let mut lab =
        Lab::<Toy>::with_server(&Switches::default(), ServerSettings::default(), hooks).unwrap();
    lab.add(Peer::bot(net("wifi")).name("90")).unwrap();
    assert_eq!(lab.now().as_secs(), 90);
    let refusal = lab.connect(Peer::bot(net("wifi")).name("1000")).unwrap_err();
    assert!(
        refusal.reason() == Reason::Refused && refusal.to_string().contains("too long"),
        "{refusal}"
    );
}

#[test]
fn a_hook_that_blocks_delays_no_tick_and_its_request_still_times_out() {
    let (release, held) = std::sync::mpsc::channel::<()>();
    let held = std::sync::Mutex::new(held);
    let block = move |_: Wait| std::future::ready(held.lock().unwrap().recv().map(|()| 0));
    let settings = with(ServerSettings::default(), |settings| settings.listen.set_port(0));
    let hooks = Hooks::<Toy>::default().answer(block).timeout(seconds(1.0));
    let server = Server::start_with_hooks(&Switches::default(), settings, hooks).unwrap();
    let (mut client, mut heard) = (crate::sockets::join(&server, Link::PERFECT), Vec::new());
    client.send(&Word::Ask(0)).unwrap();
    crate::sockets::play(&mut client, RIGHT, |client| {
        heard.extend(words(crate::sockets::notices(client)));
        !heard.is_empty()
    });
    assert_eq!(heard, [Word::Text("Err(TimedOut)".into())]);
    server.stop();
    drop(release);
}
