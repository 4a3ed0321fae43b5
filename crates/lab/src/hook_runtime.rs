//! Runs a server's hooks in the lab's time.
//!
//! tokio's clock is paused, and jumps to the next timer whenever no task can run and no blocking work
//! does. So a hook's timers take virtual time, and its blocking work takes none.

use std::time::Duration;

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::time::{Instant, sleep_until};

use crate::error::{LabError, refused};

/// The least step of tokio's timers.
const STEP: Duration = Duration::from_millis(1);

pub struct HookRuntime {
    runtime: Runtime,
    start: Instant,
}

impl HookRuntime {
    pub fn new() -> Result<Self, LabError> {
        let runtime = Builder::new_current_thread()
            .enable_all()
            .start_paused(true)
            .build()
            .map_err(refused)?;
        Ok(Self { start: runtime.block_on(async { Instant::now() }), runtime })
    }

    pub fn handle(&self) -> Handle {
        self.runtime.handle().clone()
    }

    /// Runs them up to `now`. If any `is_running`, it goes at least a step, so that each gets its turn.
    pub fn run(&self, now: Duration, is_running: bool) {
        let least = if is_running { STEP } else { Duration::ZERO };
        self.runtime
            .block_on(async { sleep_until((self.start + now).max(Instant::now() + least)).await });
    }
}
