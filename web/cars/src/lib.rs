//! The tutorial's game for the browser.

#[allow(dead_code, reason = "it has a `main` of its own")]
#[path = "../../../examples/cars.rs"]
mod cars;

foretick::web::export!(cars::Race);
