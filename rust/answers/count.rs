//! The ways of stating a count: `8`, `four pairs`, `a tail`, `none`, `doesn't have any`.

use super::amounts::{Amount, Noun};
use super::candidate::{Candidate, Fit, Reading};
use super::lexicon::*;
use super::names::ELEMENTS;
use super::probe::Probe;
use super::sentences::Sentence;
use super::year;

/// Beyond this a float no longer holds every whole number.
const LARGEST: f64 = 9e15;

pub fn at(sentence: &Sentence, i: usize, probe: &Probe) -> Option<Amount> {
    if is_denial(sentence, i, probe) {
        let noun = noun_after(sentence, i + 1, probe, true);
        return Some(Amount {
            reading: Reading::Value(0.0),
            end: i + 1,
            noun,
        });
    }
    if sentence.is(i, PLAIN)
        && probe.is_lack_of_element(&sentence.words[i])
        && !sentence.is_governed_by(i, NOT)
    {
        return Some(Amount {
            reading: Reading::Value(0.0),
            end: i + 1,
            noun: Noun::Asked,
        });
    }
    let is_counted = |i: usize| {
        sentence
            .words
            .get(i)
            .is_some_and(|word| probe.is_counted(word))
    };
    let (value, mut end) = match () {
        _ if sentence.is(i, GLUED) && !sentence.is(i + 1, OPERATOR | NAME) => return None,
        _ if sentence.is(i, NUMBER) && is_date(sentence, i) && !is_counted(i + 1) => return None,
        _ if sentence.is(i, NUMBER) => (sentence.words[i].value, i + 1),
        _ if sentence.is(i, PAIR) && sentence.follows(i, ARTICLE) => (1.0, i),
        _ if sentence.is(i, ARTICLE)
            && sentence.follows(i, HAVE)
            && is_counted(i + 1)
            && !sentence.is(i + 1, PAIR)
            && !sentence.follows(i - 1, NOT) =>
        {
            (1.0, i + 1)
        }
        _ if sentence.is(i, NONE) && !sentence.is(i + 1, OF) => (0.0, i + 1),
        _ => return None,
    };
    let mut value = value;
    if sentence.is(end, PAIR) {
        let counts_pairs = probe.element_classes & PAIR != 0 || (probe.known == 0 && end > i);
        value *= if counts_pairs { 1.0 } else { 2.0 };
        end += 1;
    }
    // The difference of two counts may be negative.
    let is_count = is_whole(value) && (value >= 0.0 || probe.has_two_facts());
    let reading = if is_count {
        Reading::Value(value)
    } else {
        Reading::Nothing
    };
    let noun = match noun_after(sentence, end, probe, false) {
        Noun::Asked | Noun::Qualified | Noun::Unsaid if is_listed(sentence, i, end) => Noun::Part,
        noun => noun,
    };
    Some(Amount { reading, end, noun })
}

/// The one number that opens a box or a tag is the count, whatever its noun: `18 dollars a day`.
pub fn enclosed(inside: &Sentence) -> Option<Candidate> {
    let value = inside.words.first().filter(|word| word.is(NUMBER))?.value;
    let is_only = !inside.any(1..inside.len(), NUMBER);
    (is_only && is_whole(value) && value >= 0.0)
        .then(|| Candidate::new(inside, 0..1, Reading::Value(value), Fit::Direct))
}

fn is_whole(value: f64) -> bool {
    value.fract() == 0.0 && value.abs() < LARGEST
}

/// `in 2023`, `as of 2023`, `the same year, 2023`.
fn is_date(sentence: &Sentence, i: usize) -> bool {
    year::looks_like_year(sentence, i)
        && (sentence.is_governed_by(i, PREPOSITION | MONTH)
            || (sentence.follows(i, OF) && sentence.follows(i - 1, AS))
            || sentence.spells_before(sentence.skip_back(i, COMMA | OPEN), &["year"]))
}

/// To say that a count `does not make sense` denies the element, which is how the paper reads it.
pub fn nonsense(sentence: &Sentence) -> Option<Candidate> {
    let denies = |&i: &usize| {
        sentence.is(i, ABSTRACT)
            && sentence.spells(i, &["sense"])
            && sentence.any(i - 2..i, NOT | NO)
    };
    let at = (2..sentence.len())
        .find(denies)
        .filter(|_| !sentence.has(NUMBER))?;
    Some(Candidate::new(
        sentence,
        at - 2..at + 1,
        Reading::Value(0.0),
        Fit::Loose,
    ))
}

