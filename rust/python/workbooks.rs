//! Excel and OpenDocument workbooks. calamine's Python wrappers either turn a formula's error
//! into a blank cell, which may count as 0, or need pyarrow to report it.

use calamine::{Data, Reader, open_workbook_auto};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::path::PathBuf;

/// A sheet's name, the number of its first row from 0, and its rows of cells as text.
type Sheet = (String, u32, Vec<Vec<String>>);

#[pyfunction]
pub fn sheets(path: PathBuf) -> PyResult<Vec<Sheet>> {
    let fault = |error: calamine::Error| PyValueError::new_err(error.to_string());
    let mut book = open_workbook_auto(path).map_err(fault)?;
    let names = book.sheet_names();
    let read = |name: String| {
        let cells = book.worksheet_range(&name).map_err(fault)?;
        let rows = cells.rows().map(|row| row.iter().map(text).collect());
        Ok((
            name,
            cells.start().map_or(0, |start| start.0),
            rows.collect(),
        ))
    };
    names.into_iter().map(read).collect()
}

fn text(cell: &Data) -> String {
    match cell {
        Data::DateTime(date) => {
            let (year, month, day, hour, minute, second, _) = date.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
        }
        _ => cell.to_string(),
    }
}
