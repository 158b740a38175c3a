//! Answers to a question that asks for a name, or for a yes or a no.

use super::candidate::{Candidate, Fit, Reading, Standing};
use super::lexicon::*;
use super::names::{SUBJECTS, Side};
use super::sentences::Sentence;
use super::wording::Table;
use crate::relation::Relation::Same;

/// A name that is given as the answer: `Chile.`, `It's Peru, with 34 million.`
pub fn name(sentence: &Sentence, table: &Table, comparisons: &[Candidate]) -> Option<Candidate> {
    table.sides[0].or(table.sides[1])?;
    let mut start = 0;
    while start < sentence.len() {
        let names = sentence.names(start);
        let end = (start + 1..sentence.len())
            .find(|&i| {
                sentence.names(i) != names
                    && !(sentence.is(i, LIGHT | OF) && sentence.names(i + 1) == names)
            })
            .unwrap_or(sentence.len());
        if let Some(relation) = Side::named_by(names).and_then(|side| table.sides[side as usize])
            && let Some(fit) = fit(sentence, start, end, comparisons)
        {
            return Some(Candidate::new(sentence, start..end, relation.into(), fit));
        }
        start = end;
    }
    None
}

fn fit(sentence: &Sentence, start: usize, end: usize, comparisons: &[Candidate]) -> Option<Fit> {
    let before = sentence.skip_back(start, LIGHT | TYPICAL | LABEL);
    let is_first = sentence.opens_with(before);
    // `Peru is.`, `It by Stephen King`
    let mut after = sentence.skip(end, IS | HAVE | AUXILIARY | CLOSE);
    if sentence.spells(end, &["by"]) {
        after = sentence.skip(end + 1, CAPITAL | ADVERB);
    }
    if sentence.is(after, OPEN) {
        after = (after..after + 20)
            .find(|&i| sentence.is(i, CLOSE))
            .map_or(sentence.len(), |close| close + 1);
    }
    let is_explained =
        sentence.is(after, COMMA | DASH | BECAUSE) || sentence.spells(after, &["with", "at"]);
    if after < sentence.len() && !is_explained {
        return None;
    }
    let next = sentence.skip(after, COMMA | LIGHT | AND | OR);
    let is_listed =
        sentence.names(next) & SUBJECTS != 0 && sentence.breaks_at(sentence.skip(next, NAME));
    // `Peru, with 34 million, is ...` goes on to say something of it.
    let goes_on = (after + 1..sentence.len().min(after + 20))
        .any(|i| sentence.follows(i, COMMA) && sentence.is(i, IS | HAVE | EVENT));
    let has_reason = is_first && sentence.is(sentence.skip(after, COMMA), BECAUSE | AS | DASH);
    let is_compared = !comparisons.is_empty() && !has_reason;
    let is_offered = sentence.follows(before, IS | COLON | SO | FILLER | DOUBT | BUT)
        || (sentence.follows(before, COMMA) && sentence.follows(before - 1, SO | NO | DOUBT));
    match () {
        _ if is_listed
            || goes_on
            || is_compared
            || sentence.is(0, OPENS_LIST_ITEM) && sentence.has(NUMBER) =>
        {
            None
        }
        _ if is_first => Some(Fit::Direct),
        _ if is_offered
            && !sentence.any(
                sentence.clause_start(before - 1)..before,
                NOT | PLAIN | COMPARATIVE,
            ) =>
        {
            Some(Fit::Likely)
        }
        _ => None,
    }
}

/// Names on lines of their own are headings, and no answers, once both facts have one.
#[derive(Default)]
pub struct Headings {
    first: Option<(usize, Reading)>,
}

impl Headings {
    pub fn check(
        &mut self,
        sentence: &Sentence,
        mut name: Candidate,
        found: &mut [Candidate],
    ) -> Candidate {
        let ends_line = sentence
            .stop
            .is_none_or(|stop| &sentence.text[stop.start..stop.end] == "\n");
        if name.fit != Fit::Direct || !(ends_line || sentence.has(NUMBER)) {
            return name;
        }
        let (at, reading) = *self.first.get_or_insert((found.len(), name.reading));
        if reading != name.reading {
            name.fit = Fit::Stray;
            if let Some(first) = found
                .get_mut(at)
                .filter(|first| first.standing == Standing::Stated)
            {
                first.fit = Fit::Stray;
            }
        }
        name
    }
}

/// Adds a yes or a no as the relation that the table gives it. `found[from..]` are the
/// comparisons in its sentence, which it must agree with.
pub fn add_verdict(mut verdict: Candidate, table: &Table, found: &mut Vec<Candidate>, from: usize) {
    let is_no = verdict.reading == Reading::Value(0.0);
    verdict.reading = match (verdict.reading, table.verdicts) {
        (Reading::Value(value), meanings) => {
            meanings[value as usize].map_or(Reading::Nothing, Reading::from)
        }
        (other, _) => other,
    };
    match found[from..]
        .iter()
        .find(|own| own.fit >= Fit::Likely && own.span.start > verdict.span.start)
    {
        // `No, they are the same.`
        Some(stated) if is_no && stated.reading == Same.into() => {}
        Some(stated) if stated.standing == Standing::Stated => {
            found.push(verdict.unless_denied_by(stated))
        }
        _ => found.push(verdict),
    }
}
