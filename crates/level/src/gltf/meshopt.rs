//! Buffer views that meshopt has compressed.

use optimesh::{indexcodec, vertexcodec, vertexfilter};

use super::document::Meshopt;
use crate::error::{Problem, excerpt, refuse};

/// No stream is this many times smaller than what it decodes to, so a small file cannot claim much memory.
const MOST_RATIO: usize = 1024;

/// The size of the view once it is decoded.
pub(super) fn decoded_size(view: &Meshopt) -> Result<usize, Problem> {
    match view
        .count
        .checked_mul(view.byte_stride)
        .filter(|size| size / MOST_RATIO <= view.byte_length)
    {
        Some(size) => Ok(size),
        None => refuse!(
            "{} bytes of meshopt data cannot hold {} elements",
            view.byte_length,
            view.count
        ),
    }
}

/// The decoder takes its layout on trust, so that is checked here.
pub(super) fn decode(view: &Meshopt, source: &[u8]) -> Result<Vec<u8>, Problem> {
    let Meshopt { count, byte_stride: stride, .. } = *view;
    let damaged = || Problem("its meshopt data is damaged".into());
    let mut indices = Vec::<u32>::new();
    let decoded = match (view.mode.as_str(), stride) {
        ("ATTRIBUTES", 4..=256) if stride % 4 == 0 => {
            let mut bytes = vec![0; count * stride];
            vertexcodec::decode_vertex_buffer(&mut bytes, count, stride, source)
                .map_err(|_| damaged())?;
            return unfilter(bytes, view);
        }
        ("TRIANGLES", 2 | 4) if count % 3 == 0 => {
            indices.resize(count, 0);
            indexcodec::decode_index_buffer(&mut indices, source)
        }
        ("INDICES", 2 | 4) => {
            indices.resize(count, 0);
            indexcodec::decode_index_sequence(&mut indices, source)
        }
        (mode, _) => refuse!(
            "meshopt has no mode `{}` for {count} elements of {stride} bytes",
            excerpt(mode)
        ),
    };
    decoded.map_err(|_| damaged())?;
    Ok(indices.iter().flat_map(|index| index.to_le_bytes().into_iter().take(stride)).collect())
}

/// The other filters are for normals and colours.
fn unfilter(bytes: Vec<u8>, view: &Meshopt) -> Result<Vec<u8>, Problem> {
    match view.filter.as_deref() {
        None | Some("NONE") => Ok(bytes),
        Some("EXPONENTIAL") => {
            let mut words: Vec<_> =
                bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
            vertexfilter::decode_filter_exp(&mut words);
            Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
        }
        Some("QUATERNION") if view.byte_stride == 8 => {
            let mut parts: Vec<_> =
                bytes.as_chunks().0.iter().copied().map(i16::from_le_bytes).collect();
            vertexfilter::decode_filter_quat(&mut parts);
            Ok(parts.into_iter().flat_map(i16::to_le_bytes).collect())
        }
        Some(filter) => refuse!("meshopt's filter `{}` does not suit this data", excerpt(filter)),
    }
}
