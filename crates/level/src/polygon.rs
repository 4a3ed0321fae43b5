//! Cuts a face into triangles that cover it and nothing else.

use earcut::Earcut;
use foretick_shared_sim::glam::DVec3;

/// Ear clipping takes cubic time on a tangled outline, so the size of one face has a limit.
pub(crate) const MAX_CORNERS: usize = 4096;

/// Keeps its working memory from face to face.
#[derive(Default)]
pub(crate) struct Triangulator {
    earcut: Earcut<f64>,
    indices: Vec<u32>,
}

impl Triangulator {
    /// The triangles of a face of three or more corners, wound as it is.
    pub(crate) fn cut(&mut self, corners: &[DVec3]) -> impl Iterator<Item = [DVec3; 3]> {
        let first = corners[0];
        let fan = || corners[1..].windows(2).map(|pair| (pair[0] - first).cross(pair[1] - first));
        let normal: DVec3 = fan().sum();
        // A fan covers the face exactly when none of its triangles is turned over.
        if fan().any(|part| part.dot(normal) < 0.0)
            && let Some(normal) = normal.try_normalize()
        {
            let (right, up) = normal.any_orthonormal_pair();
            let flat = corners.iter().map(|&p| [(p - first).dot(right), (p - first).dot(up)]);
            self.earcut.earcut(flat, &[], &mut self.indices);
        } else {
            self.indices.clear();
            self.indices.extend((2..corners.len() as u32).flat_map(|i| [0, i - 1, i]));
        }
        self.indices.as_chunks().0.iter().map(|triangle| triangle.map(|i| corners[i as usize]))
    }
}
