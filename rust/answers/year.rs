//! The years in one sentence: `1836`, `5 October 1836`, `44 BC`, `(1812–1870)`.

use super::candidate::{Candidate, Fit, Reading};
use super::clauses::Role;
use super::lexicon::*;
use super::names::SUBJECTS;
use super::probe::Probe;
use super::sentences::{REACH, Sentence};

pub fn find(sentence: &Sentence, probe: &Probe, found: &mut Vec<Candidate>) {
    let mut i = 0;
    while i < sentence.len() {
        let Some((year, end)) = year_at(sentence, i) else {
            i += 1;
            continue;
        };
        let (reading, end, is_lifespan) = with_second_year(sentence, i, (year, end), probe);
        let mut candidate = Candidate::new(sentence, i..end, reading, fit(sentence, i, end, probe));
        // Dates of birth and death often stand in brackets after a name.
        let is_of_subject =
            sentence.names(sentence.clause_start(i).saturating_sub(2)) & SUBJECTS != 0;
        if sentence.words[i].role == Role::Bracketed
            && is_of_subject
            && (is_lifespan || probe.mentions(event_before(sentence, i)))
        {
            candidate.fit = Fit::Sure;
        }
        found.extend(Some(candidate).filter(|_| !sentence.denies_number(i)));
        i = end;
    }
}

pub fn looks_like_year(sentence: &Sentence, i: usize) -> bool {
    sentence.text_of(i).len() == 4 && (1000.0..2100.0).contains(&sentence.words[i].value)
}

/// Whether the number is the day or the month of a date.
pub fn is_day(sentence: &Sentence, i: usize) -> bool {
    let is_month =
        |i: usize| sentence.is(i, MONTH) && (sentence.is(i, CAPITAL) || !sentence.is(i, AUXILIARY));
    let next = if sentence.is(i, GLUED) {
        sentence.skip(i + 2, OF)
    } else {
        i + 1
    };
    let is_joint = |i: usize| sentence.is(i, HYPHEN | SLASH);
    let is_in_figures = (i.saturating_sub(4)..=i).any(|from| {
        is_joint(from + 1)
            && is_joint(from + 3)
            && [from, from + 2, from + 4]
                .iter()
                .all(|&i| sentence.is(i, DIGITS))
    });
    let has_era = sentence.is(i + 1, BEFORE_CHRIST | ANNO_DOMINI);
    sentence.words[i].value <= 31.0
        && !has_era
        && (is_month(next) || (i > 0 && is_month(i - 1)) || is_in_figures)
}

/// The year that starts at `i`, and the position after it.
fn year_at(sentence: &Sentence, i: usize) -> Option<(f64, usize)> {
    let mut value = sentence.words.get(i).filter(|word| word.is(NUMBER))?.value;
    let mut end = i + 1;
    // `eighteen thirty-six`
    if !sentence.is(i, DIGITS) && (10.0..21.0).contains(&value) && sentence.is(end, NUMBER) {
        (value, end) = (100.0 * value + sentence.words[end].value, end + 1);
    }
    let has_era = sentence.is(end, BEFORE_CHRIST | ANNO_DOMINI);
    let is_counting = sentence.is(end, PERCENT | TIME | PEOPLE)
        || (sentence.is(end, PLAIN)
            && sentence.text_of(end).ends_with('s')
            && !sentence.is(end, CAPITAL));
    let is_dated = sentence.skip_back(i, LIGHT | COLON | ANSWER | FINAL | IS) == 0
        && end == sentence.len()
        && sentence.is(i, DIGITS)
        || sentence.follows(i, ANNO_DOMINI | TIME)
        || (sentence.follows(i, PREPOSITION)
            && sentence.follows(i - 1, EVENT)
            && sentence.breaks_at(end))
        || (sentence.is(end, DASH | HYPHEN | OR) && sentence.is(end + 2, BEFORE_CHRIST));
    let is_year = has_era
        || (!is_counting
            && !sentence.is(i, GLUED)
            && value.abs() < 3000.0
            && (value.abs() >= 100.0 || is_dated));
    if !is_year
        || value.fract() != 0.0
        || value.abs() > 1e9
        || is_day(sentence, i) && !is_dated
        || sentence.follows(i, LABEL)
    {
        return None;
    }
    let year = if sentence.is(end, BEFORE_CHRIST) || sentence.follows(i, BEFORE_CHRIST) {
        -value.abs()
    } else {
        value
    };
    Some((year, end + usize::from(has_era)))
}

