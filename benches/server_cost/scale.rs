//! Ten times the players at the same density: the whole lab, and then the room alone.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{bail, ensure};
use cpu_time::ProcessTime;
use foretick::lab::{Lab, Peer};
use foretick::{ClientSettings, ClientStats, Game, Link, PlayerId, Rng, RoomSettings, Session};
use foretick_client::BotDriver;
use foretick_proto::control::{self, ToClient};
use foretick_server::{Output, Pass, Room};

use crate::field::Field;
use crate::live_heap;
use crate::spread::Spread;

const COUNTS: [u32; 2] = [256, 2560];
/// In metres.
const VIEW_DISTANCE: f32 = 30.0;
/// In ticks. The warm-up is long enough to fill the histories on both sides.
const WARM_UP: usize = 180;
const MEASURED: usize = 60;
const MOST_GROWTH: f64 = 12.0;

struct Cost {
    millis: f64,
    mebibytes: f64,
    /// The other players that a client was told of in a snapshot.
    seen: f64,
}

impl Cost {
    /// Fails unless the clients played on, and were sent snapshots, through the measured ticks.
    fn new(count: u32, cpu: Duration, heap: f64, played: ClientStats) -> anyhow::Result<Self> {
        let least = u64::from(count) * MEASURED as u64 * 95 / 100;
        ensure!(
            played.snapshots >= least && played.ticks - played.late_ticks >= least,
            "not all of {count} clients were playing: {played:?}"
        );
        Ok(Self {
            millis: cpu.as_secs_f64() * 1e3 / MEASURED as f64,
            mebibytes: heap / f64::from(1 << 20),
            seen: played.player_updates as f64 / played.snapshots as f64,
        })
    }
}

fn settings(count: u32) -> RoomSettings {
    let mut settings = RoomSettings::default();
    (settings.max_players, settings.view_distance) = (count as usize, Some(VIEW_DISTANCE));
    settings
}

fn whole_lab(count: u32) -> anyhow::Result<Cost> {
    let empty = live_heap();
    let mut lab = Lab::<Field>::new(&count, settings(count))?;
    for _ in 0..count {
        lab.add(Peer::bot(Link::named("cable").expect("a named link")))?;
    }
    let played = |lab: &Lab<Field>| -> ClientStats {
        lab.players().filter_map(|player| lab.client(player)).map(Session::stats).sum()
    };
    (0..WARM_UP).for_each(|_| lab.step());
    let (before, start) = (played(&lab), ProcessTime::now());
    (0..MEASURED).for_each(|_| lab.step());
    Cost::new(count, start.elapsed(), live_heap() - empty, played(&lab) - before)
}

/// The datagrams that reach the room before one tick, and when.
type Inputs = Vec<(PlayerId, Duration, Vec<u8>)>;

/// A full room, and the welcome of each player.
fn open(game: &Arc<Field>, count: u32) -> anyhow::Result<(Room<Field>, Vec<Vec<u8>>)> {
    let mut room = Room::new(game.clone(), settings(count), Duration::ZERO)?;
    let mut welcomes = Vec::new();
    for _ in 0..count {
        room.join(&Pass::new("bot"), Duration::ZERO, &mut |output| {
            if let Output::Message(_, framed) = output {
                welcomes.push(framed.body().to_vec());
            }
        })?;
    }
    Ok((room, welcomes))
}

