//! The counts and measures in one sentence, and how well each answers the probe.

use super::arithmetic::{adds_up, is_called_total, is_operand, is_result};
use super::candidate::{Candidate, Fit, Reading, Standing};
use super::lexicon::*;
use super::names::ELEMENTS;
use super::owners::{Owner, Owners};
use super::probe::Probe;
use super::sentences::Sentence;
use super::units::Units;
use super::{count, measure};
use std::ops::Range;

/// Words that state one amount.
#[derive(Clone, Copy)]
pub struct Amount {
    pub reading: Reading,
    /// The position after them.
    pub end: usize,
    pub noun: Noun,
}

/// What an amount is of.
#[derive(Clone, Copy, PartialEq)]
pub enum Noun {
    /// The element, or the unit that was asked for.
    Asked,
    /// The element with a word that may narrow it: `2 compound eyes`, `a 5-string violin`.
    Qualified,
    /// Another unit of the same dimension.
    Converted,
    Unsaid,
    /// A word that may or may not be a noun.
    Unclear,
    Other,
    /// Only some of the element: `front legs`.
    Part,
}

pub struct Amounts<'a> {
    probe: &'a Probe,
    /// None for counts.
    units: Option<&'a Units>,
    owners: Owners<'a>,
    /// The byte at which the last amount starts, if it was in other units.
    converted: Option<usize>,
    /// Whether a small number may be in the millions that the reply speaks of elsewhere.
    may_imply_scale: bool,
}

impl<'a> Amounts<'a> {
    pub fn new(probe: &'a Probe, units: Option<&'a Units>, reply: &Sentence) -> Self {
        Self {
            probe,
            units,
            owners: Owners::new(probe, units.is_some(), reply),
            converted: None,
            may_imply_scale: reply.text.contains("illions")
                || (probe.has_two_facts() && reply.text.contains("illion")),
        }
    }

    pub fn find(&mut self, sentence: &Sentence, found: &mut Vec<Candidate>) {
        let mut i = 0;
        while i < sentence.len() {
            let Some((amount, shown)) = self.with_alternatives(sentence, i) else {
                i += 1;
                continue;
            };
            let span = sentence.span(shown);
            self.prefer_asked_unit(amount, span.start, found);
            if !sentence.denies_number(i) {
                found.push(Candidate {
                    span,
                    ..self.candidate(sentence, i, amount)
                });
            }
            i = amount.end;
        }
        found.extend(count::nonsense(sentence).filter(|_| self.units.is_none()));
        self.owners.follow_topic(sentence);
    }

    /// In `29,032 feet. That is 8,849 metres.` the model's own conversion is its answer.
    fn prefer_asked_unit(&mut self, amount: Amount, start: usize, found: &mut [Candidate]) {
        if let Some(last) = found.last_mut()
            && Some(last.span.start) == self.converted
            && amount.noun == Noun::Asked
            && measure::agree(last.reading, amount.reading)
        {
            last.reading = amount.reading;
        }
        self.converted = (amount.noun == Noun::Converted).then_some(start);
    }

    fn amount_at(&self, sentence: &Sentence, i: usize) -> Option<Amount> {
        if sentence.is(i, NUMBER) && is_no_amount(sentence, i) {
            return None;
        }
        match self.units {
            Some(units) => measure::at(sentence, i, self.probe, units).map(|mut amount| {
                let is_small =
                    matches!(amount.reading, Reading::Value(v) if v != 0.0 && v.abs() < 1e3);
                if self.may_imply_scale && is_small && amount.noun == Noun::Unsaid {
                    amount.reading = Reading::Nothing;
                }
                amount
            }),
            None => count::at(sentence, i, self.probe),
        }
    }

    /// An amount together with its alternatives: `5-7`, `2 or 3`, `2 (two)`, `29,032 ft (8,849 m)`.
    /// Also gives the words that the value is taken from.
    fn with_alternatives(
        &self,
        sentence: &Sentence,
        start: usize,
    ) -> Option<(Amount, Range<usize>)> {
        let mut amount = self.amount_at(sentence, start)?;
        let mut shown = start..amount.end;
        while let Some((next, other)) = self.alternative(sentence, start, &amount) {
            let is_restated = [amount.noun, other.noun].contains(&Noun::Converted)
                && amount.noun != Noun::Unsaid
                && measure::agree(amount.reading, other.reading);
            let is_repeated = other.reading == amount.reading;
            if is_restated && other.noun == Noun::Asked {
                (amount, shown) = (other, next..other.end);
            } else if is_restated || (is_repeated && other.noun == Noun::Unsaid) {
                amount.end = other.end;
            } else if is_repeated {
                amount = other;
            } else {
                amount = Amount {
                    reading: Reading::Conflict,
                    ..other
                };
            }
        }
        if amount.reading != Reading::Conflict && self.is_bound(sentence, start, &amount) {
            amount.reading = Reading::Nothing;
        }
        Some((amount, shown))
    }

