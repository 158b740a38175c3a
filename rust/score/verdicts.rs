//! Joining a block of quads to their facts, and judging them.

use super::blocks::{BLOCK, Block};
use super::facts::NONE;
use super::ledger::FLAGS;
use super::{Facts, Fault, Grouping, Quads};
use crate::relation::Relation;

/// Only as many rows are valid as the block has.
pub struct Verdicts {
    /// For each side, the ranks of the counts and of the answers.
    sides: [[[i32; BLOCK]; 2]; 2],
    said: [u32; BLOCK],
    pub flags: [u8; BLOCK],
}

impl Verdicts {
    pub fn new() -> Self {
        Self {
            sides: [[[0; BLOCK]; 2]; 2],
            said: [0; BLOCK],
            flags: [0; BLOCK],
        }
    }

    #[inline(always)]
    pub fn judge(&mut self, facts: &Facts, quads: &Quads, block: &Block) -> Result<(), Fault> {
        self.look_up(facts, block, 0)
            .map_err(Fault::MissingFirstFact)?;
        self.look_up(facts, block, 1)
            .map_err(Fault::MissingSecondFact)?;
        let (rows, len) = (block.rows.clone(), block.rows.len());
        if let Some(flags) = quads.flags {
            self.flags[..len].copy_from_slice(&flags[rows]);
            return Ok(());
        }
        quads.answer.decode(rows, &mut self.said[..len]);
        let [[count_a, answer_a], [count_b, answer_b]] = &self.sides;
        // Whole words are vectorised, and bytes are not.
        let mut words = [0; BLOCK];
        for (i, word) in words.iter_mut().enumerate() {
            let (first, second) = (answer_a[i] == count_a[i], answer_b[i] == count_b[i]);
            let (truth, implied, said) = (self.truth(i), self.implied(i), self.said[i]);
            // In the order of the Python side's `METRICS`, from the lowest bit up.
            let hits: [bool; FLAGS] = [
                first,
                second,
                first & second,
                said == truth,
                first & second & (said == truth),
                said == implied,
                implied == truth,
            ];
            *word = (0..FLAGS).fold(0, |flags, bit| flags | u32::from(hits[bit]) << bit);
        }
        self.flags
            .iter_mut()
            .zip(words)
            .for_each(|(flags, word)| *flags = word as u8);
        Ok(())
    }

    #[inline(always)]
    fn truth(&self, i: usize) -> u32 {
        Relation::code_between(self.sides[0][0][i], self.sides[1][0][i])
    }

    /// 3 stands for no relation, and equals neither the truth nor any answer.
    #[inline(always)]
    fn implied(&self, i: usize) -> u32 {
        let (first, second) = (self.sides[0][1][i], self.sides[1][1][i]);
        Relation::code_between(first, second) | (3 * u32::from((first == NONE) | (second == NONE)))
    }

    /// The one or two groups that a quad counts for.
    #[inline(always)]
    pub fn groups(&self, facts: &Facts, block: &Block, by: Grouping, i: usize) -> [u32; 2] {
        let is_zero = |side: usize| u32::from(self.sides[side][0][i] == facts.zero);
        match by {
            Grouping::Overall => [0; 2],
            Grouping::Subject => [block.names[0][i], block.names[2][i]],
            Grouping::Element => [block.names[1][i], block.names[3][i]],
            Grouping::Relation => [self.truth(i); 2],
            Grouping::Implied => [self.implied(i); 2],
            Grouping::Zeros => [is_zero(0) + is_zero(1); 2],
        }
    }

    /// Fails with the first row whose fact on this side does not exist.
    #[inline(always)]
    fn look_up(&mut self, facts: &Facts, block: &Block, side: usize) -> Result<(), usize> {
        let ([counts, answers], mut any) = (&mut self.sides[side], 0);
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
}
