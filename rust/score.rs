//! The metrics: each quad is joined to its two facts and judged, in one pass.

use crate::relation::Relation;
use foldhash::HashMap;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

/// The code of a null, or of a name that no fact has.
pub const MISSING: u32 = u32::MAX;

/// Rows decoded at a time: five columns of this length stay in the first-level cache.
const BLOCK: usize = 1024;

/// The columns of a [`Tally`], after the first, which counts quads.
pub const METRICS: [(&str, usize); 7] = [
    ("fact_1", FACT_1),
    ("fact_2", FACT_2),
    ("both_facts", FACT_1 | FACT_2),
    ("relation", RELATION),
    ("all_facts", FACT_1 | FACT_2 | RELATION),
    ("entailment", ENTAILMENT),
    ("solver", SOLVER),
];
const FACT_1: usize = 1;
const FACT_2: usize = 2;
const RELATION: usize = 4;
const ENTAILMENT: usize = 8;
const SOLVER: usize = 16;

/// How many quads had each combination of the five verdicts above.
type Verdicts = [u64; 32];

/// A group's number of quads, and how many of them count for each metric.
pub type Tally = [u64; 1 + METRICS.len()];

/// Each holds the row at fault.
#[derive(Debug, PartialEq)]
pub enum Fault {
    DuplicateFact(usize),
    DuplicateQuad(usize),
    MissingFirstFact(usize),
    MissingSecondFact(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Grouping {
    Overall,
    /// A quad counts for both of its subjects.
    Subject,
    /// A quad counts for both of its elements, and once if they are one.
    Element,
    Relation,
    /// By how many of the two true counts are zero.
    Zeros,
    /// By the relation between the model's own counts; a fourth group lacks one of them.
    Implied,
}

/// A column that can be read as small integers.
pub trait Codes: Sync {
    fn decode(&self, rows: Range<usize>, into: &mut [u32]);
}

pub struct Quads<'a> {
    pub len: usize,
    /// Subject a, element a, subject b, element b and the answer.
    pub columns: [&'a dyn Codes; 5],
}

#[derive(Clone, Copy)]
struct Answered {
    count: i64,
    /// Meaningless unless `is_read`.
    answer: i64,
    is_read: bool,
    is_right: bool,
}

pub struct Facts {
    subjects: usize,
    elements: usize,
    /// A fact's slot is its place in `answered`: `subject * elements + element` if this is `None`.
    sparse_slots: Option<HashMap<(u32, u32), usize>>,
    answered: Vec<Option<Answered>>,
}

impl Facts {
    /// `rows` holds `(subject, element, count, answer)`.
    pub fn new(
        subjects: usize,
        elements: usize,
        rows: impl ExactSizeIterator<Item = (u32, u32, i64, Option<i64>)>,
    ) -> Result<Self, Fault> {
        let is_sparse = subjects * elements > 8 * rows.len() + 4096;
        let slots = if is_sparse {
            rows.len()
        } else {
            subjects * elements
        };
        let mut facts = Self {
            subjects,
            elements,
            sparse_slots: is_sparse.then(HashMap::default),
            answered: vec![None; slots],
        };
        for (row, (subject, element, count, answer)) in rows.enumerate() {
            let slot = match &mut facts.sparse_slots {
                Some(slots) => *slots.entry((subject, element)).or_insert(row),
                None => subject as usize * elements + element as usize,
            };
            let answered = Answered {
                count,
                answer: answer.unwrap_or(0),
                is_read: answer.is_some(),
                is_right: answer == Some(count),
            };
            if facts.answered[slot].replace(answered).is_some() {
                return Err(Fault::DuplicateFact(row));
            }
        }
        Ok(facts)
    }

    #[inline(always)]
    fn find(&self, subject: u32, element: u32) -> Option<(usize, &Answered)> {
        let slot = match &self.sparse_slots {
            Some(slots) => *slots.get(&(subject, element))?,
            None if element == MISSING => return None,
            None => subject as usize * self.elements + element as usize,
        };
        Some((slot, self.answered.get(slot)?.as_ref()?))
    }

    fn groups(&self, grouping: Grouping) -> usize {
        match grouping {
            Grouping::Overall => 1,
            Grouping::Subject => self.subjects,
            Grouping::Element => self.elements,
            Grouping::Relation | Grouping::Zeros => 3,
            Grouping::Implied => 4,
        }
    }
}

/// One tally for each group.
pub fn score(facts: &Facts, quads: &Quads, grouping: Grouping) -> Result<Vec<Tally>, Fault> {
    let parts: Vec<_> = shares(quads.len)
        .map(|rows| judge(facts, quads, grouping, rows))
        .collect();
    let parts = parts.into_iter().collect::<Result<Vec<_>, _>>()?;
    if !parts.iter().all(|part| part.ascends) {
        refuse_duplicates(facts, quads)?;
    }
    let mut tallies = vec![Tally::default(); facts.groups(grouping)];
    for part in parts {
        for (tally, verdicts) in tallies.iter_mut().zip(part.groups) {
            for (verdict, quads) in verdicts.into_iter().enumerate() {
                tally[0] += quads;
                for (hits, (_, needs)) in tally[1..].iter_mut().zip(METRICS) {
                    *hits += quads * u64::from(verdict & needs == needs);
                }
            }
        }
    }
    Ok(tallies)
}

/// The rows, in one stretch for each thread.
fn shares(len: usize) -> impl ParallelIterator<Item = Range<usize>> {
    let share = len.div_ceil(rayon::current_num_threads()).max(16 * BLOCK);
    (0..len.div_ceil(share))
        .into_par_iter()
        .map(move |task| task * share..len.min((task + 1) * share))
}

#[inline(always)]
fn for_each_quad(
    quads: &Quads,
    rows: Range<usize>,
    mut visit: impl FnMut(usize, [u32; 5]) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut block = [[0; BLOCK]; 5];
    for start in rows.clone().step_by(BLOCK) {
        let len = BLOCK.min(rows.end - start);
        for (column, codes) in quads.columns.iter().zip(&mut block) {
            column.decode(start..start + len, &mut codes[..len]);
        }
        for i in 0..len {
            visit(start + i, std::array::from_fn(|column| block[column][i]))?;
        }
    }
    Ok(())
}

/// Orders quads as the space does.
#[inline(always)]
fn key([subject_a, element_a, subject_b, element_b, _]: [u32; 5]) -> u128 {
    let parts = [subject_a, subject_b, element_a, element_b];
    parts.iter().fold(0, |key, &part| key << 32 | part as u128)
}

struct Part {
    groups: Vec<Verdicts>,
    /// Quads that ascend cannot repeat, which spares the search for duplicates.
    ascends: bool,
}

fn judge(
    facts: &Facts,
    quads: &Quads,
    grouping: Grouping,
    rows: Range<usize>,
) -> Result<Part, Fault> {
    let mut groups = vec![Verdicts::default(); facts.groups(grouping)];
    let (mut ascends, mut lowest_next) = (true, 0);
    for_each_quad(quads, rows.start.saturating_sub(1)..rows.start, |_, quad| {
        lowest_next = key(quad).saturating_add(1);
        Ok(())
    })?;
    for_each_quad(quads, rows, |row, quad| {
        let [subject_a, element_a, subject_b, element_b, said] = quad;
        let Some((_, a)) = facts.find(subject_a, element_a) else {
            return Err(Fault::MissingFirstFact(row));
        };
        let Some((_, b)) = facts.find(subject_b, element_b) else {
            return Err(Fault::MissingSecondFact(row));
        };
        ascends &= key(quad) >= lowest_next;
        lowest_next = key(quad) + 1;

        let truth = Relation::between(a.count, b.count) as u32;
        // 3 stands for no relation, and equals neither the truth nor any answer.
        let unread = 3 * u32::from(!(a.is_read & b.is_read));
        let implied = Relation::between(a.answer, b.answer) as u32 | unread;
        let verdict = (usize::from(a.is_right) * FACT_1)
            | (usize::from(b.is_right) * FACT_2)
            | (usize::from(said == truth) * RELATION)
            | (usize::from(said == implied) * ENTAILMENT)
            | (usize::from(implied == truth) * SOLVER);
        let (first, second) = match grouping {
            Grouping::Overall => (0, 0),
            Grouping::Subject => (subject_a, subject_b),
            Grouping::Element => (element_a, element_b),
            Grouping::Relation => (truth, truth),
            Grouping::Implied => (implied, implied),
            Grouping::Zeros => {
                let zeros = u32::from(a.count == 0) + u32::from(b.count == 0);
                (zeros, zeros)
            }
        };
        groups[first as usize][verdict] += 1;
        if second != first {
            groups[second as usize][verdict] += 1;
        }
        Ok(())
    })?;
    Ok(Part { groups, ascends })
}

/// Every quad's facts are known to exist by now.
fn refuse_duplicates(facts: &Facts, quads: &Quads) -> Result<(), Fault> {
    let slots = facts.answered.len();
    let bits = slots.saturating_mul(slots);
    if bits / 128 > quads.len {
        return refuse_duplicates_by_sorting(quads);
    }
    let seen: Vec<_> = (0..bits.div_ceil(64)).map(|_| AtomicU64::new(0)).collect();
    let slot = |subject, element| facts.find(subject, element).map_or(0, |(slot, _)| slot);
    shares(quads.len).try_for_each(|rows| {
        for_each_quad(quads, rows, |row, quad| {
            let bit = slot(quad[0], quad[1]) * slots + slot(quad[2], quad[3]);
            let mask = 1 << (bit % 64);
            match seen[bit / 64].fetch_or(mask, Ordering::Relaxed) & mask {
                0 => Ok(()),
                _ => Err(Fault::DuplicateQuad(row)),
            }
        })
    })
}

fn refuse_duplicates_by_sorting(quads: &Quads) -> Result<(), Fault> {
    let mut keys = Vec::with_capacity(quads.len);
    for_each_quad(quads, 0..quads.len, |_, quad| {
        keys.push(key(quad));
        Ok(())
    })?;
    keys.par_sort_unstable();
    let Some(twice) = keys.windows(2).find(|pair| pair[0] == pair[1]) else {
        return Ok(());
    };
    for_each_quad(quads, 0..quads.len, |row, quad| match key(quad) {
        key if key == twice[0] => Err(Fault::DuplicateQuad(row)),
        _ => Ok(()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Codes for Vec<u32> {
        fn decode(&self, rows: Range<usize>, into: &mut [u32]) {
            into.copy_from_slice(&self[rows]);
        }
    }

    /// The model knows the first count (2) but says 1 for the second (3).
    fn tally(rows: &[[u32; 5]]) -> Result<Tally, Fault> {
        let facts = Facts::new(2, 2, [(0, 0, 2, Some(2)), (1, 1, 3, Some(1))].into_iter())?;
        let columns: [Vec<u32>; 5] = std::array::from_fn(|i| rows.iter().map(|r| r[i]).collect());
        let quads = Quads {
            len: rows.len(),
            columns: std::array::from_fn(|i| &columns[i] as &dyn Codes),
        };
        Ok(score(&facts, &quads, Grouping::Overall)?[0])
    }

    #[test]
    fn a_wrong_relation_can_follow_from_wrong_facts() {
        let said_more = [0, 0, 1, 1, Relation::More as u32];
        assert_eq!(tally(&[said_more]), Ok([1, 1, 0, 0, 0, 0, 1, 0]));
    }

    #[test]
    fn faults_name_their_row() {
        let quad = [0, 0, 1, 1, MISSING];
        assert_eq!(tally(&[quad, quad]), Err(Fault::DuplicateQuad(1)));
        let stray = [0, 0, 1, 0, 0];
        assert_eq!(tally(&[quad, stray]), Err(Fault::MissingSecondFact(1)));
    }
}
