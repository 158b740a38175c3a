use super::columns::{Column, export, values};
use super::interrupt::interruptible;
use super::names::{Numbering, codes};
use crate::gap::Scale;
use crate::score::{self, Fault, Grouping, Quads, Row, Rules, Share, whole};
use crate::space::Design;
use arrow_array::types::{Float64Type, UInt8Type, UInt32Type};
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
    facts: score::Facts,
}

#[pymethods]
impl Facts {
    #[new]
    fn new(py: Python, names: [PyChunkedArray; 3], facts: [PyChunkedArray; 5]) -> PyResult<Self> {
        py.detach(|| {
            let [subjects, elements, relations] = names.each_ref().map(Numbering::new);
            let numberings = [subjects?, elements?, relations?];
            let rows = read_rows(&facts, &numberings)?;
            let facts = score::Facts::new(numberings[0].len(), numberings[1].len(), rows)?;
            Ok(Self { numberings, facts })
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
        let (rows, subjects, elements) = (
            self.facts.rows.clone(),
            self.facts.subjects,
            self.facts.elements,
        );
        let work = move || whole::tally(&rows, subjects, elements, Design::from(design));
        interruptible(py, self.facts.rows.len(), work).map(|tally| (tally.quads, tally.solver))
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

/// The bits of `marks` are, from the lowest: is right, offers same, is a count, is a year.
fn read_rows(
    [subject, element, count, answer, marks]: &[PyChunkedArray; 5],
    [subjects, elements, _]: &[Numbering; 3],
) -> PyResult<Arc<[Row]>> {
    let (count, answer) = (
        Column::<Float64Array>::of_numbers(count)?,
        Column::<Float64Array>::of_numbers(answer)?,
    );
    let decoded = |column, numbering| -> PyResult<_> {
        let mut all = vec![0; count.len()];
        codes(column, numbering)?.decode(0..count.len(), &mut all);
        Ok(all)
    };
    let names = decoded(subject, subjects)?
        .into_iter()
        .zip(decoded(element, elements)?);
    let rows = names
        .zip(count.iter().zip(answer.iter()))
        .zip(values::<UInt8Type>(marks)?);
    Ok(rows
        .map(|(((subject, element), (count, answer)), marks)| Row {
            subject,
            element,
            value: count.unwrap_or(0.0),
            answer,
            is_right: marks & 1 != 0,
            offers_same: marks & 2 != 0,
            is_count: marks & 4 != 0,
            scale: if marks & 8 == 0 {
                Scale::Ratio
            } else {
                Scale::Years
            },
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
    fn new(
        facts: Py<Facts>,
        by: Option<&str>,
        is_weighted: bool,
        rules: Rules,
        groups: Option<PyChunkedArray>,
    ) -> PyResult<Self> {
        let grouping = match by.unwrap_or("overall") {
            "overall" => Grouping::Overall,
            "subject" => Grouping::Subject,
            "element" => Grouping::Element,
            "relation" => Grouping::Relation,
            "zeros" => Grouping::Zeros,
            "gap" => Grouping::Gap,
            _ => {
                let groups = groups.ok_or_else(|| PyValueError::new_err("no groups are given"))?;
                Grouping::Given(values::<UInt32Type>(&groups)?)
            }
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
        let facts = &self.facts.get().facts;
        let shares = py.detach(|| match &mut *locked(&self.sums) {
            Sums::Counted(sums) => sums.finish(facts),
            Sums::Weighted(sums) => sums.finish(facts),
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
            ("by_quad", column(|share| share.by_quad)),
            ("by_pair", column(|share| share.by_pair)),
            ("by_fact", column(|share| share.by_fact)),
            ("by_subject", column(|share| share.by_subject)),
            ("by_element", column(|share| share.by_element)),
            ("facts", column(|share| share.facts)),
            ("subjects", column(|share| share.subjects)),
            ("elements", column(|share| share.elements)),
            ("subjects_a_quad", column(|share| share.subjects_a_quad)),
            ("elements_a_quad", column(|share| share.elements_a_quad)),
        ]
    }
}
