//! Rule 5: which of the probe's two facts a comparison is said of.

use super::arithmetic::is_operand;
use super::clauses::Role;
use super::lexicon::*;
use super::names::{BOTH_SUBJECTS, ELEMENTS, SUBJECTS, Side};
use super::sentences::{REACH, Sentence};
use std::ops::Range;

/// What a comparison says about its two terms.
#[derive(Clone, Copy, PartialEq)]
pub enum Terms {
    /// It is said of this fact, against the other.
    Of(Side),
    /// It names neither fact, as a plain `less` does not.
    Unnamed,
    /// It compares two numbers that belong to neither fact, as far as the reply says.
    Numbers { are_equal: bool },
    /// It may be said of the second fact, which was just named, or be the answer about the first.
    Unclear,
    /// It compares something else, or a fact with itself.
    Other,
}

/// The values that the sentence or the reply has given each fact. They are never the base's.
#[derive(Default)]
pub struct Sides {
    values: [Option<f64>; 2],
    first_named: Option<Side>,
    last_named: Option<Side>,
}

impl Sides {
    /// Notes the values in `A sparrow has 2 legs` and `the 3 wheels of a tricycle`.
    pub fn note_values(&mut self, sentence: &Sentence) {
        for (i, word) in sentence.words.iter().enumerate() {
            if let Some(side) = Side::named_by(word.names) {
                self.last_named = Some(side);
                self.first_named = self.first_named.or(Some(side));
            }
            let is_none = word.is(NO | NONE) && sentence.follows(i, HAVE);
            let is_compared = || {
                sentence.is_governed_by(i, THAN | LESS | MORE)
                    || sentence.is(sentence.skip(i + 1, IS), COMPARATIVE)
            };
            if !(word.is(NUMBER) || is_none)
                || sentence.follows(i, LABEL)
                || is_operand(sentence, i, i + 1)
                || (is_compared() && named_after(sentence, i + 1).is_none())
            {
                continue;
            }
            let start = sentence.clause_start(i);
            let is_continued = sentence.follows(start, COLON | OPEN | DASH)
                || sentence.is(start, PRONOUN | RELATIVE | HAVE | PREPOSITION);
            let side = named_after(sentence, i + 1)
                .or_else(|| first_named(sentence, start..i))
                .or_else(|| Side::named_by(sentence.names(i + 1)))
                .or(self.last_named.filter(|_| is_continued));
            let is_of_other = sentence.is(i + 1, PLAIN)
                && sentence.text_of(i + 1).ends_with('s')
                && !sentence.is(i + 1, PEOPLE)
                && !word.is(DIGITS);
            if let Some(side) = side.filter(|_| !is_of_other) {
                self.values[side as usize] = Some(word.value);
            }
        }
    }

    /// The reply's `it` does not point back to the last name in the question.
    pub fn forget_last_named(&mut self) {
        self.last_named = None;
    }

    pub fn terms(&self, sentence: &Sentence, at: usize) -> Terms {
        let (start, end) = (sentence.clause_start(at), at + 1);
        if is_definition(sentence, start, at) {
            return Terms::Other;
        }
        let clause_end = second_term_end(sentence, end);
        let than = match sentence.is(at, SYMBOL | TRANSITIVE | MULTIPLE | FRACTION) {
            true => Some(end - 1),
            false => (end..clause_end).find(|&i| {
                sentence.is(i, THAN)
                    || sentence.spells(i, &["compared"])
                    || (sentence.is(i, AS | TO) && sentence.is(at, SAME | MANY | SIZE | PEOPLE))
            }),
        };
        let second = than.map_or(0..0, |than| than + 1..clause_end);
        let left = self.subject(sentence, start..at);
        // `There are more wheels on a tricycle`, `The larger is Peru`
        let middle_end = than.unwrap_or(clause_end);
        let middle_end = (end..middle_end)
            .find(|&i| sentence.is(i, OPEN | AS | IF))
            .unwrap_or(middle_end);
        let middle = || first_named(sentence, end..middle_end);
        let right = self.subject(sentence, second.clone());
        let is_proper_name = |i: usize| {
            sentence.is(i, PLAIN) && sentence.is(i, CAPITAL) && !sentence.is(i, PEOPLE | SIZE)
        };
        match (left.or_else(middle), right) {
            (Some(left), Some(right)) if left == right => Terms::Other,
            (None, Some(_)) if has_stranger(sentence, start..at) || is_proper_name(start) => {
                Terms::Other
            }
            (_, Some(right)) => Terms::Of(right.other()),
            (Some(_), None)
                if has_stranger(sentence, second.clone())
                    && sentence.names_in(second.clone()) & SUBJECTS == 0 =>
            {
                Terms::Other
            }
            (Some(left), None) => self.checked_against_number(sentence, left, at, second),
            (None, None) => self.unnamed_terms(sentence, start..at, second),
        }
    }

