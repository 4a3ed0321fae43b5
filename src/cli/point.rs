//! `X,Y,Z` on the command line.

use foretick_shared_sim::glam::DVec3;

/// Give the flag `allow_hyphen_values`, or clap takes a negative X for another flag.
pub(crate) fn parse_point(text: &str) -> Result<DVec3, String> {
    let number = |field: &str| field.trim().parse::<f64>().ok().filter(|value| value.is_finite());
    match text.split(',').map(number).collect::<Vec<_>>()[..] {
        [Some(x), Some(y), Some(z)] => Ok(DVec3::new(x, y, z)),
        _ => Err("expected three numbers, such as 1.5,0,-2".to_owned()),
    }
}
