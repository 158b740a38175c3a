//! What a comparing word says of its first term against its second, and if it is to the point.

use super::lexicon::*;
use super::names::{ELEMENTS, SUBJECTS};
use super::probe::Probe;
use super::sentences::Sentence;
use super::wording::{RELATIONS, Wording};
use crate::relation::Relation::{self, Less, More, Same};

/// A word in its sentence, under one probe.
pub struct Comparative<'a> {
    pub sentence: &'a Sentence<'a>,
    pub at: usize,
    pub probe: &'a Probe,
    pub wording: &'a Wording,
}

impl Comparative<'_> {
    pub fn said(&self) -> Option<Relation> {
        let Self {
            sentence,
            at,
            wording,
            ..
        } = *self;
        if !wording.is_comparative(&sentence.words[at]) {
            return multiple_at(sentence, at).filter(|_| !wording.is_of_time);
        }
        let said = wording.meaning(sentence, at)?;
        if is_idiom(sentence, at) || self.is_in_other_respect() || self.is_of_other_noun() {
            return None;
        }
        if denies_both_ways(sentence, at) {
            return Some(Same);
        }
        // `outnumbered by`
        let is_passive = sentence.is(at, TRANSITIVE) && sentence.spells(at + 1, &["by"]);
        let said = if is_passive { said.mirrored() } else { said };
        match is_negated(sentence, at) {
            true => (wording.lacks_same && said != Same).then(|| said.mirrored()),
            false => Some(said),
        }
    }

    /// Whether the word at `i` is a way of naming what the probe asks about.
    fn is_asked(&self, i: usize) -> bool {
        let Self {
            sentence, probe, ..
        } = *self;
        sentence.is(i, NAME | AMOUNT | TOTAL | PAIR)
            || sentence.spells(i, &["size"])
            || (sentence.is(i, PEOPLE) && probe.mentions(PEOPLE))
            || (sentence.is(i, SIZE) && probe.mentions(SIZE | OF_SIZE))
            || (sentence.is(i, TIME | EVENT) && self.wording.is_of_time)
    }

    /// `died first` of a birth, `larger in area` of a population, `is smaller` of a count or a year.
    fn is_in_other_respect(&self) -> bool {
        let Self {
            sentence,
            at,
            probe,
            ..
        } = *self;
        let word = &sentence.words[at];
        let clause = sentence.clause(at);
        let event = (sentence.clause_start(at)..at)
            .map(|i| &sentence.words[i])
            .rfind(|word| word.is(EVENT));
        let is_other_event = event.is_some_and(|word| {
            word.is(DEATH | OTHER_EVENT) && !probe.mentions(word.classes & EVENT)
        });

        let respect = at
            + if sentence.spells(at + 2, &["terms"]) {
                4
            } else {
                2
            };
        let respect = sentence.skip(respect, LIGHT | TOTAL);
        let is_other_measure = sentence.spells(at + 1, &["in", "by"])
            && sentence.is(respect, SIZE | VARIANT)
            && !self.is_asked(respect);

        let names = clause.names_in(0..clause.len());
        let is_of_bulk = probe.mentions(AMOUNT | MANY)
            && word.spells(&["smaller", "larger", "bigger"])
            && names & SUBJECTS != 0
            && names & ELEMENTS == 0
            && !clause.has(AMOUNT | NUMBER | HAVE);

        let is_of_amount = word.is(LESS | MORE) && !word.is(OF_TIME | OF_AGE | SYMBOL | LISTED);
        let is_timeless = self.wording.is_of_time
            && is_of_amount
            && sentence.len() > 2
            && !clause.has(TIME)
            && !probe.has_word(word);
        is_other_event || is_other_measure || is_of_bulk || is_timeless
    }

    /// `more feathers`, `more famous`, `the same thing`.
    fn is_of_other_noun(&self) -> bool {
        let Self {
            sentence,
            at,
            probe,
            ..
        } = *self;
        let next = at + 1;
        let has_noun = sentence.is(next, PLAIN | ABSTRACT | FILLER | TIME | WORKING | UNKNOWN)
            && !sentence.spells(next, &["compared", "when", "if", "here"]);
        if !has_noun
            || sentence.is(at, SYMBOL | TRANSITIVE)
            || (next..=sentence.skip(next, PLAIN)).any(|i| self.is_asked(i))
        {
            return false;
        }
        let is_had = sentence.is_governed_by(at, HAVE);
        // `the larger country`
        let is_kind_of_subject = probe.knows(SUBJECTS)
            && sentence.follows(at, THE)
            && !is_had
            && !sentence.spells(at, &["more", "less", "same"])
            && !sentence.is(next, SIZE | VARIANT);
        let may_be_element = !probe.knows(ELEMENTS)
            && is_had
            && sentence.is(next, PLAIN)
            && !sentence.follows(at, THE | ARTICLE);
        // `more expensive`, if the question has it too.
        !(is_kind_of_subject || may_be_element || probe.has_word(&sentence.words[next]))
    }
}

