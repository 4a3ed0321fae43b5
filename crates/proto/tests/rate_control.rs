//! The rate control alone, on a seeded sweep of capacities, queues and faults.

use std::time::Duration;

use foretick_link::{DelayQueue, Link, Path};
use foretick_proto::rate_control::{Departure, OVERHEAD, RateControl};
use foretick_shared_sim::Rng;

const RATE: u32 = 60;

/// Sends a datagram on each tick that its rate allows, and has each answered.
struct Flow {
    control: RateControl,
    size: usize,
    paths: [Path; 2],
    queues: [DelayQueue; 2],
    departures: Vec<Departure>,
    /// The datagrams that have arrived, and the highest number among them. Then the same as last heard.
    counts: [[u32; 2]; 2],
    /// For each second: the bytes sent, the datagrams that arrived, and the sum of their delays.
    seconds: Vec<[f64; 3]>,
}

impl Flow {
    fn new(link: Link, size: usize, rng: &mut Rng) -> Self {
        let mut back = link;
        back.capacity = None;
        Self {
            control: RateControl::new(200e3, Duration::ZERO),
            size,
            paths: [link, back].map(|link| Path::new(link, rng.fork())),
            queues: [(); 2].map(|()| DelayQueue::new(4096)),
            departures: Vec::new(),
            counts: Default::default(),
            seconds: Vec::new(),
        }
    }

    fn tick(&mut self, now: Duration) {
        let Self { control, paths, queues: [out, back], departures, counts: [far, near], .. } =
            self;
        self.seconds.resize(now.as_secs() as usize + 1, [0.0; 3]);
        let second = self.seconds.last_mut().unwrap();
        let word = |bytes: &[u8]| u32::from_le_bytes(bytes[..4].try_into().unwrap());
        while let Some((at, bytes)) = out.pop(now) {
            second[1] += 1.0;
            second[2] += at.as_secs_f64() - departures[word(bytes) as usize - 1].at;
            far[0] += 1;
            if word(bytes) > far[1] {
                far[1] = word(bytes);
                back.push(paths[1].send(at, 64), far.map(u32::to_le_bytes).as_flattened());
            }
        }
        while let Some((at, bytes)) = back.pop(now) {
            let heard = [word(bytes), word(&bytes[4..])];
            if heard[1] > near[1] {
                control.report(heard[1] - near[1], (heard[0] - near[0]) as i32);
                let departure = departures[heard[1] as usize - 1];
                control.round_trip(at, departure, at.as_secs_f64() - departure.at);
                *near = heard;
            }
        }
        let size = self.size.min((control.rate() / 20.0) as usize);
        if !control.is_limited() || control.allow(now, control.rate(), size).is_some() {
            departures.push(control.send(now, size));
            let arrivals = paths[0].send(now, size + OVERHEAD as usize);
            out.push(arrivals, &(departures.len() as u32).to_le_bytes());
            second[0] += size as f64 + OVERHEAD;
        }
    }

    fn demand(&self) -> f64 {
        (self.size as f64 + OVERHEAD) * f64::from(RATE)
    }

    /// The mean bytes a second that it sent from this second on, and their mean wait in the queue.
    fn since(&self, second: usize) -> (f64, f64) {
        let seconds = &self.seconds[second..];
        let [sent, arrived, delay] =
            [0, 1, 2].map(|at| seconds.iter().map(|row| row[at]).sum::<f64>());
        (sent / seconds.len() as f64, delay / arrived - self.paths[0].link.rtt_ms / 2000.0)
    }
}

fn run(flows: &mut [Flow], seconds: std::ops::Range<u32>) {
    for tick in seconds.start * RATE..seconds.end * RATE {
        flows.iter_mut().for_each(|flow| flow.tick(Duration::from_secs(tick.into()) / RATE));
    }
}

fn any_link(rng: &mut Rng) -> Link {
    let mut link = Link::with_rtt(rng.between(10.0, 200.0).into());
    link.jitter_ms = (link.rtt_ms * f64::from(rng.between(0.0, 0.25))).min(25.0);
    (link.loss_percent, link.burst) =
        (rng.between(-3.0, 5.0).max(0.0).into(), rng.between(1.0, 2.0).into());
    link.queue_ms = [200.0, 300.0, 1000.0, 3000.0][rng.below(4)];
    link
}

/// What `measure` gives for 100 seeds, each on another link: for each figure the 5th, 50th and 95th percentile, and the most.
fn sweep<const N: usize>(measure: impl Fn(Link, &mut Rng) -> [f64; N]) -> [[f64; 4]; N] {
    let measure = |seed| {
        let rng = &mut Rng::new(seed);
        measure(any_link(rng), rng)
    };
    let runs: Vec<_> = (0..100).map(measure).collect();
    let figures = std::array::from_fn(|figure| {
        let mut values: Vec<_> = runs.iter().map(|run| run[figure]).collect();
        values.sort_by(f64::total_cmp);
        [5, 50, 95, 99].map(|at| values[at])
    });
    println!("{figures:.2?}");
    figures
}

