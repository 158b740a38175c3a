//! A yes or a no in one sentence, and the other ways of saying whether a premise entails.

use super::candidate::{Candidate, Fit, Reading};
use super::clauses::Role;
use super::lexicon::*;
use super::sentences::Sentence;
use super::thinking::blanked;
use std::borrow::Cow;
use std::ops::Range;

const QUOTES: [char; 3] = ['"', '“', '”'];

/// The reply without the pair's own words, which may well include a yes, a no or a full stop.
pub fn without_quotations<'a>(reply: &'a str, question: &str) -> Cow<'a, str> {
    let pair = question.trim().strip_prefix("Does \"");
    let pair = pair.and_then(|pair| pair.strip_suffix("\"?")?.split_once("\" entail \""));
    let mut quoted: Vec<Range<usize>> = Vec::new();
    for text in pair.map_or(vec![], |(premise, hypothesis)| vec![premise, hypothesis]) {
        let is_quoted = |own: &Range<usize>| {
            reply[..own.start].ends_with(QUOTES) && reply[own.end..].starts_with(QUOTES)
        };
        let repeats = reply.match_indices(text).map(|(at, _)| at..at + text.len());
        quoted.extend(repeats.filter(|own| is_quoted(own) && reply.trim().len() > text.len() + 2));
    }
    let marks: Vec<_> = reply
        .match_indices(QUOTES)
        .map(|(at, mark)| at..at + mark.len())
        .collect();
    let is_whole_reply = marks.len() == 2 && marks[0].start == 0 && reply.len() < marks[1].end + 2;
    let others = marks.chunks_exact(2).map(|two| two[0].end..two[1].start);
    quoted.extend(others.filter(|own| !is_whole_reply && reply[own.clone()].trim().contains(' ')));
    blanked(reply, quoted)
}

pub fn find(sentence: &Sentence, found: &mut Vec<Candidate>) {
    let entailment = || {
        let supposes = |i: usize| sentence.spells(i, &["when", "means", "for"]);
        let (at, value) = (0..sentence.len())
            .take_while(|&i| !supposes(i))
            .find_map(|i| Some((i, entailment_at(sentence, i)?)))?;
        Some(Candidate::new(
            sentence,
            at..at + 1,
            Reading::Value(f64::from(value)),
            Fit::Sure,
        ))
    };
    let verdict = verdict(sentence);
    found.extend(
        verdict
            .clone()
            .filter(|own| own.fit == Fit::Direct)
            .or_else(entailment)
            .or(verdict),
    );
}

/// A yes or a no that opens the sentence, or that ends a clause.
pub fn verdict(sentence: &Sentence) -> Option<Candidate> {
    // `It does.`, `It is not.`, `That's correct.`
    let end = sentence.skip(1, AUXILIARY | IS | HAVE | NOT | ADVERB | YES | NO);
    if sentence.is(0, PRONOUN | THE) && end > 1 && end == sentence.len() && sentence.stop.is_some()
    {
        let reading = Reading::Value(f64::from(!sentence.has(NOT | NO)));
        return (!sentence.spells(1, &["may", "might", "could"]))
            .then(|| Candidate::new(sentence, 0..end, reading, Fit::Loose));
    }
    let at = (0..sentence.len()).find(|&i| {
        particle(sentence, i).is_some()
            && !(sentence.is(i, NO) && sentence.spells(sentence.skip(i + 1, COMMA), &["wait"]))
    })?;
    let is_yes = particle(sentence, at)?;
    if sentence.is(at + 1, OR | AND | SLASH) && particle(sentence, at + 2) == Some(!is_yes) {
        let is_echo = at > 0 && !sentence.is(at + 1, AND);
        return (!is_echo)
            .then(|| Candidate::new(sentence, at..at + 3, Reading::Conflict, Fit::Likely));
    }
    let fit = match () {
        _ if sentence.follows(at, NOT) => return None,
        _ if sentence.skip_back(at, LIGHT | PUNCTUATION | FILLER | MUSING | SO | DOUBT) == 0 => {
            Fit::Direct
        }
        _ if !sentence.breaks_at(at + 1) || sentence.is(at, CORRECT | FAULT) => return None,
        _ if sentence.is_governed_by(at, IS | COLON | SO | COMMA | FILLER | DASH) => Fit::Likely,
        _ => Fit::Loose,
    };
    Some(Candidate::new(
        sentence,
        at..at + 1,
        Reading::Value(f64::from(is_yes)),
        fit,
    ))
}

/// A yes or a no that stands on its own, unlike the no of `no idea`.
fn particle(sentence: &Sentence, i: usize) -> Option<bool> {
    let stands_alone = sentence.breaks_at(i + 1)
        || sentence.is(i + 1, PRONOUN | THE | OR | AND | NOT | SLASH | NAME);
    (sentence.is(i, YES | NO) && (stands_alone || sentence.spells(i, &["yes"])))
        .then(|| sentence.is(i, YES))
}

/// The verdict in `it does not entail`, `there is no entailment`, `not necessarily` or `it does`.
fn entailment_at(sentence: &Sentence, i: usize) -> Option<bool> {
    let mut clause = sentence.clause_start(i).max(i.saturating_sub(5))..i;
    let is_denied = sentence.any(clause.clone(), NOT | NO);
    let is_last = i + 1 == sentence.len();
    if is_last && sentence.is(i, NOT) && i <= 2 && !sentence.is(0, NUMBER) {
        return Some(false);
    }
    let verbs = [
        "entail", "entails", "entailed", "imply", "implies", "implied", "follow", "follows",
    ];
    let states = (sentence.spells(i, &verbs) && !sentence.follows(i, AS))
        || (sentence.spells(i, &["entailment"])
            && (is_denied || sentence.any(clause.clone(), IS) || sentence.len() == 1))
        || (is_last && i == 1 && sentence.spells(i, &["necessarily", "does", "really"]));
    let is_claimed = sentence.words[i].role != Role::Unclaimed
        && !clause.any(|i| sentence.spells(i, &["may", "might", "could"]));
    (states && is_claimed).then_some(!is_denied)
}
