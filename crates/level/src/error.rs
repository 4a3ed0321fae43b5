//! Why a file was refused.

use std::fmt::Display;
use std::path::Path;

/// Why a level could not be loaded: one line that names the file, the place in it and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct LoadError {
    message: String,
}

impl LoadError {
    pub(crate) fn new(path: &Path, problem: Problem) -> Self {
        // Names and words from a file must not break the line or drive a terminal.
        let mut message = String::new();
        for c in format!("{}: {}", path.display(), problem.0).chars() {
            if c.is_control() || (c.is_whitespace() && c != ' ') {
                message.extend(c.escape_default());
            } else {
                message.push(c);
            }
        }
        Self { message }
    }
}

/// A cause, after the places that lead to it, outermost first.
#[derive(Debug)]
pub(crate) struct Problem(pub(crate) String);

impl Problem {
    pub(crate) fn at(self, place: impl Display) -> Self {
        Self(format!("{place}: {}", self.0))
    }
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}

/// Returns a [`Problem`] with a formatted cause.
macro_rules! refuse {
    ($($cause:tt)*) => {
        return Err($crate::error::Problem(format!($($cause)*)))
    };
}
pub(crate) use refuse;

/// Text from a file with its middle left out, if it is too long for a message.
pub(crate) fn excerpt(text: &str) -> String {
    const KEPT_AT_EACH_END: usize = 60;
    let head = text.char_indices().nth(KEPT_AT_EACH_END);
    let tail = text.char_indices().nth_back(KEPT_AT_EACH_END);
    match head.zip(tail) {
        Some(((head, _), (tail, _))) if head < tail => {
            format!("{}...{}", &text[..head], &text[tail..])
        }
        _ => text.to_owned(),
    }
}