    /// The fact that these words name, `the former` and `the latter` included.
    fn subject(&self, sentence: &Sentence, words: Range<usize>) -> Option<Side> {
        let is_referring =
            |i: usize, to: &[&str]| sentence.follows(i, THE) && sentence.spells(i, to);
        first_named(sentence, words.clone()).or_else(|| {
            words.into_iter().find_map(|i| match () {
                _ if is_referring(i, &["former"]) => self.first_named.or(Some(Side::A)),
                _ if is_referring(i, &["latter"]) => {
                    self.first_named.or(Some(Side::A)).map(Side::other)
                }
                _ if is_referring(i, &["first"]) => Some(Side::A),
                _ if is_referring(i, &["second"]) => Some(Side::B),
                _ => None,
            })
        })
    }

    /// `A centipede has more than 30 legs` is a bound, unless 30 is the other fact's value.
    fn checked_against_number(
        &self,
        sentence: &Sentence,
        side: Side,
        at: usize,
        second: Range<usize>,
    ) -> Terms {
        let number = sentence.skip(second.start, LIGHT);
        if second.is_empty() || !sentence.is(number, NUMBER) {
            return Terms::Of(side);
        }
        let is_others = self.values[side.other() as usize] == Some(sentence.words[number].value);
        if is_others && !sentence.is(at, EQUALS) {
            Terms::Of(side)
        } else {
            Terms::Other
        }
    }

    fn unnamed_terms(
        &self,
        sentence: &Sentence,
        first: Range<usize>,
        second: Range<usize>,
    ) -> Terms {
        let number = |words: Range<usize>| words.into_iter().find(|&i| sentence.is(i, NUMBER));
        let left = first.clone().rfind(|&i| sentence.is(i, NUMBER));
        match (left, number(second.clone())) {
            (Some(left), Some(right))
                if is_operand(sentence, left, left + 1)
                    || is_operand(sentence, right, right + 1) =>
            {
                return Terms::Other;
            }
            (Some(left), Some(right)) => {
                let said = [left, right].map(|i| Some(sentence.words[i].value));
                return match () {
                    _ if said == self.values => Terms::Of(Side::A),
                    _ if said == [self.values[1], self.values[0]] => Terms::Of(Side::B),
                    _ if self.values.iter().all(Option::is_some) => Terms::Other,
                    _ if said[0] == self.values[1] || said[1] == self.values[0] => {
                        Terms::Of(Side::B)
                    }
                    _ => Terms::Numbers {
                        are_equal: said[0] == said[1],
                    },
                };
            }
            // `Less than 6.`
            (None, Some(_)) if first.end == 0 && sentence.len() == 3 => return Terms::Unnamed,
            (None, Some(right)) if right == sentence.skip(second.start, LIGHT) => {
                let owner = [Side::B, Side::A]
                    .into_iter()
                    .find(|&side| self.values[side as usize] == Some(sentence.words[right].value));
                return owner
                    .filter(|_| !sentence.is(first.end, EQUALS))
                    .map_or(Terms::Other, |side| Terms::Of(side.other()));
            }
            _ if has_stranger(sentence, first.clone()) || has_stranger(sentence, second) => {
                return Terms::Other;
            }
            _ => {}
        }
        match antecedent(sentence, first.clone()) {
            Some(side) => Terms::Of(side),
            None if self.last_named == Some(Side::B) && points_back(sentence, first) => {
                Terms::Unclear
            }
            None => Terms::Unnamed,
        }
    }
}

/// Whether the `=` at `at` gives a value or a letter to something: `s = 8 (spider)`, `ant = a`.
fn is_definition(sentence: &Sentence, start: usize, at: usize) -> bool {
    let is_letter = |i: usize| sentence.text_of(i).len() == 1 && sentence.is(i, PLAIN | ARTICLE);
    sentence.is(at, SYMBOL)
        && sentence.is(at, EQUALS)
        && at > start
        && ((sentence.is(at + 1, NUMBER) && !sentence.any(start..at, NUMBER))
            || is_letter(at - 1)
            || (is_letter(at + 1) && !sentence.is(at + 2, NAME | PLAIN | TYPICAL)))
}