/// Two years are a conflict, unless they span a life and its start or its end was asked for.
fn with_second_year(
    sentence: &Sentence,
    start: usize,
    (first, end): (f64, usize),
    probe: &Probe,
) -> (Reading, usize, bool) {
    let and = if sentence.is_governed_by(start, BETWEEN) {
        AND
    } else {
        0
    };
    let joint = sentence.skip(end, DASH | HYPHEN | SLASH | OR | TO | and);
    let mut next = sentence.skip(joint, ADVERB | MONTH | ANNO_DOMINI);
    while next < joint + 4
        && sentence.is(next, NUMBER)
        && is_day(sentence, next)
        && sentence.any(next - 1..next + 2, MONTH)
    {
        next = sentence.skip(next + 1, MONTH | COMMA);
    }
    // `1836/37`
    let is_shortened = joint == end + 1
        && sentence.text_of(next).len() <= 2
        && sentence.is(next, DIGITS)
        && !is_day(sentence, next);
    let second = year_at(sentence, next).or(is_shortened.then_some((first + 1.0, next + 1)));
    let Some((second, second_end)) = second.filter(|_| joint > end) else {
        let is_bound =
            sentence.spells_before(sentence.skip_back(start, ADVERB), &["before", "after"]);
        return (
            if is_bound {
                Reading::Nothing
            } else {
                Reading::Value(first)
            },
            end,
            false,
        );
    };
    let first = if second < 0.0 { -first.abs() } else { first };
    let is_lifespan = sentence.any(end..joint, DASH | HYPHEN | TO)
        && (12.0..125.0).contains(&(second - first))
        && event_before(sentence, start) == 0;
    let reading = match () {
        _ if first == second
            || (is_lifespan && probe.mentions(BIRTH) && !probe.mentions(DEATH)) =>
        {
            Reading::Value(first)
        }
        _ if is_lifespan && probe.mentions(DEATH) => Reading::Value(second),
        _ => Reading::Conflict,
    };
    (reading, second_end, is_lifespan)
}

/// The class of the event that the year at `i` dates, or none.
fn event_before(sentence: &Sentence, i: usize) -> Classes {
    let is_year = |i: usize| sentence.is(i, DIGITS) && sentence.words[i].value > 31.0;
    let nearest = (i.saturating_sub(REACH)..i)
        .rev()
        .take_while(|&i| !is_year(i))
        .find(|&i| sentence.is(i, EVENT));
    nearest.map_or(0, |i| sentence.words[i].classes & EVENT)
}

fn fit(sentence: &Sentence, start: usize, end: usize, probe: &Probe) -> Fit {
    let after = (end..end + 8)
        .take_while(|&i| !sentence.is(i, NUMBER | AND))
        .find(|&i| sentence.is(i, EVENT));
    let event = match event_before(sentence, start) {
        0 => after
            .filter(|_| start < 6)
            .map_or(0, |i| sentence.words[i].classes & EVENT),
        event => event,
    };
    let is_asked =
        probe.mentions(event) || (!probe.mentions(EVENT) && event & (BIRTH | MAKING) != 0);
    let clause = sentence.clause_start(start)..start;
    let is_of_relative = clause.clone().any(|i| {
        sentence.spells(
            i,
            &[
                "father", "mother", "son", "daughter", "wife", "husband", "brother", "sister",
                "author", "director",
            ],
        )
    }) && sentence.spells(clause.start, &["his", "her", "its", "whose"]);
    let is_of_another = probe.known != 0
        && sentence.names_in(clause.clone()) & SUBJECTS == 0
        && clause
            .clone()
            .any(|i| sentence.is(i, PLAIN) && sentence.is(i, CAPITAL) && sentence.is(i + 1, IS));
    match () {
        _ if sentence.skip_back(start, LIGHT | PREPOSITION | TIME | ANNO_DOMINI | OPEN) == 0
            && event == 0
            && sentence.breaks_at(end) =>
        {
            Fit::Direct
        }
        // The `2001` of `2001 was released in 1968`.
        _ if sentence.is(end, IS | EVENT)
            && !sentence.follows(start, PREPOSITION | TIME)
            && sentence.any(end..end + 12, NUMBER) =>
        {
            Fit::Stray
        }
        _ if is_of_relative => Fit::Stray,
        _ if is_of_another => Fit::Loose,
        _ if is_asked => Fit::Sure,
        _ if event & (BIRTH | DEATH) != 0 || (event != 0 && probe.mentions(BIRTH | DEATH)) => {
            Fit::Stray
        }
        _ if event != 0 || (sentence.follows(start, AS | OF) && sentence.any(clause, AS)) => {
            Fit::Loose
        }
        _ => Fit::Likely,
    }
}
