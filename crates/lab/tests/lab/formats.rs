//! Trace files as people and programs save them. Every later release must read these the same.

use foretick::Rng;
use foretick_lab::Trace;

use crate::dots::{pair, seconds};

const SCHEDULE: &str = "0 net=cable
1 rtt=200 jitter=20 loss=5 burst=2 duplicate=1 held=10
1.5 bot=2 up delay=80 capacity=4000 for=0.5
2 down outage for=0.25
2.5 server freeze for=0.2
3 bot=1 speed=1.001 capacity=none
";
const TABLE: &str = "time_s,rtt_ms\n0,31.5\n0.5,lost\n1,40\n1.5,lost\n";
const LINUX: &str = "PING 192.0.2.1 (192.0.2.1) 56(84) bytes of data.
64 bytes from 192.0.2.1: icmp_seq=1 ttl=57 time=31.5 ms
64 bytes from 192.0.2.1: icmp_seq=3 ttl=57 time=40.0 ms
64 bytes from 192.0.2.1: icmp_seq=3 ttl=57 time=44.0 ms (DUP!)

--- 192.0.2.1 ping statistics ---
4 packets transmitted, 2 received, +1 duplicates, 50% packet loss, time 1500ms
rtt min/avg/max/mdev = 31.5/38.5/44.0/5.2 ms
";

#[track_caller]
fn read(file: impl AsRef<[u8]>) -> Trace {
    Trace::parse(file).unwrap()
}

#[test]
fn encodings_line_ends_and_comments_change_nothing() {
    for text in [SCHEDULE, TABLE, LINUX] {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let wide = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
        let files: [Vec<u8>; 6] = [
            wide(u16::to_le_bytes),
            wide(u16::to_be_bytes),
            marked.clone().into(),
            text.replace('\n', "\r").into(),
            text.replace('\n', "  # a note, with a comma\n").into(),
            text.trim_end().into(),
        ];
        files.into_iter().for_each(|file| assert_eq!(read(file), read(text)));
    }
    assert_eq!(read(format!("\n# a note\n{}", TABLE.replace('\n', "\n \n,\n"))), read(TABLE));
}

#[test]
fn a_schedule_runs_the_same_however_it_is_typed() {
    let run = |text: &str| {
        let mut lab = pair();
        lab.follow(&read(text)).unwrap();
        lab.run(seconds(4.0));
        lab.summary()
    };
    let typed = "# Out of order.\n\n2s\tFOR = 250ms Outage\n  1000ms RTT=200ms loss=5%";
    assert_eq!(run(typed), run("1 rtt=200 loss=5\n2 outage for=0.25"));
    assert_ne!(run(typed), run("1 rtt=200 loss=5"));
}

#[test]
fn a_table_reads_the_same_from_any_spreadsheet() {
    assert_eq!(
        read(TABLE).to_string(),
        "a recording of 4 round trips in 2.0 s, 35.8 ms on average, 50.00 % lost"
    );
    for table in [
        "0,31.5\n0.5,lost\n1,40\n1.5,",
        "sep=;\nTime (s);RTT (ms)\n0;31,5\n0,5;LOST\n1;40\n1,5;",
        "From the office\ntime\trtt\n0\t31.5 ms\n0.5\t\n1\t40\n1.5\tlost",
        "seq,\"rtt_s\",note,time_ms\n1,0.0315,\"a, b\",0\n2,,,500\n3,0.04,,1000\n4,lost,,1500",
        "time,rtt,\n1700000001,40,\n1700000000,31.5,\n1700000001.5,lost,\n1700000000.5,lost,",
    ] {
        assert_eq!(read(table), read(TABLE), "{table}");
    }
}

#[test]
fn ping_reads_as_the_table_of_its_answers() {
    assert_eq!(read(LINUX), read(TABLE));
    let stamped_and_wrapping = "[100.25] 64 bytes from h: icmp_seq=65535 ttl=57 time=250 ms
        [101.125] 64 bytes from h: icmp_seq=1 ttl=57 time=125 ms
        [101.5] From h icmp_seq=2 Destination Host Unreachable";
    assert_eq!(read(stamped_and_wrapping), read("0,250\n0.5,\n1,125\n1.5,"));
    let macos = "PING h (192.0.2.1): 56 data bytes
        Request timeout for icmp_seq 0
        Request timeout for icmp_seq 1
        64 bytes from h: icmp_seq=1 ttl=57 time=1200.5 ms
        64 bytes from h: icmp_seq=2 ttl=57 time=1.000 ms";
    assert_eq!(read(macos), read("time,rtt\n0,\n1,1200.5\n2,1"));
    let windows = "Pinging 192.0.2.1 with 32 bytes of data:
        Reply from 192.0.2.1: bytes=32 time=31ms TTL=57
        Request timed out.
        Reply from 192.0.2.9: Destination host unreachable.
        Reply from 192.0.2.1: bytes=32 time<1ms TTL=57
        Approximate round trip times in milli-seconds:";
    assert_eq!(read(windows), read("0,31\n1,\n2,\n3,1"));
}

