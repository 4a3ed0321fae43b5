use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use foretick::lab::{Lab, Peer};
use foretick::*;

use super::*;
use crate::game::{Character, Event, OpenedBy, Profile, Scores, Stick};
use crate::rules::MOST_ITEMS;

const SECRET: &str = "a secret for these tests alone";

fn token(name: &str, team: &str) -> String {
    let mut pass = Pass::new(name);
    pass.claims.set("team", team);
    pass.claims.set("admin", &(name == "ada"));
    let expires = SystemTime::now() + Duration::from_secs(600);
    TokenSigner::secret(SECRET).unwrap().sign(&pass, "main", expires).unwrap()
}

fn parts(file: &Path) -> (Map, ServerSettings, Hooks<Dungeon>) {
    let mut settings = ServerSettings::default();
    settings.tokens = TokenKey::secret(SECRET).ok();
    settings.listen.set_port(0);
    (Map::named("lobby").unwrap(), settings, hooks(Database::open(file).unwrap()))
}

fn lab() -> Lab<Dungeon> {
    let (lobby, settings, hooks) = parts(":memory:".as_ref());
    Lab::with_server(&lobby, settings, hooks).unwrap()
}

fn bot(name: &str, team: &str) -> Peer<Dungeon> {
    Peer::bot(Link::named("mobile").unwrap()).token(token(name, team))
}

fn idle(name: &str, team: &str) -> Peer<Dungeon> {
    Peer::scripted(Link::PERFECT, |_, _| Stick::default()).token(token(name, team))
}

fn run_until(lab: &mut Lab<Dungeon>, done: impl Fn(&Lab<Dungeon>) -> bool) {
    while !done(lab) {
        assert!(lab.now() < Duration::from_secs(600), "it never happened");
        lab.step();
    }
}

#[test]
fn bots_go_from_the_lobby_through_both_maps_and_one_seed_gives_one_run() {
    let run = || {
        let mut lab = lab();
        let [ada, _] = [("ada", "red"), ("bob", "blue")]
            .map(|(name, team)| lab.connect(bot(name, team)).unwrap());
        for map in ["crypt", "vault", "lobby"] {
            run_until(&mut lab, |lab| lab.client(ada).unwrap().game().map.name == map);
        }
        let scores: Scores = lab.client(ada).unwrap().shared().get(Owner::Room).unwrap();
        assert_eq!(
            (scores.0.values().sum::<u32>(), lab.summary().clients.corrections.desync),
            (4, 0)
        );
        (lab.summary(), lab.now())
    };
    assert_eq!(run(), run());
}

#[test]
fn a_late_joiner_sees_the_names_the_doors_and_the_scores_but_no_other_inventory() {
    let mut lab = lab();
    let ada = lab.add(bot("ada", "gold")).unwrap();
    run_until(&mut lab, |lab| lab.world().shared().get::<Scores>(Owner::Room).is_some());
    lab.freeze(Some(ada), Duration::from_secs(5));
    let late = lab.add(idle("bob", "blue")).unwrap();
    lab.run(Duration::from_secs(2));
    let values = lab.client(late).unwrap().shared();
    assert_eq!(
        values.get(ada),
        Some(Profile { name: "ada".into(), team: "gold".into(), ready: false })
    );
    assert_eq!(values.get::<Scores>(Owner::Room), lab.world().shared().get(Owner::Room));
    assert_eq!(values.all().next().map(|(_, door)| door), Some(OpenedBy("ada".into())));
    assert_eq!(
        values.all::<Character>().map(|(owner, _)| owner).collect::<Vec<_>>(),
        [late.into()]
    );
}

#[test]
fn an_inventory_fills_up_to_30_items() {
    let mut lab = lab();
    let ada = lab.add(bot("ada", "red")).unwrap();
    let character = |lab: &Lab<Dungeon>| {
        lab.client(ada).unwrap().shared().get::<Character>(ada).unwrap_or_default()
    };
    run_until(&mut lab, |lab| character(lab).gold > 320);
    assert_eq!(character(&lab).items.len(), MOST_ITEMS);
}

#[test]
fn team_chat_stays_in_the_team_and_only_an_admin_can_ban() {
    let mut lab = lab();
    let [ada, bob, cy] = [("ada", "red"), ("bob", "blue"), ("cy", "red")]
        .map(|(name, team)| lab.add(idle(name, team)).unwrap());
    lab.send(cy, &Event::Say { text: "psst".into(), to_team: true }).unwrap();
    lab.send(bob, &Event::Ban(ada)).unwrap();
    lab.run(Duration::from_secs(1));
    let heard = [ada, bob].map(|player| {
        lab.notices(player).iter().any(|notice| matches!(notice, Notice::Event { .. }))
    });
    assert_eq!(heard, [true, false]);
    lab.send(ada, &Event::Ban(bob)).unwrap();
    lab.run(Duration::from_secs(1));
    assert_eq!(lab.farewell(bob).unwrap().to_string(), "you are banned by ada");
    let refusal = lab.connect(idle("bob", "blue")).unwrap_err();
    assert!(
        refusal.reason() == Reason::Refused && refusal.to_string().contains("banned"),
        "{refusal}"
    );
}

#[test]
fn a_server_that_is_stopped_mid_match_starts_again_with_every_character_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let (file, names) = (folder.path().join("heroes.sqlite"), ["ada", "bob", "cy"]);
    let start = || {
        let (lobby, mut settings, hooks) = parts(&file);
        settings.record = Some(folder.path().join("replays"));
        Server::start_with_hooks(&lobby, settings, hooks).unwrap()
    };
    let settings = |server: &Server, name| {
        let mut settings = ConnectSettings::to(server.address());
        settings.token = Some(token(name, "red").into());
        settings
    };
    let (server, began) = (start(), Instant::now());
    let mut bots = Bots::<Dungeon>::join(3, 1, |number| settings(&server, names[number])).unwrap();
    let own = |client: &Client<Dungeon>| client.shared().get::<Character>(client.player());
    // The first two chests were saved with the change of map, and the third has not been.
    while bots.clients().filter_map(own).map(|character| character.gold).sum::<u32>() < 30 {
        assert!(began.elapsed() < Duration::from_secs(90), "it never happened");
        bots.play(Duration::from_millis(10), |_, _| {}).unwrap();
    }
    server.stop();

    let recording = folder.path().join("replays").read_dir().unwrap().next().unwrap().unwrap();
    let mut replay = Replay::open(std::fs::read(recording.path()).unwrap()).unwrap();
    let saved = std::fs::read(&file).unwrap();
    verify_replay::<Dungeon>(&mut replay).unwrap();
    assert!(std::fs::read(&file).unwrap() == saved, "verifying has saved again");
    replay.seek(replay.ticks() - 1).unwrap();
    let (server, values) = (start(), replay.shared());
    assert!(values.all::<Character>().map(|(_, character)| character.gold).sum::<u32>() >= 30);
    for (player, Profile { name, .. }) in values.all() {
        let name = names.into_iter().find(|known| *known == name).unwrap();
        let mut client = Client::<Dungeon>::connect(settings(&server, name)).wait().unwrap();
        while own(&client).is_none() {
            assert!(began.elapsed() < Duration::from_secs(180), "it never happened");
            client.update(&Stick::default()).unwrap();
            std::thread::sleep(Duration::from_millis(5));
        }
        assert_eq!(own(&client), values.get(player), "{name}");
    }
}
