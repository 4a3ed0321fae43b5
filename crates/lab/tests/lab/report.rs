//! The report shows the run, and does not change it.

use foretick_lab::{Lab, Peer};
use foretick_link::Link;

use crate::dots::*;

const FAULTS: &str =
    "0 net=mobile\n3 bot=1 up outage for=0.5\n5 server freeze for=1\n7 bot=2 freeze for=1";

fn reported(mut lab: Lab<Dots>, span: f64) -> (Lab<Dots>, String) {
    lab.start_report(ONE);
    lab.run(seconds(span));
    let page = lab.report().unwrap();
    (lab, page)
}

/// The values of the first curve with this name.
fn curve(page: &str, name: &str) -> Vec<Option<f64>> {
    let (_, rest) = page.split_once(&format!(r#"data-name="{name}" data-values=""#)).unwrap();
    serde_json::from_str(rest.split_once('"').unwrap().0).unwrap()
}

#[test]
fn recording_does_not_change_the_run_and_one_seed_gives_one_page() {
    let mut plain = following(FAULTS);
    plain.run(seconds(12.0));
    let (recorded, page) = reported(following(FAULTS), 12.0);
    assert_eq!(plain.summary(), recorded.summary());
    assert_eq!(plain.room_stats(), recorded.room_stats());
    assert_eq!(plain.report(), None);
    assert_eq!(page, reported(following(FAULTS), 12.0).1);
    assert!(page.contains(&plain.summary().hash));
}

#[test]
fn the_plotted_corrections_add_up_to_the_summary_and_are_on_the_path() {
    let (mut lab, _) = reported(following(FAULTS), 3.9);
    lab.remove(TWO);
    lab.run(seconds(6.2));
    let (page, counted) = (lab.report().unwrap(), lab.summary().clients.corrections.late_input);
    let plotted: f64 = curve(&page, "late input").into_iter().flatten().sum();
    assert!(counted > 0 && plotted == counted as f64, "{plotted} of {counted}");
    assert!(page.contains("<title>late input at 3."));
    assert!(page.contains("bot 2: disconnected"));
}

#[test]
fn a_change_shows_at_its_time() {
    let (_, page) = reported(following("5 rtt=200\n8 server freeze for=2"), 12.0);
    let (round_trip, view) = (curve(&page, "round trip"), curve(&page, "view delay"));
    assert_eq!(round_trip.len(), 48);
    assert!(round_trip[19].unwrap() < 50.0 && round_trip[24].unwrap() > 190.0, "{round_trip:?}");
    // The clients draw on while the server runs no tick.
    assert!(view[33..40].iter().all(Option::is_some), "{view:?}");
    assert_eq!(page.matches(r#"<output class="now">"#).count(), page.matches("data-plot=").count());
    assert!(page.contains("<span>8–10 s</span><code>server freeze for=2</code>"));
}

#[test]
fn calls_are_marked_once_for_all_whom_they_concern() {
    let (mut lab, _) = reported(pair(), 1.0);
    for player in [ONE, TWO] {
        lab.set_links(player, Link::with_rtt(80.0), Link::CUT).unwrap();
    }
    lab.set_speed(None, 0.8);
    let page = lab.report().unwrap();
    assert!(page.contains("<code>2 bots: up delay=40ms, down outage</code>"));
    assert!(page.contains("<b>2</b><span>1 s</span><code>server: clock at 0.8 times"));
}

#[test]
fn the_page_escapes_the_games_name_and_loads_nothing() {
    let (_, page) = reported(pair(), 1.0);
    assert!(page.contains("<title>&lt;b&gt;Dots&lt;/b&gt; &amp; &quot;dashes&quot;"));
    for needle in ["<b>Dots", "http", "src=", "url(", "@import"] {
        assert!(!page.contains(needle), "{needle}");
    }
}

#[test]
fn a_long_run_with_many_changes_makes_a_page_of_bounded_size() {
    let changes: String = (0..600).map(|time| format!("{time} rtt={}\n", 40 + time % 7)).collect();
    let (_, page) = reported(following(&changes), 600.0);
    assert_eq!(curve(&page, "input delay").len(), 300);
    assert!(page.contains("501 later ones are not shown") && page.len() < 400_000);
}

#[test]
fn a_run_with_nothing_to_show_still_makes_a_sound_page() {
    let mut watching = pair();
    let spectator = watching.add(Peer::bot(Link::PERFECT).spectator()).unwrap();
    watching.start_report(spectator);
    watching.run(seconds(1.0));
    let unseen = watching.report().unwrap();
    assert!(unseen.contains("There is no path to draw"));
    for page in [unseen, reported(pair(), 0.0).1, reported(following("0 loss=100"), 3.0).1] {
        assert!(!page.contains("NaN") && !page.contains("inf"));
    }
}