/// Whether the words before a comparative lean on what went before: `which is`, `it has`, `one`.
fn points_back(sentence: &Sentence, clause: Range<usize>) -> bool {
    let (opening, comparative) = (sentence.skip(clause.start, ADVERB), clause.end);
    !sentence.is(comparative, SAME)
        && (sentence.is(opening, RELATIVE)
            || (sentence.is(opening, PRONOUN) && sentence.any(clause, HAVE))
            || sentence.follows(comparative, NUMBER))
}

/// The fact that a clause with no name of its own takes from the words before it.
fn antecedent(sentence: &Sentence, clause: Range<usize>) -> Option<Side> {
    let earlier = clause.start.saturating_sub(REACH)..clause.start;
    let opening = sentence.skip(clause.start, ADVERB);
    let has_one_subject = sentence.names_in(earlier.clone()) & SUBJECTS != BOTH_SUBJECTS;
    match () {
        // `A tricycle has 3 wheels, which is more.`
        _ if sentence.is(opening, RELATIVE) && has_one_subject => first_named(sentence, earlier),
        // `A tricycle, with 3 wheels, has more.`
        _ if sentence.is(opening, HAVE | IS | EVENT) && opening < clause.end => {
            let claimed = earlier.clone().find(|&i| {
                sentence.words[i].role != Role::Unclaimed
                    && Side::named_by(sentence.names(i) & SUBJECTS).is_some()
            });
            claimed.and_then(|i| Side::named_by(sentence.names(i)))
        }
        // `A tricycle has 3 wheels, so it has more.`
        _ if sentence.is(opening, PRONOUN)
            && sentence.any(clause.clone(), HAVE | EVENT)
            && has_one_subject =>
        {
            first_named(sentence, earlier)
        }
        // `Tricycle: more`
        _ if clause.is_empty()
            && sentence.follows(clause.start, COLON)
            && sentence.skip(0, NAME | LIGHT) + 1 == clause.start
            && has_one_subject =>
        {
            first_named(sentence, earlier)
        }
        _ => None,
    }
}

/// The first fact that these words name. A subject tells more than an element.
fn first_named(sentence: &Sentence, words: Range<usize>) -> Option<Side> {
    let named = |which| {
        words
            .clone()
            .find_map(|i| Side::named_by(sentence.names(i) & which))
    };
    named(SUBJECTS).or_else(|| named(ELEMENTS))
}

/// The fact that owns a number, in `3 wheels of a tricycle` or `3 for the tricycle`.
pub fn named_after(sentence: &Sentence, from: usize) -> Option<Side> {
    let link =
        (from..from + 5).find(|&i| sentence.names(i) & ELEMENTS == 0 && !sentence.is(i, PLAIN))?;
    let name = sentence.skip(link + 1, LIGHT | TYPICAL | PLAIN | OF);
    let is_linked =
        sentence.is(link, OF | PREPOSITION | ARTICLE) || sentence.spells(link, &["that"]);
    Side::named_by(sentence.names(name) & SUBJECTS).filter(|_| is_linked)
}

/// The end of the clause after a comparative. It runs through brackets, and ends at `and a ...`.
fn second_term_end(sentence: &Sentence, from: usize) -> usize {
    let is_inside = sentence.words[from - 1].role == Role::Bracketed;
    let ends = |&i: &usize| {
        let is_bracket = !is_inside
            && sentence
                .words
                .get(i)
                .is_some_and(|word| word.role == Role::Bracketed);
        !is_bracket && (sentence.breaks_at(i) || sentence.is(i, AND))
    };
    (from..from + REACH).find(ends).unwrap_or(from + REACH)
}

/// Whether the words open with a noun that is none of the probe's: `an insect`, `Brazil`.
fn has_stranger(sentence: &Sentence, words: Range<usize>) -> bool {
    let noun = sentence.skip(words.start, LIGHT | TYPICAL);
    let is_subject = sentence.is(sentence.skip(noun, PLAIN), HAVE)
        || sentence.follows(words.start, THAN | AS | OF_TIME)
        || (sentence.is(noun, CAPITAL) && noun > 0);
    words.contains(&noun)
        && sentence.is(noun, PLAIN)
        && !sentence.is(noun, PEOPLE | SIZE | POSITION)
        && is_subject
        && sentence.names_in(words) == 0
}
