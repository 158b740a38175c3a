use super::columns::{Column, export, values};
use super::interrupt::interruptible;
use crate::gap::Scale;
use crate::space::{Design, Pairs, Pieces, Side, Strata};
use crate::{base, space};
use arrow_array::types::{Float64Type, Int32Type, Int64Type, UInt32Type};
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, Float64Array, Int64Array, LargeListArray, PrimitiveArray,
    UInt8Array, UInt32Array, UInt64Array,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;
use pyo3::prelude::*;
use pyo3_arrow::{PyArray, PyChunkedArray};
use rayon::prelude::*;
use std::sync::Arc;

#[pyclass(frozen)]
pub struct Base(Arc<base::Base>, Arc<[Pairs]>);

#[pymethods]
impl Base {
    /// `listed` holds the counts. `measured` holds the other facts, by element and then subject.
    #[new]
    fn new(
        py: Python,
        shape: (u32, u32),
        unlisted_is_zero: bool,
        listed: [PyChunkedArray; 3],
        measured: Option<[PyChunkedArray; 3]>,
        is_year: Vec<bool>,
    ) -> PyResult<Self> {
        let subject = Column::<PrimitiveArray<UInt32Type>>::of_numbers(&listed[0])?;
        let element = Column::<PrimitiveArray<UInt32Type>>::of_numbers(&listed[1])?;
        let count = Column::<Int64Array>::of_numbers(&listed[2])?;
        let measured = measured.as_ref().map_or(Ok(Vec::new()), sides)?;
        Ok(py.detach(|| {
            let pairs = subject.iter().flatten().zip(element.iter().flatten());
            let listed = pairs.zip(count.iter()).map(|((s, e), count)| (s, e, count));
            let base = base::Base::new(shape.0, shape.1, unlisted_is_zero, listed);
            let pairs = measured
                .chunk_by(|a, b| a.element == b.element)
                .map(|facts| {
                    let is_year = is_year[(facts[0].element - shape.1) as usize];
                    Pairs::new(
                        facts.to_vec(),
                        if is_year { Scale::Years } else { Scale::Ratio },
                    )
                });
            Self(base.into(), pairs.collect())
        }))
    }
}

fn sides([subjects, elements, numbers]: &[PyChunkedArray; 3]) -> PyResult<Vec<Side>> {
    let names = values::<UInt32Type>(subjects)?
        .into_iter()
        .zip(values::<UInt32Type>(elements)?);
    let facts = names.zip(values::<Float64Type>(numbers)?);
    Ok(facts
        .map(|((subject, element), value)| Side {
            subject,
            element,
            value,
        })
        .collect())
}

#[pyclass(frozen)]
pub struct Space {
    space: Arc<space::Space>,
    has_wide_counts: bool,
}

/// The two columns of values and the relations, and the pool and picks of each of the four names.
type Quads = ([PyArray; 3], [(PyArray, PyArray); 4]);

#[pymethods]
impl Space {
    #[new]
    fn new(py: Python, base: &Base, design: [bool; 3]) -> PyResult<Self> {
        let (base, pairs) = (base.0.clone(), base.1.clone());
        let facts = base.subjects.iter().map(|subject| subject.has.len()).sum();
        interruptible(py, facts, move || Self {
            has_wide_counts: base.largest_count() > i32::MAX.into(),
            space: Arc::new(space::Space::new(base, pairs, Design::from(design))),
        })
    }

    fn stratum_sizes(&self, py: Python, by: Option<&str>) -> Vec<u128> {
        py.detach(|| self.space.stratum_sizes(strata(by)))
    }

    /// Each side's subject, element and value, or `None` if a stratum is too rare to draw from.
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
                let subjects = UInt32Array::from_iter_values(sides().map(|side| side.subject));
                let elements = UInt32Array::from_iter_values(sides().map(|side| side.element));
                let values = Float64Array::from_iter_values(sides().map(|side| side.value));
                [export(subjects), export(elements), export(values)]
            }))
        })
    }

    #[getter]
    fn size(&self) -> u128 {
        self.space.size()
    }

    #[getter]
    fn size_of_counts(&self) -> u128 {
        self.space.size_of_counts()
    }

    fn quads_of_pairs(&self, py: Python, offset: u128, length: usize) -> Vec<Quads> {
        py.detach(|| export_quads::<Float64Type>(self.space.quads_of_pairs(offset, length)))
    }

    fn quads(&self, py: Python, stretches: Vec<(u128, usize)>) -> Vec<Quads> {
        py.detach(|| match self.has_wide_counts {
            false => export_quads::<Int32Type>(self.space.quads(&stretches)),
            true => export_quads::<Int64Type>(self.space.quads(&stretches)),
        })
    }
}

/// Each `stream` of a seed gives another order.
#[pyfunction]
pub fn shuffled(py: Python, size: u64, n: usize, seed: u64, stream: u64) -> PyArray {
    let numbers = py.detach(|| space::shuffled(size, n, space::scramble(seed, stream)));
    export(UInt64Array::from(numbers))
}

fn strata(by: Option<&str>) -> Strata {
    match by {
        Some("relation") => Strata::Relation,
        Some("zeros") => Strata::Zeros,
        Some("subject") => Strata::Subject,
        Some("gap") => Strata::Gap,
        _ => Strata::Whole,
    }
}

fn export_quads<T: ArrowPrimitiveType>(parts: Vec<space::Quads<T::Native>>) -> Vec<Quads> {
    let export_part = |quads: space::Quads<T::Native>| {
        let counts = [quads.count_a, quads.count_b];
        let [first, second] =
            counts.map(|counts| export(PrimitiveArray::<T>::new(counts.into(), None)));
        let names = [
            quads.subject_a,
            quads.element_a,
            quads.subject_b,
            quads.element_b,
        ];
        (
            [first, second, export(UInt8Array::from(quads.relation))],
            names.map(export_pieces),
        )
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
