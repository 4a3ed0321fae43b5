//! Lets a thread finish its goodbyes before the process ends, without making its owner wait.

use std::ffi::c_int;
use std::sync::{Mutex, Once, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

static FINISHING: Mutex<Vec<(JoinHandle<()>, Instant)>> = Mutex::new(Vec::new());

// Rust has no exit hook of its own. The C library's also runs before a shared library is unloaded.
#[allow(unsafe_code, reason = "this is the declaration in the C standard")]
unsafe extern "C" {
    safe fn atexit(callback: extern "C" fn()) -> c_int;
}

/// Returns at once. If the process ends within `most` from now, it first waits that long for `thread`.
pub fn join_at_exit(thread: JoinHandle<()>, most: Duration) {
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| _ = atexit(join_all));
    let (mut finishing, now) =
        (FINISHING.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
    finishing.retain(|(thread, until)| !thread.is_finished() && now < *until);
    finishing.push((thread, now + most));
}

extern "C" fn join_all() {
    let finishing = std::mem::take(&mut *FINISHING.lock().unwrap_or_else(PoisonError::into_inner));
    for (thread, until) in finishing {
        while !thread.is_finished() && Instant::now() < until {
            std::thread::sleep(Duration::from_millis(1));
        }
        if thread.is_finished() {
            thread.join().ok();
        }
    }
}
