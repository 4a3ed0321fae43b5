//! What the lab refuses.

/// Something that a lab cannot be set up with.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LabError(pub(crate) String);

pub fn refused(error: impl ToString) -> LabError {
    LabError(error.to_string())
}
