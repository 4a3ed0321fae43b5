//! Primitives that Draco has compressed.

use draco_core::{DecodeLimits, DecoderBuffer, Mesh, MeshDecoder};

use crate::error::{Problem, excerpt, refuse};

/// The most that one vertex's attributes may decode to, in bytes.
const MOST_VERTEX: u64 = 512;

pub(super) struct DracoMesh(Mesh);

impl DracoMesh {
    /// It may have no more triangles than the file has declared, and so than have been counted.
    pub fn decode(bytes: &[u8], triangles: usize) -> Result<Self, Problem> {
        let (faces, mut mesh) = (triangles as u64, Mesh::new());
        let limits = DecodeLimits::default().with_max_faces(faces).with_max_decoded_bytes(
            (3 * faces * MOST_VERTEX).clamp(1 << 20, crate::file::MAX_BYTES),
        );
        let decoded = MeshDecoder::new()
            .decode(&mut DecoderBuffer::new(bytes).with_limits(limits), &mut mesh);
        if let Err(error) = decoded {
            refuse!("its Draco data does not decode: {}", excerpt(&error.to_string()));
        }
        if mesh.num_points() > (3 * triangles).max(1 << 16) {
            refuse!("its Draco data has {} vertices for {triangles} triangles", mesh.num_points());
        }
        Ok(Self(mesh))
    }

    pub fn triangles(&self) -> impl Iterator<Item = [usize; 3]> {
        self.0.faces().iter().map(|face| face.map(|point| point.0 as usize))
    }

    /// Each vertex's `width` components of one attribute.
    pub fn attribute(&self, id: usize, width: usize) -> Result<Vec<f32>, Problem> {
        match u32::try_from(id).ok().and_then(|id| self.0.attribute_by_unique_id(id)) {
            Some(values) if usize::from(values.num_components()) == width => {
                Ok(values.read_f32s(self.0.num_points(), width))
            }
            _ => refuse!("its Draco data has no attribute {id} of {width} components"),
        }
    }
}
