//! Reading the value that a reply commits to, in time linear in the reply.
//!
//! A reply is cut into `words` and `sentences`. Each sentence offers candidates (`amounts`, `year`,
//! `comparison`, `order`, `yes_no`), and `ranking` chooses among them. The rules:
//!
//! 1. Thinking, echoes and text that runs on do not count: `thinking`, `asides`.
//! 2. A final answer or a correction outranks all before it: `ranking`, with `markers`.
//! 3. An answer at the start outranks its explanation: `ranking`.
//! 4. Otherwise the conclusion of the working counts: `ranking`.
//! 5. A comparison is resolved against the probe's two facts: `sides`.
//! 6. A reply that was cut off counts only if it had already committed: `ranking`.
//!
//! A wrong value is worse than none, so a rule that is in doubt gives none.

mod amounts;
mod arithmetic;
mod asides;
mod candidate;
mod choices;
mod clauses;
mod comparatives;
mod comparison;
mod count;
mod enclosures;
mod lexicon;
mod markers;
mod measure;
mod names;
mod numbers;
mod order;
mod owners;
mod passage;
mod probe;
mod ranking;
mod sentences;
mod shortcut;
mod sides;
mod thinking;
mod units;
mod wording;
mod words;
mod year;
mod yes_no;

pub use candidate::Reading;
pub use probe::Asked;
pub use units::{Conversion, Units};
pub use wording::Table;

use candidate::Candidate;
use lexicon::{DIGITS, ENCLOSED, NUMBER, STOP};
use passage::Passage;
use probe::Probe;
use std::ops::Range;
use words::Word;

/// What was asked for.
pub enum Kind {
    Count,
    Measure(Units),
    /// Negative before Christ.
    Year,
    /// A [`crate::relation::Relation`] code. With no table, the words are less, same and more.
    Relation(Option<Table>),
    /// Of three subjects. `order` gives the codes.
    Order,
    /// Whether one quoted sentence entails another. Yes is 1.
    YesNo,
}

#[derive(Debug, PartialEq)]
pub struct Answer {
    pub reading: Reading,
    /// The bytes of the reply that give the value.
    pub span: Range<usize>,
}

/// Keeps its buffers from one reply to the next.
pub struct Reader<'a> {
    kind: &'a Kind,
    probe: Probe,
    words: Vec<Word>,
}

impl<'a> Reader<'a> {
    pub fn new(kind: &'a Kind) -> Self {
        Self {
            kind,
            probe: Probe::default(),
            words: Vec::new(),
        }
    }

    pub fn read(&mut self, reply: &str, asked: &Asked, is_cut_off: bool) -> Answer {
        let quick = if is_cut_off {
            None
        } else {
            shortcut::read(self.kind, reply, asked)
        };
        quick.unwrap_or_else(|| self.read_in_full(reply, asked, is_cut_off))
    }

    fn read_in_full(&mut self, reply: &str, asked: &Asked, is_cut_off: bool) -> Answer {
        let spoken = thinking::spoken(reply);
        let text = match self.kind {
            Kind::YesNo => yes_no::without_quotations(&spoken, asked.sentence),
            _ => spoken.as_ref().into(),
        };
        let asked = if matches!(self.kind, Kind::YesNo) {
            &Asked::default()
        } else {
            asked
        };
        self.probe
            .load(asked, matches!(self.kind, Kind::Relation(_) | Kind::Order));
        let passage = Passage {
            kind: self.kind,
            probe: &self.probe,
            text: &text,
            is_cut_off,
        };
        let offers = passage.offers(0, &mut self.words);
        if let Some(span) = lists_numbers(&self.words) {
            let reading = Reading::Conflict;
            return Answer { reading, span };
        }
        let is_committed = |answer: &Candidate| {
            offers.is_committed_to(answer) && passage.is_complete(answer, &self.words)
        };
        match offers
            .answer()
            .filter(|answer| !is_cut_off || is_committed(answer))
        {
            Some(Candidate { reading, span, .. }) => Answer { reading, span },
            None => Answer {
                reading: Reading::Nothing,
                span: 0..0,
            },
        }
    }
}

/// The span of a reply that is nothing but a row of different numbers, such as `6 7 8`.
fn lists_numbers(words: &[Word]) -> Option<Range<usize>> {
    let mut said = words.iter().filter(|word| !word.is(STOP));
    let (first, last) = (said.next()?, said.clone().next_back()?);
    let is_list = said.clone().nth(1).is_some()
        && first.is(DIGITS)
        && said.clone().all(|word| word.is(DIGITS));
    (is_list && said.any(|word| word.value != first.value)).then_some(first.start..last.end)
}

/// Calls `note` with the text after each number, which may be a unit.
pub fn for_each_unit(reply: &str, mut note: impl FnMut(String)) {
    fn visit(text: &str, from: usize, note: &mut impl FnMut(String)) {
        let mut words = Vec::new();
        words::read(text, from, &mut words);
        for sentence in sentences::split(text, &words) {
            for (i, word) in sentence.words.iter().enumerate() {
                if word.is(ENCLOSED) {
                    visit(&text[..word.end], word.start, note);
                } else if let Some((unit, _)) = word
                    .is(NUMBER)
                    .then(|| units::text_after(&sentence, i))
                    .flatten()
                {
                    note(unit);
                }
            }
        }
    }
    visit(&thinking::spoken(reply), 0, &mut note);
}
