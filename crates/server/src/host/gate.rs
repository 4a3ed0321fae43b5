//! Who may start a handshake, and how many may be inside.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use foretick_proto::control::{Farewell, Reason};

/// What counts as one sender: an IPv4 address, or the /64 that one IPv6 customer gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin(IpAddr);

impl Origin {
    pub fn of(address: SocketAddr) -> Self {
        Self(match address.ip().to_canonical() {
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
            ip => ip,
        })
    }
}

/// What to do with the first packet of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Start the handshake.
    Accept,
    /// Accept it in place of a connection from this origin.
    Evict(Origin),
    /// Have it prove its address first.
    Challenge,
    /// Drop it. A real client will send it again.
    Ignore,
}

/// Counts the connections without a seat, so that no origin can crowd out another.
pub struct Gate {
    most: usize,
    total: usize,
    by_origin: BTreeMap<Origin, usize>,
}

impl Gate {
    pub fn new(most: usize) -> Self {
        Self { most, total: 0, by_origin: BTreeMap::new() }
    }

    pub fn add(&mut self, origin: Origin) {
        self.total += 1;
        *self.by_origin.entry(origin).or_default() += 1;
    }

    pub fn remove(&mut self, origin: Origin) {
        self.total -= 1;
        if let Some(count @ 2..) = self.by_origin.remove(&origin) {
            self.by_origin.insert(origin, count - 1);
        }
    }

    /// What to do with a first packet, whose sender has or has not `proved` its address.
    pub fn judge(&self, origin: Origin, proved: bool) -> Verdict {
        let (share, held) =
            (self.most.div_ceil(4), self.by_origin.get(&origin).copied().unwrap_or(0));
        if !proved && self.total >= share {
            Verdict::Challenge
        } else if held >= share {
            Verdict::Ignore
        } else if self.total < self.most {
            Verdict::Accept
        } else {
            match self.by_origin.iter().max_by_key(|(_, count)| **count) {
                Some((heaviest, count)) if *count > held + 1 => Verdict::Evict(*heaviest),
                _ => Verdict::Ignore,
            }
        }
    }
}

/// The limit on clients that have been let in.
pub struct Places {
    most: usize,
    taken: Arc<()>,
}

/// One client's part of it, which is free again when this is dropped.
pub struct Place {
    _taken: Arc<()>,
}

impl Places {
    pub fn new(most: usize) -> Self {
        Self { most, taken: Arc::default() }
    }

    /// Only admission takes places.
    pub fn take(&self) -> Result<Place, Farewell> {
        match Arc::strong_count(&self.taken) <= self.most {
            true => Ok(Place { _taken: self.taken.clone() }),
            false => Err(Reason::Full
                .because(format!("the server is full: its limit on connections is {}", self.most))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin(ip: &str) -> Origin {
        Origin::of((ip.parse::<IpAddr>().unwrap(), 1).into())
    }

    #[test]
    fn pressure_brings_challenges_and_a_crowd_gives_way_to_a_newcomer() {
        let (mut gate, newcomer) = (Gate::new(8), origin("192.0.2.9"));
        assert_eq!(gate.judge(newcomer, false), Verdict::Accept);
        let crowd = ["192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.4"].map(origin);
        for from in crowd {
            for _ in 0..2 {
                assert_eq!(gate.judge(from, true), Verdict::Accept);
                gate.add(from);
            }
            assert_eq!(gate.judge(from, true), Verdict::Ignore);
            assert_eq!(gate.judge(newcomer, false), Verdict::Challenge);
        }
        assert_eq!(gate.judge(newcomer, true), Verdict::Evict(crowd[3]));
        gate.remove(crowd[3]);
        gate.add(newcomer);
        assert_eq!(gate.judge(newcomer, true), Verdict::Ignore);
        assert_eq!(gate.judge(crowd[3], true), Verdict::Ignore);
    }

    #[test]
    fn one_customers_addresses_are_one_origin() {
        assert_eq!(origin("2001:db8::1"), origin("2001:db8::ffff:2"));
        assert_ne!(origin("2001:db8::1"), origin("2001:db8:0:1::1"));
        assert_eq!(origin("::ffff:192.0.2.1"), origin("192.0.2.1"));
        assert_ne!(origin("::ffff:192.0.2.1"), origin("::ffff:192.0.2.2"));
    }
}
