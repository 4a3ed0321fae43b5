//! The faults and changes that are marked on the time axis.

use std::time::Duration;

const MOST_MARKS: usize = 99;

pub struct Mark {
    pub at: Duration,
    pub lasts: Option<Duration>,
    /// The first client that it concerns, and how many it does.
    clients: Option<(u32, usize)>,
    what: String,
}

impl Mark {
    pub fn text(&self) -> String {
        match self.clients {
            None => self.what.clone(),
            Some((bot, 1)) => format!("bot {bot}: {}", self.what),
            Some((_, count)) => format!("{count} bots: {}", self.what),
        }
    }
}

#[derive(Default)]
pub struct Marks {
    pub kept: Vec<Mark>,
    pub left_out: u64,
}

impl Marks {
    pub fn add(
        &mut self,
        at: Duration,
        lasts: Option<Duration>,
        client: Option<u32>,
        what: String,
    ) {
        let same = |mark: &&mut Mark| (mark.at, mark.lasts, &mark.what) == (at, lasts, &what);
        if let Some(Mark { clients: Some((_, count)), .. }) = self.kept.iter_mut().rfind(same) {
            *count += 1;
        } else if self.kept.len() < MOST_MARKS {
            self.kept.push(Mark { at, lasts, clients: client.map(|client| (client, 1)), what });
        } else {
            self.left_out += 1;
        }
    }
}