fn any_flow(link: Link, rng: &mut Rng) -> Flow {
    Flow::new(link, 100 + rng.below(1000), rng)
}

#[test]
fn it_fills_a_link_that_narrows_with_a_short_queue_and_recovers() {
    let [used, wait, wander, recovery] = sweep(|link, rng| {
        let mut flows = [any_flow(link, rng)];
        let capacity = (flows[0].demand() * f64::from(rng.between(0.15, 0.95))).max(3000.0);
        run(&mut flows, 0..10);
        flows[0].paths[0].link.capacity = Some(capacity);
        run(&mut flows, 10..80);
        let (sent, wait) = flows[0].since(20);
        let mut seconds: Vec<_> = flows[0].seconds[20..].iter().map(|row| row[0]).collect();
        seconds.sort_by(f64::total_cmp);
        flows[0].paths[0].link.capacity = None;
        run(&mut flows, 80..100);
        let short = flows[0].seconds[80..].iter().filter(|row| row[0] < 0.97 * flows[0].demand());
        [sent / capacity, wait, seconds[56] / seconds[3], short.count() as f64]
    });
    assert!(used[0] > 0.85 && used[3] < 1.05, "{used:?}");
    assert!(wait[1] < 0.1 && wait[2] < 0.25, "{wait:?}");
    assert!(wander[1] < 1.5 && wander[2] < 2.2, "{wander:?}");
    assert!(recovery[3] <= 8.0, "{recovery:?}");
}

#[test]
fn jitter_and_random_loss_do_not_limit_it_and_a_longer_path_does_briefly() {
    let [skipped, lossy, stepped] = sweep(|link, rng| {
        let mut lossy = Link::named("cable").unwrap();
        lossy.loss_percent = 35.0;
        let mut flows = [link, lossy, link].map(|link| any_flow(link, rng));
        run(&mut flows, 0..10);
        flows[2].paths.iter_mut().for_each(|path| path.link.rtt_ms += 220.0);
        run(&mut flows, 10..70);
        flows.map(|flow| (1.0 - flow.since(0).0 / flow.demand()) * 70.0)
    });
    assert!(skipped[3] < 0.01 && lossy[3] < 0.01, "{skipped:?}, {lossy:?}");
    assert!(stepped[1] < 0.6 && stepped[2] < 3.0, "{stepped:?}");
}

#[test]
fn it_recovers_when_a_narrow_link_gives_way_to_a_slightly_longer_wide_one() {
    let [recovery] = sweep(|mut link, rng| {
        link.capacity = Some(rng.between(2000.0, 8000.0).into());
        let (mut flows, longer) = ([any_flow(link, rng)], f64::from(rng.between(10.0, 120.0)));
        run(&mut flows, 0..20);
        for Path { link, .. } in &mut flows[0].paths {
            (link.capacity, link.rtt_ms) = (None, link.rtt_ms + longer);
        }
        run(&mut flows, 20..80);
        let short = flows[0].seconds[20..].iter().filter(|row| row[0] < 0.97 * flows[0].demand());
        [short.count() as f64]
    });
    assert!(recovery[1] <= 7.0 && recovery[3] <= 20.0, "{recovery:?}");
}

#[test]
fn two_senders_share_a_link_whichever_came_first_and_whatever_their_round_trips() {
    let [ratio, wait] = sweep(|link, rng| {
        let mut other = link;
        other.capacity = Some(rng.between(10e3, 60e3).into());
        other.rtt_ms = rng.between(60.0, 200.0).into();
        let mut flows = [link, other].map(|link| Flow::new(link, 1100, rng));
        flows[1].paths[0].bottleneck = flows[0].paths[0].bottleneck.clone();
        run(&mut flows[..1], 0..5);
        flows[0].paths[0].link.capacity = other.capacity;
        run(&mut flows[..1], 5..10);
        run(&mut flows, 10..100);
        [flows[0].since(40).0 / flows[1].since(40).0, flows[0].since(40).1]
    });
    assert!(ratio[0] > 0.7 && (0.9..1.1).contains(&ratio[1]) && ratio[2] < 1.4, "{ratio:?}");
    assert!(wait[2] < 0.15, "{wait:?}");
}

#[test]
fn it_is_not_starved_by_a_download() {
    let [share] = sweep(|mut link, rng| {
        (link.download, link.queue_ms) = (true, 300.0);
        let mut flows = [any_flow(link, rng)];
        flows[0].paths[0].link.capacity =
            Some(flows[0].demand() * f64::from(rng.between(3.0, 20.0)));
        run(&mut flows, 0..80);
        [flows[0].since(10).0 / flows[0].demand()]
    });
    assert!(share[0] > 0.2 && share[1] > 0.5, "{share:?}");
}
