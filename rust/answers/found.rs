//! Weighing the values that one sentence of a reply offers.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    Value(i64),
    Conflict,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Rank {
    /// Might be the answer, if the reply holds nothing better.
    Loose,
    /// Stands where an answer would, but the sentence does not say what it is about.
    Likely,
    /// The filled sentence, a marked answer or a value on its own: reading stops here.
    Certain,
}

#[derive(Clone, Copy, Debug)]
pub struct Found {
    pub rank: Rank,
    pub reading: Reading,
}

impl Found {
    pub fn new(rank: Rank, reading: Reading) -> Option<Self> {
        Some(Self { rank, reading })
    }
}
