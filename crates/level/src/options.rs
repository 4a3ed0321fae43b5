//! How a file's space maps to the game's.

/// How a file's coordinates become metres with Y up.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LoadOptions {
    /// Metres per unit of the file, above zero; 1 by default.
    pub scale: f64,
    /// The axis that points up in the file; Y by default.
    pub up_axis: UpAxis,
}

impl Default for LoadOptions {
    fn default() -> Self {
        Self { scale: 1.0, up_axis: UpAxis::Y }
    }
}

/// The axis that points up in a file. The level is turned to stand on it, never mirrored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum UpAxis {
    /// As in glTF: the file is taken as it is.
    Y,
    /// As in most CAD programs: the file's `(x, y, z)` becomes `(x, z, -y)`.
    Z,
}
