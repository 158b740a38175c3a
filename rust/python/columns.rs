//! Reading and making Arrow arrays.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, PrimitiveArray, StringViewArray};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3_arrow::{PyArray, PyChunkedArray};
use std::ops::Range;
use std::sync::Arc;

/// A column as Polars holds it: in chunks, which are not copied together.
pub struct Column<A> {
    chunks: Vec<A>,
    ends: Vec<usize>,
}

impl<A: Array + Clone> Column<A> {
    pub fn new(column: &PyChunkedArray, cast: fn(&ArrayRef) -> Option<&A>) -> PyResult<Self> {
        let chunks = column.chunks().iter().map(|chunk| cast(chunk).cloned());
        let chunks: Vec<A> = chunks.collect::<Option<_>>().ok_or_else(|| {
            PyTypeError::new_err(format!("unexpected column of {}", column.data_type()))
        })?;
        let ends = chunks.iter().scan(0, |end, chunk| {
            *end += chunk.len();
            Some(*end)
        });
        let ends = ends.collect();
        Ok(Self { chunks, ends })
    }

    pub fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// The chunks that hold these rows, each with its own share of them.
    pub fn stretches(&self, rows: Range<usize>) -> impl Iterator<Item = (&A, Range<usize>)> {
        let first = self.ends.partition_point(|&end| end <= rows.start);
        let chunks = self.chunks[first..].iter().zip(&self.ends[first..]);
        chunks.map_while(move |(chunk, &end)| {
            let start = end - chunk.len();
            let share = || rows.start.saturating_sub(start)..rows.end.min(end) - start;
            (start < rows.end).then(|| (chunk, share()))
        })
    }
}

impl<T: ArrowPrimitiveType> Column<PrimitiveArray<T>> {
    pub fn of_numbers(column: &PyChunkedArray) -> PyResult<Self> {
        Self::new(column, |chunk| chunk.as_primitive_opt())
    }

    pub fn iter(&self) -> impl Iterator<Item = Option<T::Native>> {
        self.chunks.iter().flatten()
    }
}

impl Column<StringViewArray> {
    pub fn of_strings(column: &PyChunkedArray) -> PyResult<Self> {
        Self::new(column, |chunk| chunk.as_string_view_opt())
    }

    /// Of the strings that are too long to lie in their views.
    pub fn bytes(&self) -> usize {
        self.chunks
            .iter()
            .map(StringViewArray::total_buffer_bytes_used)
            .sum()
    }

    pub fn strings(&self, rows: Range<usize>) -> impl Iterator<Item = Option<&str>> {
        self.stretches(rows).flat_map(|(chunk, rows)| {
            rows.map(move |row| chunk.is_valid(row).then(|| chunk.value(row)))
        })
    }
}

pub fn export(array: impl Array + 'static) -> PyArray {
    PyArray::from_array_ref(Arc::new(array))
}

/// A column of numbers without nulls, in one piece.
pub fn values<T: ArrowPrimitiveType>(column: &PyChunkedArray) -> PyResult<Vec<T::Native>> {
    let column = Column::<PrimitiveArray<T>>::of_numbers(column)?;
    Ok(column
        .chunks
        .iter()
        .flat_map(|chunk| chunk.values())
        .copied()
        .collect())
}
