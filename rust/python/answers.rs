use super::columns::{Column, export};
use super::interrupt::{FEWEST_ITEMS, interruptible};
use crate::answers::{Kind, Reader, Reading};
use arrow_array::{Int64Array, UInt8Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3_arrow::{PyArray, PyChunkedArray};
use rayon::prelude::*;

/// Codes of the Python side's `status` Enum.
const OK: u8 = 0;
const CONFLICT: u8 = 1;
const UNPARSED: u8 = 2;
const ERROR: u8 = 5;

const LARGEST_TASK: usize = 2048;

/// Returns the answers and their statuses.
#[pyfunction]
pub fn canonicalise(
    py: Python,
    kind: &str,
    replies: PyChunkedArray,
    sentences: Option<PyChunkedArray>,
) -> PyResult<(PyArray, PyArray)> {
    let kind = match kind {
        "count" => Kind::Count,
        "relation" => Kind::Relation,
        "yes_no" => Kind::YesNo,
        _ => return Err(PyValueError::new_err(format!("unknown kind {kind}"))),
    };
    let replies = Column::of_strings(&replies)?;
    let sentences = sentences.as_ref().map(Column::of_strings).transpose()?;
    // A few replies take long too, if they are long.
    let items = if replies.len() < FEWEST_ITEMS {
        replies.len() + replies.bytes() / 100
    } else {
        replies.len()
    };
    interruptible(py, items, move || {
        let (mut answers, mut statuses) = (vec![0; replies.len()], vec![OK; replies.len()]);
        // Few replies still go to all cores, if they are long.
        let size = (LARGEST_TASK * replies.len() / items.max(1)).clamp(1, LARGEST_TASK);
        let tasks = answers
            .par_chunks_mut(size)
            .zip(statuses.par_chunks_mut(size));
        tasks.enumerate().for_each(|(task, (answers, statuses))| {
            let rows = task * size..task * size + answers.len();
            let mut sentences = sentences.as_ref().map(|all| all.strings(rows.clone()));
            let mut reader = Reader::new(kind);
            for (i, reply) in replies.strings(rows).enumerate() {
                let sentence = sentences.as_mut().and_then(|s| s.next()?).unwrap_or("");
                match reply.map(|reply| reader.read(reply, sentence)) {
                    Some(Reading::Value(value)) => answers[i] = value,
                    Some(Reading::Conflict) => statuses[i] = CONFLICT,
                    Some(Reading::Nothing) => statuses[i] = UNPARSED,
                    None => statuses[i] = ERROR,
                }
            }
        });
        let is_read = BooleanBuffer::collect_bool(statuses.len(), |row| statuses[row] == OK);
        let answers = Int64Array::new(answers.into(), Some(NullBuffer::new(is_read)));
        (export(answers), export(UInt8Array::from(statuses)))
    })
}
