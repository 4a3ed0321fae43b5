//! Typed elements in a buffer: interleaved, quantised or sparse.
//!
//! Elements are read one at a time, on demand. Many primitives may each use a few elements of one
//! long accessor, and the work then follows the triangles, which have a limit.

use std::collections::HashSet;

use foretick_shared_sim::movement::Mesh;

use super::buffers::Buffers;
use super::document::{self, Document, item};
use crate::error::{Problem, excerpt, refuse};

/// Sparse indices are checked in full, and any number of accessors can share them.
const MAX_SPARSE_ELEMENTS: usize = 6 * Mesh::MAX_TRIANGLES;

/// Opens the accessors of one document.
pub(super) struct Accessors<'a> {
    pub document: &'a Document,
    pub buffers: &'a Buffers<'a>,
    checked_sparse: HashSet<usize>,
    sparse_elements: usize,
}

impl<'a> Accessors<'a> {
    pub fn new(document: &'a Document, buffers: &'a Buffers<'a>) -> Self {
        Self { document, buffers, checked_sparse: HashSet::new(), sparse_elements: 0 }
    }

    /// Opens an accessor whose elements must have `N` components.
    pub fn open<const N: usize>(&mut self, index: usize) -> Result<Accessor<'a, N>, Problem> {
        let declared = item(&self.document.accessors, "accessor", index)?;
        self.check(declared, index).map_err(|p| p.at(format_args!("accessor {index}")))
    }

    /// Opens an accessor that must hold vertex indices.
    pub fn open_indices(&mut self, index: usize) -> Result<Accessor<'a, 1>, Problem> {
        let accessor = self.open(index)?;
        let declared = &self.document.accessors[index];
        if declared.normalized || !Component::from_code(declared.component_type)?.is_unsigned() {
            refuse!("accessor {index}: indices must be unsigned integers");
        }
        Ok(accessor)
    }

    /// Opens floats that Draco has decoded, for which an accessor has only the description.
    pub fn open_decoded<'d, const N: usize>(
        &self,
        index: usize,
        floats: &'d [u8],
    ) -> Result<Accessor<'d, N>, Problem> {
        let declared = item(&self.document.accessors, "accessor", index)?;
        Ok(Accessor {
            count: floats.len() / (4 * N),
            normalized: declared
                .normalized
                .then(|| Component::from_code(declared.component_type))
                .transpose()?,
            dense: Some(Elements { bytes: floats, stride: 4 * N, component: Component::F32 }),
            sparse: None,
        })
    }

    fn check<const N: usize>(
        &mut self,
        declared: &document::Accessor,
        index: usize,
    ) -> Result<Accessor<'a, N>, Problem> {
        let shape = ["SCALAR", "VEC2", "VEC3", "VEC4"].get(N - 1).copied().unwrap_or("MAT4");
        if declared.shape != shape {
            refuse!("its type is `{}` where {shape} is needed", excerpt(&declared.shape));
        }
        let component = Component::from_code(declared.component_type)?;
        let dense = declared
            .buffer_view
            .map(|view| self.elements(view, declared.byte_offset, declared.count, component))
            .transpose()?;
        let mut accessor = Accessor {
            count: declared.count,
            normalized: declared.normalized.then_some(component),
            dense,
            sparse: None,
        };

        if let Some(document::Sparse { count, indices, values }) = &declared.sparse {
            let index_component = Component::from_code(indices.component_type)?;
            let sparse = Sparse {
                count: *count,
                indices: self.elements(
                    indices.buffer_view,
                    indices.byte_offset,
                    *count,
                    index_component,
                )?,
                values: self.elements(values.buffer_view, values.byte_offset, *count, component)?,
            };
            if self.checked_sparse.insert(index) {
                self.sparse_elements += count;
                if self.sparse_elements > MAX_SPARSE_ELEMENTS {
                    refuse!("more than the limit of {MAX_SPARSE_ELEMENTS} sparse elements");
                }
                sparse.check_order(declared.count)?;
            }
            accessor.sparse = Some(sparse);
        }
        Ok(accessor)
    }

    fn elements<const N: usize>(
        &self,
        view: usize,
        offset: usize,
        count: usize,
        component: Component,
    ) -> Result<Elements<'a, N>, Problem> {
        let (bytes, stride) = self.buffers.view(view)?;
        let size = N * component.size();
        let stride = stride.unwrap_or(size);
        if stride < size {
            refuse!("its elements of {size} bytes overlap at a stride of {stride}");
        }
        let span =
            count.checked_sub(1).map_or(0, |n| n.saturating_mul(stride).saturating_add(size));
        match bytes.get(offset..).and_then(|rest| rest.get(..span)) {
            Some(bytes) => Ok(Elements { bytes, stride, component }),
            None => refuse!("{count} elements from byte {offset} run past buffer view {view}"),
        }
    }
}

