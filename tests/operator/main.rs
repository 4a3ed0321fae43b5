//! What an operator relies on, tried on real processes over loopback.

mod access;
mod agones;
mod ending;
mod process;
mod settings;
mod sidecar;
mod unruly;
mod verdicts;
mod watching;

/// `cli::run` takes the process's own arguments, so this program starts itself as
/// `server --exact --ignored`, which both the test runner and the game understand.
#[test]
#[ignore = "not a test: the server that other tests start"]
fn server() {
    if std::env::args().nth(1).as_deref() == Some("server") {
        unruly::serve();
    }
}

#[test]
#[ignore = "not a test: the lab that another test starts"]
fn lab() {
    unruly::run("lab");
}

#[test]
#[ignore = "not a test: the demo that another test starts"]
fn demo() {
    unruly::run("demo");
}
