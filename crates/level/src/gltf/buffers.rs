//! A document's binary data, read when first needed, so that a buffer of images may be missing.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::path::Path;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::percent_decode_str;

use super::document::{Buffer, BufferView, Document, item, unsupported};
use super::meshopt;
use crate::error::{Problem, excerpt, refuse};
use crate::file::{self, MAX_BYTES};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub(super) struct Buffers<'a> {
    document: &'a Document,
    level: &'a Path,
    binary_chunk: Option<&'a [u8]>,
    loaded: Vec<OnceCell<Cow<'a, [u8]>>>,
    /// The views that have been decompressed.
    decoded: Vec<OnceCell<Vec<u8>>>,
    bytes_left: Cell<u64>,
}

impl<'a> Buffers<'a> {
    pub fn new(document: &'a Document, binary_chunk: Option<&'a [u8]>, level: &'a Path) -> Self {
        let loaded = vec![OnceCell::new(); document.buffers.len()];
        let decoded = vec![OnceCell::new(); document.buffer_views.len()];
        Self { document, level, binary_chunk, loaded, decoded, bytes_left: Cell::new(MAX_BYTES) }
    }

    /// The bytes of a buffer view, and its stride if it has one.
    pub fn view(&self, index: usize) -> Result<(&[u8], Option<usize>), Problem> {
        let view = item(&self.document.buffer_views, "buffer view", index)?;
        let bytes = self
            .contents(view, &self.decoded[index])
            .map_err(|p| p.at(format_args!("buffer view {index}")))?;
        // Some exporters write a stride of 0 for packed data, as OpenGL does.
        Ok((bytes, view.byte_stride.filter(|&stride| stride != 0)))
    }

    fn contents<'s>(
        &'s self,
        view: &BufferView,
        decoded: &'s OnceCell<Vec<u8>>,
    ) -> Result<&'s [u8], Problem> {
        if let Some(bytes) = decoded.get() {
            return Ok(bytes);
        }
        // Compression does no harm where the file also carries a plain copy.
        if item(&self.document.buffers, "buffer", view.buffer)?.uri.is_none() {
            if let Some(packed) = &view.extensions.meshopt {
                let source = self.slice(packed.buffer, packed.byte_offset, packed.byte_length)?;
                self.claim(meshopt::decoded_size(packed)? as u64)?;
                let bytes = meshopt::decode(packed, source)?;
                return Ok(decoded.get_or_init(|| bytes));
            } else if let Some(name) = view.extensions.unknown_compression() {
                return Err(unsupported(name));
            }
        }
        self.slice(view.buffer, view.byte_offset, view.byte_length)
    }

    /// Counts bytes that are read or decoded against the limit for all buffers.
    pub fn claim(&self, bytes: u64) -> Result<(), Problem> {
        let Some(left) = self.bytes_left.get().checked_sub(bytes) else {
            refuse!("the buffers are larger than the limit of {} GiB", MAX_BYTES >> 30)
        };
        self.bytes_left.set(left);
        Ok(())
    }

    fn slice(
        &self,
        index: usize,
        byte_offset: usize,
        byte_length: usize,
    ) -> Result<&[u8], Problem> {
        let buffer = item(&self.document.buffers, "buffer", index)?;
        let bytes = match self.loaded[index].get() {
            Some(bytes) => bytes,
            None => {
                let bytes = self.load(buffer).map_err(|p| p.at(format_args!("buffer {index}")))?;
                self.loaded[index].get_or_init(|| bytes)
            }
        };
        match bytes.get(byte_offset..).and_then(|rest| rest.get(..byte_length)) {
            Some(slice) => Ok(slice),
            None => refuse!(
                "{byte_length} bytes from byte {byte_offset} run past the {} of buffer {index}",
                bytes.len()
            ),
        }
    }

    fn load(&self, buffer: &Buffer) -> Result<Cow<'a, [u8]>, Problem> {
        let Some(uri) = &buffer.uri else {
            let Some(chunk) = self.binary_chunk else { refuse!("no URI, and no binary chunk") };
            return Ok(Cow::Borrowed(chunk));
        };
        self.claim(buffer.byte_length)?;
        match uri.strip_prefix("data:") {
            Some(data) => decode_data_uri(data),
            None => {
                let name = percent_decode_str(uri).decode_utf8_lossy();
                file::read_beside(self.level, &name, buffer.byte_length)
                    .map_err(|problem| problem.at(format_args!("`{}`", excerpt(&name))))
            }
        }
        .map(Cow::Owned)
    }
}

fn decode_data_uri(uri: &str) -> Result<Vec<u8>, Problem> {
    let Some((media_type, data)) = uri.split_once(',') else {
        refuse!("its data URI has no comma")
    };
    let mut data: Vec<u8> = percent_decode_str(data).collect();
    if !media_type.ends_with(";base64") {
        return Ok(data);
    }
    data.retain(|byte| !byte.is_ascii_whitespace());
    BASE64.decode(data).map_err(|error| Problem(format!("invalid base64: {error}")))
}