/// An accessor that is known to lie within its buffers.
pub(super) struct Accessor<'a, const N: usize> {
    count: usize,
    /// The type whose range stands for 0 to 1, or -1 to 1.
    normalized: Option<Component>,
    dense: Option<Elements<'a, N>>,
    sparse: Option<Sparse<'a, N>>,
}

impl<const N: usize> Accessor<'_, N> {
    pub fn get(&self, index: usize) -> Result<[f64; N], Problem> {
        if index >= self.count {
            refuse!("index {index} is past the end of an accessor of {} elements", self.count);
        }
        let replaced = self.sparse.as_ref().and_then(|sparse| sparse.find(index));
        let Some((elements, index)) = replaced.or(self.dense.as_ref().map(|dense| (dense, index)))
        else {
            return Ok([0.0; N]);
        };
        let element = elements.get(index);
        Ok(self.normalized.map_or(element, |component| element.map(|x| component.normalize(x))))
    }
}

struct Sparse<'a, const N: usize> {
    count: usize,
    indices: Elements<'a, 1>,
    values: Elements<'a, N>,
}

impl<'a, const N: usize> Sparse<'a, N> {
    fn index(&self, slot: usize) -> usize {
        self.indices.get(slot)[0] as usize
    }

    fn check_order(&self, limit: usize) -> Result<(), Problem> {
        let indices = (0..self.count).map(|slot| self.index(slot));
        if !self.indices.component.is_unsigned()
            || !indices.chain([limit]).is_sorted_by(|a, b| a < b)
        {
            refuse!("its sparse indices must be unsigned, increasing and below {limit}");
        }
        Ok(())
    }

    /// Where the value that replaces element `index` is, if there is one.
    fn find(&self, index: usize) -> Option<(&Elements<'a, N>, usize)> {
        let (mut low, mut high) = (0, self.count);
        while low < high {
            let middle = low.midpoint(high);
            if self.index(middle) < index { low = middle + 1 } else { high = middle }
        }
        (low < self.count && self.index(low) == index).then_some((&self.values, low))
    }
}

struct Elements<'a, const N: usize> {
    bytes: &'a [u8],
    stride: usize,
    component: Component,
}

impl<const N: usize> Elements<'_, N> {
    fn get(&self, index: usize) -> [f64; N] {
        let element = &self.bytes[index * self.stride..];
        std::array::from_fn(|i| self.component.read(&element[i * self.component.size()..]))
    }
}

#[derive(Clone, Copy)]
enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    fn from_code(code: u32) -> Result<Self, Problem> {
        Ok(match code {
            5120 => Self::I8,
            5121 => Self::U8,
            5122 => Self::I16,
            5123 => Self::U16,
            5125 => Self::U32,
            5126 => Self::F32,
            _ => refuse!("{code} is not a component type"),
        })
    }

    fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32)
    }

    fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    fn read(self, b: &[u8]) -> f64 {
        match self {
            Self::I8 => b[0].cast_signed().into(),
            Self::U8 => b[0].into(),
            Self::I16 => i16::from_le_bytes([b[0], b[1]]).into(),
            Self::U16 => u16::from_le_bytes([b[0], b[1]]).into(),
            Self::U32 => u32::from_le_bytes([b[0], b[1], b[2], b[3]]).into(),
            Self::F32 => f32::from_le_bytes([b[0], b[1], b[2], b[3]]).into(),
        }
    }

    fn normalize(self, value: f64) -> f64 {
        let largest: f64 = match self {
            Self::I8 => i8::MAX.into(),
            Self::U8 => u8::MAX.into(),
            Self::I16 => i16::MAX.into(),
            Self::U16 => u16::MAX.into(),
            Self::U32 => u32::MAX.into(),
            Self::F32 => return value,
        };
        (value / largest).max(-1.0)
    }
}
