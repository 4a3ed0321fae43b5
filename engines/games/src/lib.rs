//! The games on which the engines' adapters are tested, besides the bundled one.

#[allow(dead_code, reason = "it has a `main` of its own")]
#[path = "../../../examples/cars.rs"]
pub mod cars;
pub mod sampler;