/// `more precisely`, `tell me more`, `4 or more`, `his first novel`, `"less": false`.
fn is_idiom(sentence: &Sentence, i: usize) -> bool {
    if sentence.is(i + 1, HYPHEN) || (sentence.is(i + 1, COLON) && sentence.is(i + 2, NO)) {
        return true;
    }
    // `the same for all guitars`
    if sentence.is(i, SAME) && sentence.spells(i + 1, &["for"]) && !sentence.is(i + 2, BOTH | EACH)
    {
        return true;
    }
    if sentence.spells(i, &["first", "last"]) && !sentence.is(i, LISTED) {
        return (i == 0 && sentence.len() > 1)
            || sentence.is(i + 1, PLAIN | EVENT | DOUBT)
            || (sentence.is(i + 1, NAME | AMOUNT | PREPOSITION)
                && sentence.follows(i, THE | IS | ADVERB));
    }
    sentence.spells(i, &["more", "less"])
        && ((sentence.is(i + 1, ADVERB) && sentence.text_of(i + 1).ends_with("ly"))
            || sentence.spells(i + 1, &["about"])
            || (sentence.is(i + 1, OF) && sentence.is(i + 2, ARTICLE))
            || (sentence.follows(i, OR) && sentence.follows(i - 1, NUMBER))
            || (sentence.follows(i, IS) && sentence.spells_before(i - 1, &["what"]))
            || sentence.follows(i, SPEAKER)
            || is_of_speaker(sentence, i)
            || sentence.spells_before(
                i,
                &["know", "knowing", "learn", "explain", "care", "once", "any"],
            ))
}

/// `let me think a bit more`, but not `I think more` or `I'd go with less`.
fn is_of_speaker(sentence: &Sentence, i: usize) -> bool {
    let (lead, clause) = (sentence.clause_start(i)..i, sentence.clause(i));
    let before = sentence.skip_back(i, ADVERB | NUMBER);
    let is_offered = sentence.follows(before, IS | HAVE | ANSWER | INSTRUCT | TO | AS)
        || lead
            .clone()
            .any(|i| sentence.spells(i, &["mean", "meant", "make", "call"]))
        || sentence.spells_before(before, &["with", "for", "get", "towards", "toward"])
        || (sentence.follows(before, OPINION) && !sentence.any(lead.clone(), NOT | WORKING));
    sentence.any(lead, SPEAKER) && !clause.has(NAME) && !is_offered
}

/// A reply that opens with `No more, no less`. Later on, that may only stress one count.
fn denies_both_ways(sentence: &Sentence, i: usize) -> bool {
    let denial = sentence.skip(i + 1, COMMA | AND);
    let is_pair = |a, b| sentence.is(i, a) && sentence.is(denial + 1, b);
    let opens_reply = || {
        let before = &sentence.text[..sentence.words[0].start];
        i == 1 && before.rfind(char::is_alphanumeric).is_none()
    };
    sentence.follows(i, NO | NOT)
        && sentence.is(denial, NO | NOT)
        && (is_pair(MORE, LESS) || is_pair(LESS, MORE))
        && denial + 2 == sentence.len()
        && opens_reply()
}

/// `not more`, `no fewer`, `does not have more`, `neither of them has more`.
pub fn is_negated(sentence: &Sentence, i: usize) -> bool {
    let before = sentence.skip_back(i, LIGHT | HAVE | IS | EVENT);
    (sentence.follows(before, NOT | NO) && !sentence.follows(before, LISTED))
        || sentence.passes_over(before)
        || (sentence.is(i, LESS | MORE) && sentence.spells(sentence.clause_start(i), &["neither"]))
}

