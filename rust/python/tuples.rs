use super::columns::{export, values};
use super::interrupt::interruptible;
use crate::space::{self, Tuple};
use arrow_array::UInt32Array;
use arrow_array::types::{Float64Type, UInt32Type};
use pyo3::prelude::*;
use pyo3_arrow::{PyArray, PyChunkedArray};
use std::sync::Arc;

/// Its methods give, for each side, the positions of the facts.
#[pyclass(frozen)]
pub struct Tuples {
    tuples: Arc<space::Tuples>,
    sides: usize,
}

#[pymethods]
impl Tuples {
    /// `facts` holds the elements, which are sorted, and the values.
    #[new]
    fn new(py: Python, sides: usize, facts: [PyChunkedArray; 2]) -> PyResult<Self> {
        let elements = values::<UInt32Type>(&facts[0])?;
        let numbers = values::<Float64Type>(&facts[1])?;
        let tuples = py.detach(|| match sides {
            2 => space::Tuples::pairs(&elements),
            _ => space::Tuples::triples(&elements, &numbers),
        });
        let tuples = Arc::new(tuples);
        Ok(Self { tuples, sides })
    }

    #[getter]
    fn size(&self) -> u128 {
        self.tuples.size()
    }

    fn used_facts(&self, py: Python) -> PyArray {
        export(UInt32Array::from(py.detach(|| self.tuples.used_facts())))
    }

    fn slice(&self, py: Python, offset: u128, length: usize) -> PyResult<Vec<PyArray>> {
        self.columns(py, length, move |own| own.slice(offset, length))
    }

    fn sample(&self, py: Python, wanted: usize, seed: u64) -> PyResult<Vec<PyArray>> {
        self.columns(py, wanted, move |own| own.sample(wanted, seed))
    }
}

impl Tuples {
    fn columns(
        &self,
        py: Python,
        rows: usize,
        find: impl FnOnce(&space::Tuples) -> Vec<Tuple> + Send + 'static,
    ) -> PyResult<Vec<PyArray>> {
        let (tuples, sides) = (self.tuples.clone(), self.sides);
        interruptible(py, rows, move || {
            let found = find(&tuples);
            let column = |side: usize| found.iter().map(move |tuple| tuple[side]);
            (0..sides)
                .map(|side| export(UInt32Array::from_iter_values(column(side))))
                .collect()
        })
    }
}
