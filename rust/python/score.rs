use super::columns::{Column, export, values};
use super::interrupt::interruptible;
use super::names::{Numbering, codes};
use crate::score::{self, Fault, Grouping, Quads, Row, Rules, Share, whole};
use crate::space::Design;
use arrow_array::types::{Float64Type, UInt8Type};
use arrow_array::{Array, Float64Array, Int64Array, UInt8Array};
use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;
use pyo3_arrow::{PyArray, PyChunkedArray};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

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

/// The answered facts, which quads are judged against.
#[pyclass(frozen)]
pub struct Facts {
    /// Of the subjects, the elements and the relations.
    numberings: [Numbering; 3],
    rows: Arc<[Row]>,
    facts: score::Facts,
}

#[pymethods]
impl Facts {
    #[new]
    fn new(py: Python, names: [PyChunkedArray; 3], facts: [PyChunkedArray; 4]) -> PyResult<Self> {
        py.detach(|| {
            let [subjects, elements, relations] = names.each_ref().map(Numbering::new);
            let numberings = [subjects?, elements?, relations?];
            let rows = read_rows(&facts, &numberings)?;
            let facts = score::Facts::new(numberings[0].len(), numberings[1].len(), &rows)?;
            Ok(Self {
                numberings,
                rows,
                facts,
            })
        })
    }

    fn outcomes(this: Py<Self>, py: Python, quads: [PyChunkedArray; 5]) -> PyResult<PyArray> {
        let outcomes = interruptible(py, rows(&quads), move || {
            let own = this.get();
            own.reading(&quads, None, |quads| score::outcomes(&own.facts, quads))
        });
        Ok(export(UInt8Array::from(outcomes??)))
    }

    /// The fields of a `whole::Tally`.
    fn whole(&self, py: Python, design: [bool; 3]) -> PyResult<([[[u128; 2]; 2]; 3], u128)> {
        let (rows, subjects, elements) =
            (self.rows.clone(), self.facts.subjects, self.facts.elements);
        let work = move || whole::tally(&rows, subjects, elements, Design::from(design));
        interruptible(py, self.rows.len(), work).map(|tally| (tally.quads, tally.solver))
    }
}

impl Facts {
    fn reading<T>(
        &self,
        quads: &[PyChunkedArray; 5],
        outcomes: Option<&[u8]>,
        work: impl FnOnce(&Quads) -> Result<T, Fault>,
    ) -> PyResult<T> {
        let columns = quads.iter().zip([0, 1, 0, 1, 2]);
        let columns = columns.map(|(column, kind)| codes(column, &self.numberings[kind]));
        let columns = columns.collect::<PyResult<Vec<_>>>()?;
        Ok(work(&Quads {
            len: rows(quads),
            names: std::array::from_fn(|i| &*columns[i]),
            answer: &*columns[4],
            outcomes,
        })?)
    }
}

fn rows(quads: &[PyChunkedArray; 5]) -> usize {
    quads[0].chunks().iter().map(Array::len).sum()
}

fn read_rows(
    [subject, element, count, answer]: &[PyChunkedArray; 4],
    [subjects, elements, _]: &[Numbering; 3],
) -> PyResult<Arc<[Row]>> {
    let (count, answer) = (
        Column::<Int64Array>::of_numbers(count)?,
        Column::<Int64Array>::of_numbers(answer)?,
    );
    let decoded = |column, numbering| -> PyResult<_> {
        let mut all = vec![0; count.len()];
        codes(column, numbering)?.decode(0..count.len(), &mut all);
        Ok(all)
    };
    let names = decoded(subject, subjects)?
        .into_iter()
        .zip(decoded(element, elements)?);
    let rows = names.zip(count.iter().zip(answer.iter()));
    Ok(rows
        .map(|((subject, element), (count, answer))| Row {
            subject,
            element,
            count: count.unwrap_or(0),
            answer,
        })
        .collect())
}

enum Sums {
    Counted(score::Scorer<u32>),
    Weighted(score::Scorer<f64>),
}

fn locked(sums: &Mutex<Sums>) -> MutexGuard<'_, Sums> {
    sums.lock().unwrap_or_else(PoisonError::into_inner)
}

#[pyclass(frozen)]
pub struct Scorer {
    facts: Py<Facts>,
    sums: Arc<Mutex<Sums>>,
}

#[pymethods]
impl Scorer {
    #[new]
    fn new(facts: Py<Facts>, by: Option<&str>, is_weighted: bool, rules: Rules) -> PyResult<Self> {
        let grouping = match by.unwrap_or("overall") {
            "overall" => Grouping::Overall,
            "subject" => Grouping::Subject,
            "element" => Grouping::Element,
            "relation" => Grouping::Relation,
            "zeros" => Grouping::Zeros,
            _ => return Err(PyValueError::new_err(format!("no grouping {by:?}"))),
        };
        let sums = match is_weighted {
            false => Sums::Counted(score::Scorer::new(&facts.get().facts, grouping, rules)),
            true => Sums::Weighted(score::Scorer::new(&facts.get().facts, grouping, rules)),
        };
        let sums = Arc::new(Mutex::new(sums));
        Ok(Self { facts, sums })
    }

    /// Returns whether all quads so far came in the space's order.
    fn add(
        &self,
        py: Python,
        quads: [PyChunkedArray; 5],
        weights: Option<PyChunkedArray>,
        outcomes: Option<PyChunkedArray>,
    ) -> PyResult<bool> {
        let (facts, sums) = (self.facts.clone_ref(py), self.sums.clone());
        interruptible(py, rows(&quads), move || {
            let weights = weights.as_ref().map(values::<Float64Type>).transpose()?;
            let outcomes = outcomes.as_ref().map(values::<UInt8Type>).transpose()?;
            let (own, weights) = (facts.get(), weights.unwrap_or_default());
            own.reading(&quads, outcomes.as_deref(), |quads| {
                match &mut *locked(&sums) {
                    Sums::Counted(sums) => {
                        sums.add(&own.facts, quads, |_| 1).map(|()| sums.ascends)
                    }
                    Sums::Weighted(sums) => sums
                        .add(&own.facts, quads, |row| weights[row])
                        .map(|()| sums.ascends),
                }
            })
        })?
    }

    /// A row for each group and metric, and a column for each field of a `Share`.
    fn finish(&self, py: Python) -> Vec<(&'static str, PyArray)> {
        let shares = py.detach(|| match &mut *locked(&self.sums) {
            Sums::Counted(sums) => sums.finish(),
            Sums::Weighted(sums) => sums.finish(),
        });
        let shares = shares.as_flattened();
        let column = |field: fn(&Share) -> f64| {
            let known = |share| {
                Some(share)
                    .filter(|share: &&Share| share.quads > 0)
                    .map(field)
            };
            export(shares.iter().map(known).collect::<Float64Array>())
        };
        vec![
            ("value", column(|share| share.value)),
            (
                "n",
                export(Int64Array::from_iter_values(
                    shares.iter().map(|share| share.quads as i64),
                )),
            ),
            ("weight", column(|share| share.weight)),
            ("variance", column(|share| share.variance)),
            ("sampling_variance", column(|share| share.sampling_variance)),
            ("facts", column(|share| share.facts)),
        ]
    }
}
