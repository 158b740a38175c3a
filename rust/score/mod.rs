//! The metrics: each quad is joined to its two facts and judged, in one pass.

mod blocks;
mod duplicates;
mod facts;

pub use blocks::{Codes, Quads};
pub use facts::Facts;

use crate::relation::Relation;
use blocks::{BLOCK, Block};
use facts::NONE;
use rayon::prelude::*;
use std::ops::Range;

/// The code of a null, or of a name that no fact has.
pub const MISSING: u32 = u32::MAX;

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

/// One tally for each group.
pub fn score(facts: &Facts, quads: &Quads, grouping: Grouping) -> Result<Vec<Tally>, Fault> {
    let groups = match grouping {
        Grouping::Overall => 1,
        Grouping::Subject => facts.subjects,
        Grouping::Element => facts.elements,
        Grouping::Relation | Grouping::Zeros => 3,
        Grouping::Implied => 4,
    };
    let judge = |rows| Part::judge(facts, quads, grouping, groups, rows);
    let parts: Vec<_> = quads
        .shares(rayon::current_num_threads())
        .map(judge)
        .collect();
    let parts = parts.into_iter().collect::<Result<Vec<_>, _>>()?;

    // Quads that ascend cannot repeat, which spares the search for duplicates.
    let ascend = parts.iter().all(|part| part.ascends)
        && parts.windows(2).all(|two| two[0].last < two[1].first);
    if !ascend && let Some(row) = duplicates::find(facts, quads) {
        return Err(Fault::DuplicateQuad(row));
    }

    let mut tallies = vec![Tally::default(); groups];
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

/// What one thread found in its stretch of the quads.
struct Part {
    groups: Vec<Verdicts>,
    ascends: bool,
    first: Option<[u32; 4]>,
    last: Option<[u32; 4]>,
}

/// The ranks of one side's counts and answers, for a block.
type Side = [[i32; BLOCK]; 2];

impl Part {
    fn judge(
        facts: &Facts,
        quads: &Quads,
        grouping: Grouping,
        groups: usize,
        rows: Range<usize>,
    ) -> Result<Self, Fault> {
        let mut part = Self {
            groups: vec![Verdicts::default(); groups],
            ascends: true,
            first: None,
            last: None,
        };
        let (mut a, mut b, mut said) = ([[0; BLOCK]; 2], [[0; BLOCK]; 2], [0; BLOCK]);
        quads.try_for_each_block(facts, rows, |block| {
            look_up(facts, block, 0, &mut a).map_err(Fault::MissingFirstFact)?;
            look_up(facts, block, 1, &mut b).map_err(Fault::MissingSecondFact)?;
            let len = block.rows.len();
            quads.answer.decode(block.rows.clone(), &mut said[..len]);
            part.count(facts, block, grouping, [&a, &b], &said);
            part.ascends = part.ascends && part.last < Some(block.key(0)) && block.ascends();
            part.first.get_or_insert(block.key(0));
            part.last = Some(block.key(len - 1));
            Ok(())
        })?;
        Ok(part)
    }

    fn count(
        &mut self,
        facts: &Facts,
        block: &Block,
        grouping: Grouping,
        [[count_a, answer_a], [count_b, answer_b]]: [&Side; 2],
        said: &[u32; BLOCK],
    ) {
        let truth = |i: usize| Relation::code_between(count_a[i], count_b[i]);
        // 3 stands for no relation, and equals neither the truth nor any answer.
        let implied = |i: usize| {
            let is_unread = (answer_a[i] == NONE) | (answer_b[i] == NONE);
            Relation::code_between(answer_a[i], answer_b[i]) | (3 * u32::from(is_unread))
        };
        let mut verdicts = [0; BLOCK];
        for (i, verdict) in verdicts.iter_mut().enumerate() {
            *verdict = (u32::from(answer_a[i] == count_a[i]) * FACT_1 as u32)
                | (u32::from(answer_b[i] == count_b[i]) * FACT_2 as u32)
                | (u32::from(said[i] == truth(i)) * RELATION as u32)
                | (u32::from(said[i] == implied(i)) * ENTAILMENT as u32)
                | (u32::from(implied(i) == truth(i)) * SOLVER as u32);
        }
        let verdicts = &verdicts[..block.rows.len()];
        let zeros =
            |i: usize| u32::from(count_a[i] == facts.zero) + u32::from(count_b[i] == facts.zero);
        let [subject_a, element_a, subject_b, element_b] = &block.names;
        match grouping {
            Grouping::Overall => self.add(verdicts, |_| [0; 2]),
            Grouping::Subject => self.add(verdicts, |i| [subject_a[i], subject_b[i]]),
            Grouping::Element => self.add(verdicts, |i| [element_a[i], element_b[i]]),
            Grouping::Relation => self.add(verdicts, |i| [truth(i); 2]),
            Grouping::Implied => self.add(verdicts, |i| [implied(i); 2]),
            Grouping::Zeros => self.add(verdicts, |i| [zeros(i); 2]),
        }
    }

    fn add(&mut self, verdicts: &[u32], groups_of: impl Fn(usize) -> [u32; 2]) {
        let groups = &mut self.groups[..];
        for (i, &verdict) in verdicts.iter().enumerate() {
            let ([first, second], verdict) = (groups_of(i), verdict as usize % 32);
            groups[first as usize][verdict] += 1;
            if second != first {
                groups[second as usize][verdict] += 1;
            }
        }
    }
}

/// Fails with the first row whose fact on this side does not exist.
fn look_up(facts: &Facts, block: &Block, side: usize, into: &mut Side) -> Result<(), usize> {
    let ([counts, answers], mut any) = (into, 0);
    let slots = &block.slots[side][..block.rows.len()];
    for ((count, answer), &slot) in counts.iter_mut().zip(answers).zip(slots) {
        let ranks = facts.ranks[slot as usize];
        (*count, *answer) = (ranks.count, ranks.answer);
        any |= ranks.count;
    }
    match any {
        NONE => Err(block.rows.start + counts.iter().take_while(|&&c| c != NONE).count()),
        _ => Ok(()),
    }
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
        let facts = Facts::new(2, 2, &[(0, 0, 2, Some(2)), (1, 1, 3, Some(1))])?;
        let columns: [Vec<u32>; 5] = std::array::from_fn(|i| rows.iter().map(|r| r[i]).collect());
        let quads = Quads {
            len: rows.len(),
            names: std::array::from_fn(|i| &columns[i] as &dyn Codes),
            answer: &columns[4],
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
