use super::columns::values;
use super::interrupt::interruptible;
use arrow_array::types::{UInt8Type, UInt32Type};
use pyo3::prelude::*;
use pyo3_arrow::PyChunkedArray;

/// Returns the triples examined, the impossible ones, and whether they are a sample.
#[pyfunction]
pub fn triples(py: Python, answers: [PyChunkedArray; 3], most: u64) -> PyResult<(u64, u64, bool)> {
    let (a, b) = (
        values::<UInt32Type>(&answers[0])?,
        values::<UInt32Type>(&answers[1])?,
    );
    let said = values::<UInt8Type>(&answers[2])?;
    interruptible(py, said.len(), move || {
        let answers = (0..said.len()).map(|i| (a[i], b[i], said[i]));
        let found = crate::transitivity::triples(answers, most);
        (found.examined, found.impossible, found.is_sample)
    })
}