#[test]
fn a_mistake_is_refused_with_its_line() {
    let schedule = [
        ("1 latency=5", "unknown word `latency`"),
        ("1 rtt=fast", "`rtt` takes milliseconds"),
        ("1 rtt=2s", "`rtt` takes milliseconds"),
        ("1 rtt 200", "`rtt` takes milliseconds"),
        ("1 rtt=nan", "`rtt` takes milliseconds"),
        ("1 loss=0,5", "`loss` takes a percentage"),
        ("1 loss=101", "from 0 to 100"),
        ("1 loss=90 burst=2", "raise burst"),
        ("1 net=dialup", "one of lan, cable"),
        ("1 rtt=5 rtt=6", "given twice"),
        ("1 up rtt=5", "takes `delay`"),
        ("1 up down loss=1", "do not go on one line"),
        ("1 up speed=2", "go with a change of the link"),
        ("1 server loss=1", "has no link"),
        ("1 outage", "add `for=2`"),
        ("1 freeze=2", "write `freeze for=SECONDS`"),
        ("1 outage for=0", "above 0"),
        ("1 bot=0 rtt=5", "a number from 1"),
        ("1 speed=0", "from 0.1 to 10"),
        ("1 bot=1", "nothing changes"),
        ("-1 rtt=5", "expected a time"),
        ("1e99 rtt=5", "expected a time"),
    ];
    let table = [
        ("1,slow", "a round trip or `lost`"),
        ("1,#N/A", "a round trip or `lost`"),
        ("#DIV/0!,30", "a plain number"),
        ("1,-1", "from 0 to 10000"),
        ("12:00:01,30", "a plain number"),
        ("1", "expected 2 cells"),
        ("1,5,30,2", "expected 2 cells"),
    ];
    let ping =
        [("64 bytes from h: icmp_seq=2 time=soon", "a round trip"), ("PING h", "second run")];
    for (start, mistakes) in [
        ("0 rtt=1", &schedule[..]),
        ("time,rtt", &table),
        ("64 bytes from h: icmp_seq=1 time=3 ms", &ping),
    ] {
        for (line, why) in mistakes {
            let error = Trace::parse(format!("{start}\r\n\r\n{line}")).unwrap_err().to_string();
            assert!(error.starts_with("line 3: ") && error.contains(why), "{line}: {error}");
        }
    }
    for (file, why) in [
        ("# nothing", "empty"),
        ("time,rtt\n1,\n2,", "no round trip"),
        ("time,rtt\n1,30", "two or more"),
        ("when,latency\n1,30\n2,30", "line 1: expected a time in seconds"),
        ("time,rtt,rtt_ms\n1,2,3", "line 1: two columns"),
        (&"1 rtt=5\n".repeat(10_001), "line 10001: a schedule holds at most"),
    ] {
        let error = Trace::parse(file).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn a_damaged_file_is_refused_or_runs() {
    let pieces = ["", "-", "=", "\n", ",", "\"", "0", "99999", "1e308", "e-300", "é", "\0", "inf"];
    let (mut rng, mut ran) = (Rng::new(1), 0);
    let mut pick = |count: usize| (rng.between(0.0, count as f32) as usize).min(count - 1);
    for text in [SCHEDULE, TABLE, LINUX].repeat(300) {
        let (mut text, at) = (text.to_owned(), pick(text.len() - 2));
        text.replace_range(at..at + pick(3), pieces[pick(pieces.len())]);
        let mut lab = pair();
        if Trace::parse(&text).and_then(|trace| lab.follow(&trace)).is_ok() {
            lab.run(seconds(3.5));
            ran += 1;
        }
    }
    assert!((100..800).contains(&ran), "{ran} of 900 ran");
}