    /// The amount that is offered beside this one, and its position.
    fn alternative(
        &self,
        sentence: &Sentence,
        start: usize,
        amount: &Amount,
    ) -> Option<(usize, Amount)> {
        // `2 legs or 4 legs`, `1,776 feet tall (541 m)`
        let has_noun = (sentence.is(amount.end, PLAIN | NAME) && sentence.is(amount.end + 1, OR))
            || (amount.noun == Noun::Converted && sentence.is(amount.end, SIZE));
        let joint = amount.end + usize::from(has_noun);
        let and = if sentence.is_governed_by(start, BETWEEN) {
            AND
        } else {
            0
        };
        let next = sentence.skip(
            joint,
            OR | TO | DASH | HYPHEN | SLASH | COMMA | OPEN | ADVERB | and,
        );
        if next == joint
            || !sentence.is(next, NUMBER | NONE)
            || is_operand(sentence, next, next + 1)
        {
            return None;
        }
        let other = self.amount_at(sentence, next)?;
        let is_of_another =
            other.noun == Noun::Part || (other.noun == Noun::Other && amount.noun != Noun::Unsaid);
        // `52, or 54 with the jokers`
        if is_of_another || has_condition(sentence, other.end) {
            return None;
        }
        let is_choice = sentence.any(joint..next, OR | TO | AND);
        let is_range = sentence.is(joint, DASH | HYPHEN | SLASH)
            && sentence.words[joint].end == sentence.words[next].start
            && sentence.text_of(joint) != "—";
        // In `4 (2 at the front)` and `10, 5 on each hand` the second number counts something else.
        let stands_alone = sentence.breaks_at(other.end)
            || sentence.is(other.end, OR)
            || other.noun == Noun::Asked;
        let may_restate = self.units.is_none() || measure::agree(amount.reading, other.reading);
        (is_choice || is_range || (stands_alone && may_restate)).then_some((next, other))
    }

    /// `at least 2`, `more than 4`, `2 or more`. A measure that is `just over 2 million` is near it.
    fn is_bound(&self, sentence: &Sentence, start: usize, amount: &Amount) -> bool {
        let (before, end) = (sentence.skip_back(start, ARTICLE), amount.end);
        let bound = sentence.skip_back(before, BOUND | THAN | TO | LESS | MORE);
        let is_open_ended = (sentence.is(end, OR)
            && sentence.is(end + 1, LESS | MORE)
            && !sentence.is(end + 2, NUMBER))
            || (sentence.text_of(end) == "+" && !sentence.is(end + 1, NUMBER));
        let is_near = self.units.is_some() && measure::is_near(sentence, bound, amount.reading);
        (sentence.any(bound..before, BOUND | THAN | SYMBOL) || is_open_ended)
            && !is_near
            && !adds_up(sentence, start)
    }

    fn candidate(&self, sentence: &Sentence, start: usize, amount: Amount) -> Candidate {
        let words = start..amount.end;
        let is_called_total = is_called_total(sentence, start, amount.end);
        let is_total = is_called_total || is_result(sentence, start);
        // `4 more legs than a dog`
        let is_more = sentence.is(amount.end, LESS | MORE)
            && (!sentence.is(amount.end, OF_TIME | POSITION | SYMBOL)
                || sentence.is(amount.end + 1, THAN));
        // `17 years after Keats`
        let is_later = self.probe.has_two_facts()
            && sentence.is(amount.end, TIME)
            && sentence.is(amount.end + 1, OF_TIME | OF_AGE);
        let is_difference = is_more || is_later;
        let (fit, is_total) =
            if is_operand(sentence, start, amount.end) || amount.noun == Noun::Part {
                (Fit::Part, false)
            } else if is_difference {
                (
                    if self.probe.asks_for_difference() {
                        Fit::Sure
                    } else {
                        Fit::Part
                    },
                    true,
                )
            } else {
                (self.fit(sentence, start, amount, is_total), is_total)
            };
        let candidate = Candidate::new(sentence, words, amount.reading, fit);
        // `10 fingers in all` does not answer a question about each hand.
        if (is_called_total && self.probe.counts_each())
            || (is_total && has_condition(sentence, amount.end))
        {
            Candidate {
                fit: candidate.fit.min(Fit::Loose),
                ..candidate
            }
        } else if is_total {
            Candidate {
                standing: Standing::Totalled,
                ..candidate
            }
        } else {
            candidate
        }
    }

