use super::columns::{Column, export};
use crate::space::{Design, Pieces};
use crate::{base, space};
use arrow_array::types::{Int32Type, Int64Type, UInt32Type};
use arrow_array::{ArrowPrimitiveType, Int64Array, LargeListArray, PrimitiveArray, UInt32Array};
use arrow_buffer::{Buffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, Field};
use memmap2::MmapMut;
use pyo3::prelude::*;
use pyo3_arrow::{PyArray, PyChunkedArray};
use std::sync::Arc;

#[pyclass(frozen)]
pub struct Base(Arc<base::Base>);

#[pymethods]
impl Base {
    #[new]
    fn new(
        py: Python,
        shape: (u32, u32),
        unlisted_is_zero: bool,
        listed: [PyChunkedArray; 3],
    ) -> PyResult<Self> {
        let subject = Column::<PrimitiveArray<UInt32Type>>::of_numbers(&listed[0])?;
        let element = Column::<PrimitiveArray<UInt32Type>>::of_numbers(&listed[1])?;
        let count = Column::<Int64Array>::of_numbers(&listed[2])?;
        Ok(py.detach(|| {
            let pairs = subject.iter().flatten().zip(element.iter().flatten());
            let listed = pairs.zip(count.iter()).map(|((s, e), count)| (s, e, count));
            Self(base::Base::new(shape.0, shape.1, unlisted_is_zero, listed).into())
        }))
    }
}

#[pyclass(frozen)]
pub struct Space {
    space: space::Space,
    #[pyo3(get)]
    has_wide_counts: bool,
}

/// The two count columns, and the pool and picks of each of the five Enum columns.
type Quads = ([PyArray; 2], [(PyArray, PyArray); 5]);

#[pymethods]
impl Space {
    #[new]
    fn new(py: Python, base: &Base, double_null: bool, zero_ties: bool, both_orders: bool) -> Self {
        let design = Design {
            double_null,
            zero_ties,
            both_orders,
        };
        py.detach(|| Self {
            space: space::Space::new(base.0.clone(), design),
            has_wide_counts: base.0.largest_count() > i32::MAX.into(),
        })
    }

    #[getter]
    fn size(&self) -> u128 {
        self.space.size()
    }

    fn slice(&self, py: Python, offset: u128, length: usize) -> PyResult<Quads> {
        py.detach(|| match self.has_wide_counts {
            false => self.quads::<Int32Type>(offset, length),
            true => self.quads::<Int64Type>(offset, length),
        })
    }
}

impl Space {
    fn quads<T>(&self, offset: u128, length: usize) -> PyResult<Quads>
    where
        T: ArrowPrimitiveType<Native: bytemuck::Pod + TryFrom<i64>>,
    {
        let bytes = length * size_of::<T::Native>();
        let (mut count_a, mut count_b) = (fresh_memory(bytes)?, fresh_memory(bytes)?);
        let names = self.space.fill::<T::Native>(
            offset,
            bytemuck::cast_slice_mut(&mut count_a[..bytes]),
            bytemuck::cast_slice_mut(&mut count_b[..bytes]),
        );
        let counts = [count_a, count_b].map(|memory| {
            let buffer = Buffer::from(bytes::Bytes::from_owner(memory));
            let values = ScalarBuffer::new(buffer, 0, length);
            export(PrimitiveArray::<T>::new(values, None))
        });
        let names = [
            names.subject_a,
            names.element_a,
            names.subject_b,
            names.element_b,
            names.relation,
        ];
        Ok((counts, names.map(export_pieces)))
    }
}

/// Faulting memory in costs more than filling it, and huge pages need 512 times fewer faults.
fn fresh_memory(bytes: usize) -> std::io::Result<MmapMut> {
    const HUGE_PAGE: usize = 2 << 20;
    let whole_pages = if bytes > HUGE_PAGE { HUGE_PAGE } else { 1 };
    let memory = MmapMut::map_anon(bytes.max(1).next_multiple_of(whole_pages))?;
    #[cfg(target_os = "linux")]
    memory.advise(memmap2::Advice::HugePage).ok();
    Ok(memory)
}

fn export_pieces(pieces: Pieces) -> (PyArray, PyArray) {
    let pool = LargeListArray::new(
        Field::new_list_field(DataType::UInt32, true).into(),
        OffsetBuffer::new(pieces.offsets.into()),
        Arc::new(UInt32Array::from(pieces.codes)),
        None,
    );
    (export(pool), export(UInt32Array::from(pieces.picks)))
}