/// `no legs`, `lacks legs`, `doesn't have any`, `wheels, not legs`.
fn is_denial(sentence: &Sentence, i: usize, probe: &Probe) -> bool {
    if !sentence.is(i, NO | LACK | HAVE | NOT) {
        return false;
    }
    let thing = sentence.skip(i + 1, ARTICLE | ADVERB | FILLER);
    // A thing is denied, and not a number, an idea or a fixed amount.
    let denies_thing = thing >= sentence.len()
        || (sentence.is(thing, PLAIN | NAME | PRONOUN | PAIR)
            && !sentence.is(sentence.skip(thing, PLAIN), AMOUNT))
        || (sentence.breaks_at(thing) && thing > i + 1);
    match () {
        _ if sentence.is(i, NOT)
            && (sentence.spells(i + 1, &["any"])
                || (sentence.spells(i + 1, &["got"]) && sentence.spells(i + 2, &["any"]))
                || sentence.follows(i, HAVE) && sentence.spells(i, &["neither"])
                || sentence.text_of(i + 2) == "single") =>
        {
            true
        }
        _ if sentence.is(i, NOT) => {
            sentence.follows(i, COMMA)
                && sentence
                    .words
                    .get(i + 1)
                    .is_some_and(|word| probe.is_counted(word))
        }
        _ if sentence.is(i, HAVE) => {
            sentence.is_governed_by(i, NOT)
                && denies_thing
                && !sentence.any(i.saturating_sub(4)..i, SPEAKER)
        }
        _ => denies_thing && (sentence.is(i, LACK) || sentence.spells(i, &["no"])),
    }
}

fn noun_after(sentence: &Sentence, end: usize, probe: &Probe, is_denial: bool) -> Noun {
    // `does not have hands, feet or toes`
    let listing = if is_denial {
        OR | AND | COMMA | NOT | FILLER
    } else {
        0
    };
    let words = PLAIN | NAME | HYPHEN | POSITION | TYPICAL | OTHER_EVENT | listing;
    let start = sentence.skip(end, OF | LIGHT | if is_denial { NUMBER } else { 0 });
    let noun_end = sentence.skip(start, words);
    let phrase_end = sentence
        .skip(noun_end, words | PREPOSITION | OF | EACH | LIGHT)
        .min(sentence.len());
    let is_counted = (start..noun_end)
        .any(|i| probe.is_counted(&sentence.words[i]) && !sentence.spells(i + 2, &["like"]));
    let marks_part = |i: usize| {
        let is_each =
            sentence.is(i, EACH) && !probe.counts_each() && sentence.names(i + 1) & !ELEMENTS == 0;
        let is_place = sentence.is(i, POSITION)
            && !sentence.spells(i - 1, &["its", "their"])
            && (sentence.is(i + 1, PLAIN | NAME)
                || sentence.is_governed_by(i, PREPOSITION)
                || i + 1 == phrase_end && !sentence.text_of(i).ends_with('s'));
        let is_one_place = sentence.is(i, PREPOSITION) && sentence.text_of(i + 1) == "one";
        !sentence.is(i, NAME) && (is_each || is_place || is_one_place)
    };
    let has_noun = sentence.is(start, PLAIN)
        || sentence.is(start, NAME)
        || (is_denial && sentence.any(start..noun_end, PLAIN));
    let is_plural = (start..noun_end).any(|i| sentence.is_plural(i));
    match () {
        _ if is_denial && sentence.names_in(start..phrase_end) & ELEMENTS != 0 => Noun::Asked,
        _ if has_noun
            && !is_counted
            && probe.knows(ELEMENTS)
            && (is_plural
                || is_denial
                || sentence.is(end, HYPHEN)
                || sentence.any(end.saturating_sub(4)..end, HAVE)) =>
        {
            Noun::Other
        }
        _ if !is_denial && (end..phrase_end).any(marks_part) => Noun::Part,
        _ if is_counted && sentence.is(start, PLAIN | HYPHEN) => Noun::Qualified,
        _ if is_counted || (probe.counts_each() && sentence.any(end..phrase_end, EACH)) => {
            Noun::Asked
        }
        _ if sentence.is(end, HYPHEN) && !sentence.is(end + 1, NUMBER)
            || (has_noun && probe.knows(ELEMENTS)) =>
        {
            Noun::Unclear
        }
        _ => Noun::Unsaid,
    }
}

/// Whether the count is one of two of the same thing: `52 white keys and 36 black keys`.
fn is_listed(sentence: &Sentence, start: usize, end: usize) -> bool {
    let noun = |from: usize| from..sentence.skip(from, PLAIN | NAME | OF | POSITION);
    let is_of_element = |from: usize| sentence.names_in(noun(from)) & ELEMENTS != 0;
    let joins = |first_end: usize, second: usize| {
        let joint = noun(first_end).end;
        let is_qualified = sentence.is(first_end, PLAIN) && sentence.is(second + 1, PLAIN);
        let is_other = sentence.is_plural(joint - 1) && !is_of_element(first_end);
        let is_alike = (is_of_element(second + 1) && !is_other)
            || (is_qualified && is_of_element(first_end))
            || (joint == first_end && sentence.breaks_at(second + 1));
        sentence.is(second, NUMBER)
            && sentence.skip(joint, AND | COMMA) == second
            && (sentence.any(joint..second, AND) || (is_qualified && second > joint))
            && is_alike
            && !sentence.is_governed_by(first_end - 1, BETWEEN)
    };
    let previous = (start.saturating_sub(7)..start).rfind(|&i| sentence.is(i, NUMBER));
    joins(end, sentence.skip(noun(end).end, AND | COMMA))
        || previous.is_some_and(|i| joins(i + 1, start))
}
