//! A server in a fleet, against a stand-in for the sidecar.

use crate::process::{Running, bots, fails, folder, foretick, server, succeeds, wait_until};
use crate::sidecar::Sidecar;
use crate::unruly::{self, Order};

const READY: &str = "POST /ready {}";
const HEALTH: &str = "POST /health {}";
const SHUTDOWN: &str = "POST /shutdown {}";

fn counted(players: u32) -> String {
    format!(r#"PATCH /v1beta1/counters/players {{"count":"{players}"}}"#)
}

fn in_fleet(args: &str) -> (Sidecar, Running) {
    let sidecar = Sidecar::new();
    sidecar.start();
    let host = Running::start(server(args).envs(sidecar.variable()));
    sidecar.hears(READY);
    (sidecar, host)
}

#[test]
fn it_waits_for_the_sidecar_is_allocated_counts_its_players_and_shuts_down_after_the_match() {
    let (sidecar, folder) = (Sidecar::new(), folder(&[]));
    let mut start = server("--agones-linger 0 --record .");
    let mut host = Running::start(start.envs(sidecar.variable()).current_dir(&folder));
    host.logs("Agones fails at");
    sidecar.start();
    sidecar.hears(READY);
    let pin = format!(r#"{{"key":"fingerprint","value":"{}"}}"#, host.ready("fingerprint"));
    let requests = sidecar.cluster().requests.clone();
    let mut earlier = requests.iter().take_while(|request| *request != READY);
    assert!(
        earlier.any(|request| *request == format!("PUT /metadata/annotation {pin}")),
        "{requests:?}"
    );
    sidecar.hears(HEALTH);

    sidecar.cluster().allocate();
    host.logs("Allocated");
    let mut players = Running::start(&mut bots(&host, "--count 3 --seconds 5"));
    sidecar.hears(&counted(3));
    assert_eq!(players.finish().0, Some(0));
    sidecar.hears(SHUTDOWN);
    let file = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    assert!(succeeds(foretick("replay --json").arg(file)).contains(r#""complete":true"#));
    assert_eq!((host.finish().0, sidecar.heard(READY)), (Some(0), 1));
}

#[test]
fn it_is_not_ready_until_the_watch_shows_its_fingerprints() {
    let sidecar = Sidecar::new();
    sidecar.cluster().loses_annotations = true;
    sidecar.start();
    let _host = Running::start(server("").envs(sidecar.variable()));
    wait_until("they are sent again", || sidecar.heard("PUT /metadata/annotation") > 2);
    assert_eq!(sidecar.heard(READY), 0);
    sidecar.cluster().loses_annotations = false;
    sidecar.hears(READY);
}

#[test]
fn a_visit_before_the_allocation_is_no_match_and_one_to_which_nobody_comes_is_given_up() {
    let (sidecar, host) = in_fleet("--agones-linger 0 --agones-wait 1");
    succeeds(&mut bots(&host, "--count 1 --seconds 0.1"));
    wait_until("the visitor is gone", || host.next("second")["players"] == 0);
    host.goes_on_for(2);
    assert_eq!(sidecar.heard(SHUTDOWN), 0);
    sidecar.cluster().allocate();
    sidecar.hears(SHUTDOWN);
    host.logs("nobody came");
}

#[test]
fn a_second_allocation_gets_a_wait_of_its_own() {
    let (sidecar, host) = in_fleet("--agones-linger 3600 --agones-wait 2");
    let mut players = Running::start(&mut bots(&host, "--count 1 --seconds 5"));
    sidecar.cluster().allocate();
    players.finish();
    host.goes_on_for(3);
    assert_eq!(sidecar.heard(SHUTDOWN), 0);
    sidecar.cluster().allocate();
    host.logs("nobody came");
}

#[test]
fn a_watch_that_breaks_is_opened_again() {
    let (sidecar, host) = in_fleet("");
    host.logs("is Ready");
    sidecar.cluster().watchers.clear();
    sidecar.cluster().enter("Shutdown");
    assert_eq!(host.next("draining")["players"], 0);
    sidecar.hears(SHUTDOWN);
}

#[test]
fn a_lost_answer_does_not_take_back_an_allocation_and_a_missing_counter_stops_nothing() {
    let sidecar = Sidecar::new();
    sidecar.cluster().silent.push("/ready");
    sidecar.cluster().broken.push("/v1beta1/counters/players");
    sidecar.start();
    let host = Running::start(server("").envs(sidecar.variable()));
    sidecar.hears(READY);
    sidecar.cluster().allocate();
    host.logs("Allocated");
    let (readies, pings) = (sidecar.heard(READY), sidecar.heard(HEALTH));
    wait_until("six more pings", || sidecar.heard(HEALTH) >= pings + 6);
    assert_eq!(sidecar.heard(READY), readies);
    assert_eq!(host.log().matches("fails at /v1beta1/counters").count(), 1, "{}", host.log());
}

#[test]
fn the_count_stops_at_the_capacity() {
    let (sidecar, host) = in_fleet("");
    sidecar.cluster().capacity = 2;
    sidecar.cluster().allocate();
    host.logs("Allocated");
    let _players = Running::start(&mut bots(&host, "--count 3 --seconds 300"));
    sidecar.hears(&counted(2));
    host.goes_on_for(2);
    assert_eq!(sidecar.heard(&counted(3)), 0);
}

#[test]
fn health_pings_stop_when_a_room_hangs() {
    let sidecar = Sidecar::new();
    sidecar.start();
    let host = Running::start(unruly::server().envs(sidecar.variable()));
    sidecar.hears(HEALTH);
    let _player = unruly::player(&host, "ada", "stuck", Order::Hang);
    host.logs("no more health pings");
    let pings = sidecar.heard(HEALTH);
    host.goes_on_for(3);
    assert_eq!(sidecar.heard(HEALTH), pings);
}

#[cfg(unix)]
#[test]
fn a_drain_keeps_up_the_pings_and_ends_with_a_shutdown() {
    let (sidecar, mut host) = in_fleet("--drain 3600");
    let players = Running::start(&mut bots(&host, "--count 1 --seconds 3600"));
    host.signal("TERM");
    host.next("draining");
    let pings = sidecar.heard(HEALTH);
    wait_until("two more pings", || sidecar.heard(HEALTH) >= pings + 2);
    assert_eq!(sidecar.heard(SHUTDOWN), 0);
    players.signal("INT");
    assert_eq!((host.finish().0, sidecar.heard(SHUTDOWN)), (Some(0), 1));
}

#[test]
fn a_port_that_is_none_is_refused() {
    fails(server("--seconds 0").env("AGONES_SDK_HTTP_PORT", "http"), 2, "AGONES_SDK_HTTP_PORT");
}

#[test]
fn a_renewed_certificate_is_announced_and_published() {
    let (sidecar, folder) = (Sidecar::new(), folder(&[]));
    let renew = || {
        let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
        let both = made.cert.pem() + &made.signing_key.serialize_pem();
        std::fs::write(folder.path().join("both.pem"), both).unwrap();
    };
    renew();
    sidecar.start();
    let mut start = server("--certificate both.pem --certificate-key both.pem");
    let host = Running::start(start.envs(sidecar.variable()).current_dir(&folder));
    sidecar.hears(READY);
    renew();
    let renewed = host.next("certificate")["fingerprint"].take();
    assert_ne!(renewed, host.ready("fingerprint"));
    sidecar.hears(&format!(r#"{{"key":"fingerprint","value":{renewed}}}"#));
    assert_eq!(sidecar.heard(READY), 1);
}