    fn fit(&self, sentence: &Sentence, start: usize, amount: Amount, is_total: bool) -> Fit {
        let is_of_subject = match (
            self.owners.of(sentence, start..amount.end, is_total),
            amount.noun,
        ) {
            (_, Noun::Other) | (Owner::Stranger, _) => return Fit::Stray,
            (Owner::Part, _) => return Fit::Part,
            (Owner::Another, _) | (_, Noun::Unclear) => return Fit::Loose,
            (_, Noun::Qualified) => return Fit::Likely,
            (owner, _) => owner == Owner::Subject,
        };
        let is_in_slot = is_in_slot(sentence, start, amount.end);
        let is_named = matches!(amount.noun, Noun::Asked | Noun::Converted);
        let follows_element =
            sentence.names_in(sentence.clause_start(start)..start) & ELEMENTS != 0;
        let is_first = sentence.opens_with(start);
        let is_last = sentence.breaks_at(sentence.skip(amount.end, NAME | PEOPLE | SIZE | CLOSE));
        let is_former = sentence.spells_before(sentence.skip_back(start, LIGHT), &["from"])
            && amount.reading != Reading::Conflict;
        let fills_mask = self.probe.mentions(MASK) && is_of_subject && is_in_slot && is_named;

        if sentence.is(start, NO) && !is_in_slot && !is_named {
            // `No` is a count only as a whole reply, which puts it in the place of the mask.
            return if sentence.text.trim().len() < "**no.** ".len() {
                Fit::Loose
            } else {
                Fit::Stray
            };
        }
        match () {
            _ if is_former => Fit::Loose,
            _ if is_last && (fills_mask || (is_first && !sentence.is(0, OPENS_LIST_ITEM))) => {
                Fit::Direct
            }
            _ if is_of_subject && (is_named || is_in_slot) => Fit::Sure,
            _ if (is_named || follows_element)
                && (is_total || is_first || self.units.is_some()) =>
            {
                Fit::Sure
            }
            _ if follows_element && is_in_slot && !is_named => Fit::Sure,
            _ if is_in_slot || is_named || is_total || is_first => Fit::Likely,
            // `Error 404`
            _ if sentence.follows(start, PLAIN | FAULT) && sentence.follows(start, CAPITAL) => {
                Fit::Stray
            }
            _ => Fit::Loose,
        }
    }
}

/// Whether the amount stands where a sentence puts its point: `has 8`, `is 8`, `so 8`, `Legs: 8`.
fn is_in_slot(sentence: &Sentence, start: usize, end: usize) -> bool {
    sentence.is_governed_by(
        start,
        HAVE | IS | COLON | EQUALS | BETWEEN | OF | SO | BUT | FILLER | TOTAL | DOUBT,
    ) || sentence.is(start, HAVE | LACK)
        || (sentence.is_governed_by(start, COMMA | DASH) && sentence.breaks_at(end))
}

/// `5 in total with the spare`, `8 if you leave out the thumbs`.
fn has_condition(sentence: &Sentence, end: usize) -> bool {
    (end..sentence.clause_end(end).min(end + 4))
        .any(|i| sentence.is(i, IF) || sentence.spells(i, &["with"]))
}

/// `Step 1`, `95%`, `one of them`, `one word`.
fn is_no_amount(sentence: &Sentence, i: usize) -> bool {
    let is_one = sentence.words[i].value == 1.0 && !sentence.is(i, DIGITS);
    let is_just_the_one = sentence.follows(i, THE) && sentence.follows(i - 1, ADVERB);
    let is_pronoun = is_one
        && !sentence.is_governed_by(i, HAVE)
        && !is_just_the_one
        && (sentence.follows(i, THE | NO | EACH | RELATIVE | PLAIN | COMPARATIVE | NUMBER)
            || sentence.is(
                i + 1,
                OF | ABSTRACT | AMOUNT | AUXILIARY | NOT | HAVE | ANSWER | IS,
            ));
    is_pronoun
        || (sentence.follows(i, LABEL) && !sentence.follows(i, NAME))
        || sentence.is(i + 1, PERCENT)
}
