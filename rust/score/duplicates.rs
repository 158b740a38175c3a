//! Finding a quad that stands twice among quads in any order.

use super::{Facts, Quads};
use rayon::prelude::*;
use std::convert::Infallible;

/// The row of a duplicate, if there is one. Every quad's facts must exist.
pub fn find(facts: &Facts, quads: &Quads) -> Option<usize> {
    // A bit for each pair of facts is quickest, in as many threads as 16 bytes a quad allow.
    let words = facts.ranks.len().pow(2).div_ceil(64);
    let threads = (2 * quads.len / words).min(rayon::current_num_threads());
    if threads > 0 && marked_pairs(facts, quads, words, threads) == quads.len {
        return None;
    }
    let mut pairs = Vec::with_capacity(quads.len);
    let Ok(()) = quads.try_for_each_block::<Infallible>(facts, 0..quads.len, |block| {
        let rows = block.slots[0]
            .iter()
            .zip(&block.slots[1])
            .zip(block.rows.clone());
        pairs.extend(rows.map(|((&a, &b), row)| (u64::from(a) << 32 | u64::from(b), row)));
        Ok(())
    });
    pairs.par_sort_unstable();
    let twice = pairs.windows(2).filter(|two| two[0].0 == two[1].0);
    twice.map(|two| two[1].1).min()
}

/// How many distinct pairs of facts the quads hold.
fn marked_pairs(facts: &Facts, quads: &Quads, words: usize, threads: usize) -> usize {
    let mark = |rows| {
        let mut seen = vec![0u64; words];
        let Ok(()) = quads.try_for_each_block::<Infallible>(facts, rows, |block| {
            for (&a, &b) in block.slots[0]
                .iter()
                .zip(&block.slots[1])
                .take(block.rows.len())
            {
                let bit = a as usize * facts.ranks.len() + b as usize;
                seen[bit / 64] |= 1 << (bit % 64);
            }
            Ok(())
        });
        seen
    };
    let seen = quads
        .shares(threads)
        .map(mark)
        .reduce_with(|mut all, more| {
            all.iter_mut()
                .zip(more)
                .for_each(|(all, more)| *all |= more);
            all
        });
    seen.iter()
        .flatten()
        .map(|word| word.count_ones() as usize)
        .sum()
}
