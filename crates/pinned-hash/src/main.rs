//! Prints a line for each pinned hash: its name, its value on this target and its pinned value.

#[macro_use]
mod changed;
mod glam_math;
mod rigid;
mod scenario;

fn main() {
    println!("scenario {:016x} {:016x}", scenario::hash(), scenario::PINNED);
    println!("glam {:016x} {:016x}", glam_math::hash(), glam_math::PINNED);
    println!("rigid {:016x} {:016x}", rigid::hash(), rigid::PINNED);
}

/// Bare wasm32 cannot print, so `run.mjs` calls these instead of `main`.
#[cfg(target_family = "wasm")]
#[expect(unsafe_code, reason = "exporting a function takes `no_mangle`")]
mod exports {
    use crate::{glam_math, rigid, scenario};

    #[unsafe(no_mangle)]
    extern "C" fn rigid(pinned: bool) -> u64 {
        if pinned { rigid::PINNED } else { rigid::hash() }
    }

    #[unsafe(no_mangle)]
    extern "C" fn scenario(pinned: bool) -> u64 {
        if pinned { scenario::PINNED } else { scenario::hash() }
    }

    #[unsafe(no_mangle)]
    extern "C" fn glam(pinned: bool) -> u64 {
        if pinned { glam_math::PINNED } else { glam_math::hash() }
    }
}