fn tick(
    room: &mut Room<Field>,
    inputs: &Inputs,
    out: &mut dyn FnMut(Output<'_>),
) -> anyhow::Result<()> {
    for (player, at, bytes) in inputs {
        room.receive_datagram(*player, bytes, *at)?;
    }
    room.tick(room.next_due(), &mut |_| {}, out);
    Ok(())
}

/// What bots on perfect links sent to a room, to be replayed with none of them in the cache.
struct RecordedInputs {
    game: Arc<Field>,
    count: u32,
    ticks: Vec<Inputs>,
    played: ClientStats,
    bytes_sent: u64,
}

impl RecordedInputs {
    fn record(count: u32) -> anyhow::Result<Self> {
        let game = Arc::new(Field::new(count).map_err(anyhow::Error::msg)?);
        let ((mut room, welcomes), mut rng, mut bots) =
            (open(&game, count)?, Rng::new(1), Vec::new());
        for welcome in welcomes {
            let Ok(ToClient::Welcome(welcome)) = control::parse(&welcome) else {
                bail!("a room's first message was not a welcome");
            };
            let session =
                Session::new(game.clone(), welcome, ClientSettings::default(), Duration::ZERO);
            bots.push((session, BotDriver::new(rng.fork())));
        }
        let played = |bots: &[(Session<Field>, _)]| -> ClientStats {
            bots.iter().map(|(session, _)| session.stats()).sum()
        };
        let (mut ticks, mut before, mut last) =
            (Vec::new(), ClientStats::default(), Duration::ZERO);
        for number in 0..WARM_UP + MEASURED {
            if number == WARM_UP {
                before = played(&bots);
            }
            let (due, mut inputs) = (room.next_due(), Inputs::new());
            for (session, bot_driver) in &mut bots {
                while let now = session.next_due().max(last)
                    && now <= due
                    && let Some(input) = bot_driver.take_input(session, now)
                {
                    let player = session.player();
                    inputs.extend(session.update(now, &input).map(|up| (player, now, up.to_vec())));
                    session.begin_frame(now);
                }
            }
            let mut outcome = Ok(());
            tick(&mut room, &inputs, &mut |output| {
                let (Output::Datagram(player, _) | Output::Message(player, _)) = output;
                let session = &mut bots[player.0 as usize - 1].0;
                let received = match output {
                    Output::Datagram(_, bytes) => session.receive_datagram(bytes, due),
                    Output::Message(_, message) => session.receive_message(
                        control::parse(message.body()).expect("a room's own message"),
                    ),
                };
                outcome = outcome.clone().and(received);
            })?;
            outcome?;
            ticks.push(inputs);
            last = due;
        }
        let (played, bytes_sent) = (played(&bots) - before, room.stats().bytes_sent);
        Ok(Self { game, count, ticks, played, bytes_sent })
    }

    fn replay(&self) -> anyhow::Result<Cost> {
        let empty = live_heap();
        let (mut room, _) = open(&self.game, self.count)?;
        let mut run = |ticks: &[Inputs]| {
            let start = ProcessTime::now();
            let out: &mut dyn FnMut(Output<'_>) = &mut |output| _ = black_box(output);
            ticks.iter().try_for_each(|inputs| tick(&mut room, inputs, out))?;
            anyhow::Ok(start.elapsed())
        };
        run(&self.ticks[..WARM_UP])?;
        let cpu = run(&self.ticks[WARM_UP..])?;
        ensure!(room.stats().bytes_sent == self.bytes_sent, "the replay went another way");
        Cost::new(self.count, cpu, live_heap() - empty, self.played)
    }
}

fn report(title: &str, pairs: &[[Cost; 2]]) {
    let [few, many] = &pairs[0];
    println!("{title}: a client sees {:.1} and {:.1} others", few.seen, many.seen);
    let row = |name: &str, figure: fn(&Cost) -> f64| {
        let [few, many] = [0, 1].map(|at| Spread::of(pairs.iter().map(|pair| figure(&pair[at]))));
        let ratio = Spread::of(pairs.iter().map(|[few, many]| figure(many) / figure(few)));
        println!(
            "  {name:<10} {few:.2} and {many:.2}: {ratio} times, {}",
            ratio.against(MOST_GROWTH)
        );
    };
    row("ms a tick", |cost| cost.millis);
    row("MiB", |cost| cost.mebibytes);
}

pub fn compare(rounds: u8) -> anyhow::Result<()> {
    let [few, many] = COUNTS;
    let (recordings, mut labs, mut rooms) =
        ([RecordedInputs::record(few)?, RecordedInputs::record(many)?], Vec::new(), Vec::new());
    for _ in 0..rounds {
        labs.push([whole_lab(few)?, whole_lab(many)?]);
        rooms.push([recordings[0].replay()?, recordings[1].replay()?]);
    }
    report(&format!("The lab, with {few} and {many} players"), &labs);
    report("The room alone", &rooms);
    Ok(())
}
