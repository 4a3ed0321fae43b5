//! Records a run, and writes it up as one HTML page.

mod chart;
mod format;
mod map;
mod marks;
mod page;
mod plots;
mod recorder;
mod series;
mod trail;

pub use self::format::describe_links;
pub use self::page::{Run, write};
pub use self::recorder::Recorder;
