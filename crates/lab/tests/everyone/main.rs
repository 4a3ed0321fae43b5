//! Games that predict everyone.

// The derive names its items through `::foretick`, the package that games depend on.
extern crate foretick_shared_sim as foretick;

mod duel;
mod faults;
mod privacy;
mod rollback;
mod scale;