/// `as many`, `twice as many`, `not as tall`, `half the number`.
fn multiple_at(sentence: &Sentence, i: usize) -> Option<Relation> {
    if !(sentence.is(i, MANY | SIZE | PEOPLE) && sentence.follows(i, AS)) {
        let is_last = i + 1 == sentence.len() && (i == 0 || sentence.is_governed_by(i, IS));
        let compares = (sentence.is(i + 1, THE | THAN) || is_last) && !sentence.follows(i, THAN);
        return factor_at(sentence, i).filter(|_| compares && !is_negated(sentence, i));
    }
    let is_inexact = sentence.follows(i - 1, BOUND | PERCENT | NUMBER | PLAIN)
        || sentence.spells_before(i - 1, &["nearly", "almost"]);
    match i.checked_sub(2).and_then(|i| factor_at(sentence, i)) {
        Some(said) => (!is_negated(sentence, i - 2)).then_some(said),
        None if is_negated(sentence, i - 1) => Some(Less),
        None => (!is_inexact).then_some(Same),
    }
}

/// `twice`, `half`, `0.5 times`.
fn factor_at(sentence: &Sentence, i: usize) -> Option<Relation> {
    if sentence.is(i, MULTIPLE) && sentence.follows(i, NUMBER) {
        let factor = sentence.words[i - 1].value;
        return Some(RELATIONS[usize::from(factor >= 1.0) + usize::from(factor > 1.0)]);
    }
    sentence
        .is(i, MULTIPLE)
        .then_some(More)
        .or(sentence.is(i, FRACTION).then_some(Less))
}

/// Whether the word at `i` says that two values are equal, without a comparative.
pub fn says_equal(sentence: &Sentence, i: usize, probe: &Probe) -> bool {
    let end = sentence.clause_end(i + 1);
    let verb = (i..end)
        .find(|&i| sentence.is(i, HAVE | IS | EQUALS))
        .filter(|_| !sentence.follows(i, HAVE | IS));
    let value = sentence.skip(
        verb.unwrap_or(i) + 1,
        ADVERB | TO | EQUALS | EVENT | PREPOSITION | AMOUNT,
    );
    let is_each = sentence.is(i, EACH)
        && sentence.is(i + 1, HAVE)
        && (i == 0 || sentence.follows(i, PRONOUN));
    if sentence.is(i, BOTH) || is_each {
        // `Both have four.`
        let is_of_other = sentence.is(value + 1, AND | OR | LESS | MORE)
            || (sentence.is(value + 1, PLAIN) && probe.knows(ELEMENTS));
        (sentence.is(value, NUMBER | NONE) || sentence.spells(value, &["no"])) && !is_of_other
    } else if sentence.spells(i, &["neither"]) {
        // `Neither has any.`
        let is_of_element =
            sentence.names_in(value..end) & ELEMENTS != 0 || sentence.spells(value, &["any"]);
        let has_none = verb.is_some_and(|verb| sentence.is(verb, HAVE))
            && is_of_element
            && !sentence.any(i..end, COMPARATIVE | NUMBER);
        // `Neither has more.`, `Neither is larger than the other.`
        let rest = sentence.skip(value + 1, NAME);
        let is_unbeaten = verb.is_some_and(|verb| !sentence.any(i + 1..verb, NOT | PLAIN))
            && sentence.is(value, LESS | MORE)
            && !sentence.is(value, OF_SIZE | OF_TIME | OF_AGE)
            && (rest == end || (sentence.is(rest, THAN) && sentence.spells(rest + 2, &["other"])));
        has_none || is_unbeaten
    } else if sentence.is(i, AUXILIARY) {
        // `A dog has four, and so does a car.`
        sentence.spells_before(i, &["so", "as"])
            && sentence.any(i.saturating_sub(6)..i, NUMBER)
            && sentence.names_in(i..end) & SUBJECTS != 0
    } else {
        // `Four each.`, `no difference`
        (sentence.is(i, EACH) && sentence.len() == 2 && sentence.follows(i, NUMBER))
            || (sentence.spells(i, &["difference"]) && sentence.follows(i, NO))
    }
}
