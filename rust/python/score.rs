use super::columns::{Column, export};
use crate::score::{Codes, Facts, Fault, Grouping, METRICS, MISSING, Quads};
use arrow_array::cast::AsArray;
use arrow_array::types::{ArrowDictionaryKeyType, UInt8Type, UInt16Type, UInt32Type};
use arrow_array::{Array, DictionaryArray, Int64Array, StringViewArray};
use arrow_schema::DataType;
use foldhash::HashMap;
use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;
use pyo3_arrow::{PyArray, PyChunkedArray};
use std::ops::Range;

pyo3::create_exception!(_core, ScoreFault, PyException, "Holds a kind and a row.");

impl From<Fault> for PyErr {
    fn from(fault: Fault) -> Self {
        ScoreFault::new_err(match fault {
            Fault::DuplicateFact(row) => ("duplicate fact", row),
            Fault::DuplicateQuad(row) => ("duplicate quad", row),
            Fault::MissingFirstFact(row) => ("missing a", row),
            Fault::MissingSecondFact(row) => ("missing b", row),
        })
    }
}

type Numbering<'a> = HashMap<&'a str, u32>;

/// Returns `n` and each metric's hits, with a row for each group.
#[pyfunction]
pub fn score(
    py: Python,
    names: [PyChunkedArray; 3],
    facts: [PyChunkedArray; 4],
    quads: [PyChunkedArray; 5],
    grouping: &str,
) -> PyResult<Vec<(&'static str, PyArray)>> {
    let grouping = match grouping {
        "overall" => Grouping::Overall,
        "subject" => Grouping::Subject,
        "element" => Grouping::Element,
        "relation" => Grouping::Relation,
        "zeros" => Grouping::Zeros,
        "implied" => Grouping::Implied,
        _ => return Err(PyValueError::new_err(format!("no grouping {grouping}"))),
    };
    py.detach(|| {
        let names = names.iter().map(Column::of_strings);
        let names = names.collect::<PyResult<Vec<_>>>()?;
        let [subjects, elements, relations] = [0, 1, 2].map(|i| -> Numbering {
            let all = names[i].strings(0..names[i].len());
            all.flatten().zip(0..).collect()
        });
        let facts = read_facts(&facts, &subjects, &elements)?;
        let numberings = [&subjects, &elements, &subjects, &elements, &relations];
        let columns = quads.iter().zip(numberings).map(|(c, n)| codes(c, n));
        let columns = columns.collect::<PyResult<Vec<_>>>()?;
        let quads = Quads {
            len: quads[0].chunks().iter().map(Array::len).sum(),
            names: std::array::from_fn(|i| &*columns[i]),
            answer: &*columns[4],
        };
        let tallies = crate::score::score(&facts, &quads, grouping)?;
        let column = |i: usize| Int64Array::from_iter_values(tallies.iter().map(|t| t[i] as i64));
        let names = std::iter::once("n").chain(METRICS.map(|(name, _)| name));
        Ok(names.zip((0..).map(|i| export(column(i)))).collect())
    })
}

fn read_facts(
    [subject, element, count, answer]: &[PyChunkedArray; 4],
    subjects: &Numbering,
    elements: &Numbering,
) -> PyResult<Facts> {
    let numbers = |column| -> PyResult<Vec<_>> {
        Ok(Column::<Int64Array>::of_numbers(column)?.iter().collect())
    };
    let (count, answer) = (numbers(count)?, numbers(answer)?);
    let decoded = |column, numbering| -> PyResult<_> {
        let mut all = vec![0; count.len()];
        codes(column, numbering)?.decode(0..count.len(), &mut all);
        Ok(all)
    };
    let (subject, element) = (decoded(subject, subjects)?, decoded(element, elements)?);
    let row = |i: usize| (subject[i], element[i], count[i].unwrap_or(0), answer[i]);
    let rows: Vec<_> = (0..count.len()).map(row).collect();
    Ok(Facts::new(subjects.len(), elements.len(), &rows)?)
}

/// Reads a column of strings, or an Enum, which arrives as a dictionary.
fn codes<'a>(column: &PyChunkedArray, numbering: &'a Numbering) -> PyResult<Box<dyn Codes + 'a>> {
    let DataType::Dictionary(key, _) = column.data_type() else {
        let values = Column::of_strings(column)?;
        return Ok(Box::new(Strings { values, numbering }));
    };
    Ok(match **key {
        DataType::UInt8 => Box::new(Enum::<UInt8Type>::new(column, numbering)?),
        DataType::UInt16 => Box::new(Enum::<UInt16Type>::new(column, numbering)?),
        _ => Box::new(Enum::<UInt32Type>::new(column, numbering)?),
    })
}

fn number(numbering: &Numbering, name: Option<&str>) -> u32 {
    let number = name.and_then(|name| numbering.get(name));
    number.copied().unwrap_or(MISSING)
}

struct Enum<T: ArrowDictionaryKeyType> {
    values: Column<DictionaryArray<T>>,
    /// `None` where the codes are the numbers already, and widening them is all there is to do.
    numbers: Option<Vec<u32>>,
}

impl<T: ArrowDictionaryKeyType> Enum<T> {
    fn new(column: &PyChunkedArray, numbering: &Numbering) -> PyResult<Self> {
        let values = Column::new(column, |chunk| chunk.as_dictionary_opt::<T>())?;
        // Every chunk of an Enum has the same categories.
        let first = values.stretches(0..1).next();
        let categories = first.and_then(|(chunk, _)| chunk.values().as_string_view_opt());
        let names = categories.into_iter().flatten();
        let numbers: Vec<_> = names.map(|name| number(numbering, name)).collect();
        let differs = numbers.iter().zip(0..).any(|(&ours, code)| ours != code);
        let numbers = differs.then_some(numbers);
        Ok(Self { values, numbers })
    }
}

impl<T: ArrowDictionaryKeyType<Native: Into<u32>>> Codes for Enum<T> {
    fn decode(&self, rows: Range<usize>, mut into: &mut [u32]) {
        for (chunk, rows) in self.values.stretches(rows) {
            let codes;
            (codes, into) = into.split_at_mut(rows.len());
            for (code, &value) in codes.iter_mut().zip(&chunk.keys().values()[rows.clone()]) {
                *code = value.into();
            }
            if let Some(numbers) = &self.numbers {
                for code in codes.iter_mut() {
                    *code = numbers.get(*code as usize).copied().unwrap_or(MISSING);
                }
            }
            if let Some(nulls) = chunk.nulls() {
                let is_null = !&nulls.inner().slice(rows.start, rows.len());
                is_null.set_indices().for_each(|i| codes[i] = MISSING);
            }
        }
    }
}

struct Strings<'a> {
    values: Column<StringViewArray>,
    numbering: &'a Numbering<'a>,
}

impl Codes for Strings<'_> {
    fn decode(&self, rows: Range<usize>, into: &mut [u32]) {
        let mut into = into.iter_mut();
        for (chunk, rows) in self.values.stretches(rows) {
            // Equal views are equal strings, and three of a quad's four names seldom change.
            let mut last = None;
            for (row, code) in rows.zip(&mut into) {
                let view = chunk.is_valid(row).then(|| chunk.views()[row]);
                *code = match last {
                    Some((seen, code)) if seen == view => code,
                    _ => number(self.numbering, view.map(|_| chunk.value(row))),
                };
                last = Some((view, *code));
            }
        }
    }
}
