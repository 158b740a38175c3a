//! A value that a reply offers, and how well it answers the probe.

use super::clauses::{Role, is_hypothetical, is_supposed};
use super::sentences::Sentence;
use crate::relation::Relation;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    /// A number, a relation's code, or 1 for yes and 0 for no.
    Value(f64),
    /// Two values in one answer: `2 or 3`.
    Conflict,
    /// An answer with no value: `at least 2`.
    Nothing,
}

impl From<Relation> for Reading {
    fn from(relation: Relation) -> Self {
        Self::Value(f64::from(relation as u8))
    }
}

/// How surely a value is of what was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// A step on the way, and never the answer: `4 on each side`.
    Part,
    /// Seems to be of something else. It counts only if it is marked as the answer.
    Stray,
    /// May be the answer, if the reply holds nothing better.
    Loose,
    /// Stands where an answer would, but its sentence does not say what it is about.
    Likely,
    /// Is said of the probe's own facts.
    Sure,
    /// Stands on its own, or in the place of the mask.
    Direct,
}

/// How the reply presents a value.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Standing {
    Stated,
    /// `..., but it has 8`
    Contrasted,
    /// `so it has 8`
    Concluded,
    /// `8 in all`, `4 + 4 = 8`
    Totalled,
    /// `Answer: 8`
    Marked,
    /// `Final answer: 8`, `\boxed{8}`
    Final,
    /// `<answer>8</answer>`
    Tagged,
}

#[derive(Clone, Debug)]
pub struct Candidate {
    pub reading: Reading,
    /// The bytes of the reply that give it.
    pub span: Range<usize>,
    pub fit: Fit,
    pub standing: Standing,
    /// The byte at which its sentence starts.
    pub sentence: usize,
}

impl Candidate {
    /// The clause that holds the words may weaken the fit, or make the value a conclusion.
    pub fn new(sentence: &Sentence, words: Range<usize>, reading: Reading, fit: Fit) -> Self {
        let (best_fit, standing) = match sentence.words[words.start].role {
            Role::Main | Role::Contrast if is_hypothetical(sentence, &words) => {
                (Fit::Loose, Standing::Stated)
            }
            Role::Main => (Fit::Direct, Standing::Stated),
            Role::Contrast => (Fit::Sure, Standing::Contrasted),
            Role::Conclusion => (Fit::Direct, Standing::Concluded),
            Role::Support if is_supposed(sentence, words.start) => (Fit::Stray, Standing::Stated),
            Role::Support | Role::Bracketed => (Fit::Loose, Standing::Stated),
            Role::Unclaimed => (Fit::Stray, Standing::Stated),
        };
        Self {
            reading,
            span: sentence.span(words),
            fit: fit.min(best_fit),
            standing,
            sentence: sentence.words[0].start,
        }
    }

    /// This candidate, or a conflict if the other says something else.
    pub fn unless_denied_by(&self, other: &Self) -> Self {
        let reading = if other.reading == self.reading {
            self.reading
        } else {
            Reading::Conflict
        };
        Self {
            reading,
            ..self.clone()
        }
    }
}
