//! A column of codes, written as picks from a small pool of pieces.
//!
//! Polars checks every code that it turns into an Enum, which costs several times as much as
//! generating it. It copies pieces that are Enums already at memory speed, and the space repeats
//! itself so much that the pool is a small share of the column.

use foldhash::HashMap;
use std::ops::Range;

/// Longer runs of one code are cut up, so that runs of different lengths share their pieces.
const LONGEST_RUN: usize = 256;

pub struct Pieces {
    /// The pool: piece `i` is `codes[offsets[i]..offsets[i + 1]]`.
    pub codes: Vec<u32>,
    pub offsets: Vec<i64>,
    /// The column is these pieces, one after another.
    pub picks: Vec<u32>,
    runs: HashMap<u64, u32>,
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
    pub fn pool(&mut self, codes: &[u32]) -> u32 {
        self.codes.extend(codes);
        self.offsets.push(self.codes.len() as i64);
        (self.offsets.len() - 2) as u32
    }

    /// Appends `length` copies of one code to the column.
    #[inline(always)]
    pub fn push_run(&mut self, code: u32, length: usize) {
        if length >= LONGEST_RUN {
            let piece = self.run(code, LONGEST_RUN);
            let times = length / LONGEST_RUN;
            self.picks.extend(std::iter::repeat_n(piece, times));
        }
        if !length.is_multiple_of(LONGEST_RUN) {
            let piece = self.run(code, length % LONGEST_RUN);
            self.picks.push(piece);
        }
    }

    #[inline(always)]
    fn run(&mut self, code: u32, length: usize) -> u32 {
        let key = u64::from(code) << 32 | length as u64;
        self.runs.get(&key).copied().unwrap_or_else(|| {
            let piece = self.pool(&[code; LONGEST_RUN][..length]);
            self.runs.insert(key, piece);
            piece
        })
    }

    /// For appending ranges of one list of codes.
    pub fn ranges(&mut self) -> Ranges<'_> {
        Ranges {
            pieces: self,
            pooled: HashMap::default(),
        }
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

pub struct Ranges<'a> {
    pieces: &'a mut Pieces,
    pooled: HashMap<Range<usize>, u32>,
}

impl Ranges<'_> {
    /// The range is cut at multiples of `LONGEST_RUN`, so that overlapping ranges share pieces.
    pub fn push(&mut self, mut range: Range<usize>, code: impl Fn(usize) -> u32) {
        while !range.is_empty() {
            let end = range
                .end
                .min((range.start + 1).next_multiple_of(LONGEST_RUN));
            let pool = || {
                self.pieces
                    .pool(&(range.start..end).map(&code).collect::<Vec<_>>())
            };
            let piece = *self.pooled.entry(range.start..end).or_insert_with(pool);
            self.pieces.picks.push(piece);
            range.start = end;
        }
    }
}
