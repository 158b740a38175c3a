use super::columns::{Column, export};
use super::interrupt::interruptible;
use crate::space::{Design, Pieces, Strata};
use crate::{base, space};
use arrow_array::types::{Int32Type, Int64Type, UInt32Type};
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, Int64Array, LargeListArray, PrimitiveArray, UInt8Array,
    UInt32Array,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;
use pyo3::prelude::*;
use pyo3_arrow::{PyArray, PyChunkedArray};
use rayon::prelude::*;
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
    space: Arc<space::Space>,
    has_wide_counts: bool,
}

/// The two count columns, and the pool and picks of each of the four names.
type Quads = ([PyArray; 2], [(PyArray, PyArray); 4]);

#[pymethods]
impl Space {
    #[new]
    fn new(py: Python, base: &Base, design: [bool; 3]) -> PyResult<Self> {
        let base = base.0.clone();
        let facts = base.subjects.iter().map(|subject| subject.has.len()).sum();
        interruptible(py, facts, move || Self {
            has_wide_counts: base.largest_count() > i32::MAX.into(),
            space: Arc::new(space::Space::new(base, Design::from(design))),
        })
    }

    fn stratum_sizes(&self, py: Python, by: Option<&str>) -> Vec<u128> {
        py.detach(|| self.space.stratum_sizes(strata(by)))
    }

    /// Each side's subject, element and count, or `None` if a stratum is too rare to draw from.
    fn sample(
        &self,
        py: Python,
        by: Option<&str>,
        wanted: Vec<usize>,
        seed: u64,
        mirrored: bool,
    ) -> PyResult<Option<[[PyArray; 3]; 2]>> {
        let (space, strata) = (self.space.clone(), strata(by));
        interruptible(py, usize::MAX, move || {
            let quads = space.sample(strata, &wanted, seed, mirrored).ok()?;
            Some([0, 1].map(|side| {
                let sides = || quads.iter().map(|quad| quad[side]);
                let subjects = UInt32Array::from_iter_values(sides().map(|side| side.0));
                let elements = UInt32Array::from_iter_values(sides().map(|side| side.1.element));
                let counts = Int64Array::from_iter_values(sides().map(|side| side.1.count));
                [export(subjects), export(elements), export(counts)]
            }))
        })
    }

    #[getter]
    fn size(&self) -> u128 {
        self.space.size()
    }

    fn quads(&self, py: Python, stretches: Vec<(u128, usize)>) -> Vec<Quads> {
        py.detach(|| match self.has_wide_counts {
            false => export_quads::<Int32Type>(self.space.quads(&stretches)),
            true => export_quads::<Int64Type>(self.space.quads(&stretches)),
        })
    }
}

fn strata(by: Option<&str>) -> Strata {
    match by {
        Some("relation") => Strata::Relation,
        Some("zeros") => Strata::Zeros,
        Some("subject") => Strata::Subject,
        _ => Strata::Whole,
    }
}

fn export_quads<T: ArrowPrimitiveType>(parts: Vec<space::Quads<T::Native>>) -> Vec<Quads> {
    let export_part = |quads: space::Quads<T::Native>| {
        let counts = [quads.count_a, quads.count_b];
        let counts = counts.map(|counts| export(PrimitiveArray::<T>::new(counts.into(), None)));
        let names = [
            quads.subject_a,
            quads.element_a,
            quads.subject_b,
            quads.element_b,
        ];
        (counts, names.map(export_pieces))
    };
    parts.into_par_iter().map(export_part).collect()
}

fn export_pieces(pieces: Pieces) -> (PyArray, PyArray) {
    // Most Enums are stored as bytes, and Polars is slow to narrow codes.
    let codes: ArrayRef = match pieces.codes.iter().fold(0, |all, code| all | code) {
        ..256 => Arc::new(UInt8Array::from_iter_values(
            pieces.codes.iter().map(|&code| code as u8),
        )),
        _ => Arc::new(UInt32Array::from(pieces.codes)),
    };
    let pool = LargeListArray::new(
        Field::new_list_field(codes.data_type().clone(), true).into(),
        OffsetBuffer::new(pieces.offsets.into()),
        codes,
        None,
    );
    (export(pool), export(UInt32Array::from(pieces.picks)))
}
