//! Prints the hash of the pinned scenario on this target, then the hash that is pinned.

#[path = "../../shared-sim/tests/pinned/scenario.rs"]
mod scenario;

fn main() {
    println!("{:016x} {:016x}", scenario::hash(), scenario::PINNED);
}

/// Bare wasm32 cannot print, so `run.mjs` calls these instead of `main`.
#[cfg(target_family = "wasm")]
#[expect(unsafe_code, reason = "exporting a function takes `no_mangle`")]
mod exports {
    #[unsafe(no_mangle)]
    extern "C" fn scenario_hash() -> u64 {
        crate::scenario::hash()
    }

    #[unsafe(no_mangle)]
    extern "C" fn scenario_pinned() -> u64 {
        crate::scenario::PINNED
    }
}
