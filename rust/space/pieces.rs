//! A column of codes, written as picks from a small pool of pieces.
//!
//! Polars checks every code that it turns into an Enum, which costs several times as much as
//! generating it. It copies pieces that are Enums already at memory speed, and the space repeats
//! itself so much that the pool is a small share of the column.

use foldhash::HashMap;

/// Longer runs of one code are cut up, so that runs of different lengths share their pieces.
const LONGEST_RUN: usize = 128;

pub struct Pieces {
    /// The pool: piece `i` is `codes[offsets[i]..offsets[i + 1]]`.
    pub codes: Vec<u32>,
    pub offsets: Vec<i64>,
    /// The column is these pieces, one after another.
    pub picks: Vec<u32>,
    runs: HashMap<(u32, u32), u32>,
}

impl Default for Pieces {
    fn default() -> Self {
        Self {
            codes: Vec::new(),
            offsets: vec![0],
            picks: Vec::new(),
            runs: HashMap::default(),
        }
    }
}

impl Pieces {
    /// Adds a piece to the pool and returns its number.
    pub fn pool(&mut self, codes: impl Iterator<Item = u32>) -> u32 {
        self.codes.extend(codes);
        self.offsets.push(self.codes.len() as i64);
        (self.offsets.len() - 2) as u32
    }

    /// Appends `length` copies of one code to the column.
    pub fn push_run(&mut self, code: u32, length: usize) {
        for (length, times) in [
            (LONGEST_RUN, length / LONGEST_RUN),
            (length % LONGEST_RUN, 1),
        ] {
            if length * times == 0 {
                continue;
            }
            let key = (code, length as u32);
            let piece = self.runs.get(&key).copied().unwrap_or_else(|| {
                let piece = self.pool(std::iter::repeat_n(code, length));
                self.runs.insert(key, piece);
                piece
            });
            self.picks.extend(std::iter::repeat_n(piece, times));
        }
    }

    pub fn append(&mut self, other: &Self) {
        let (pieces, codes) = (self.offsets.len() as u32 - 1, self.codes.len() as i64);
        self.codes.extend(&other.codes);
        self.offsets
            .extend(other.offsets[1..].iter().map(|end| end + codes));
        self.picks
            .extend(other.picks.iter().map(|piece| piece + pieces));
    }

    #[cfg(test)]
    pub fn values(&self) -> Vec<u32> {
        let piece = |&i: &u32| {
            let [start, end] = [i, i + 1].map(|i| self.offsets[i as usize] as usize);
            &self.codes[start..end]
        };
        self.picks.iter().flat_map(piece).copied().collect()
    }
}
