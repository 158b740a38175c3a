//! The words by which a reply marks its answer, corrects itself or announces working.

use super::candidate::{Candidate, Fit, Reading, Standing};
use super::clauses::Role;
use super::lexicon::*;
use super::ranking::{self, Cue};
use super::sentences::Sentence;

/// `Answer:`, `the final answer is`, `<mask> =`.
#[derive(Clone, Copy)]
pub struct Marker {
    pub standing: Standing,
    /// The position of the first word after it.
    pub rest: usize,
}

/// The sentence's last marker.
pub fn find(sentence: &Sentence) -> Option<Marker> {
    (0..sentence.len()).rev().find_map(|i| at(sentence, i))
}

fn at(sentence: &Sentence, i: usize) -> Option<Marker> {
    let standing = match () {
        _ if !sentence.is(i, ANSWER | FINAL | MASK | AMOUNT | ABSTRACT | SO) => return None,
        // `Step 4: Determine the final answer`
        _ if sentence.is(i, ANSWER) && i + 1 == sentence.len() && sentence.is(0, WORKING) => {
            return Some(Marker {
                standing: Standing::Concluded,
                rest: i + 1,
            });
        }
        _ if matches!(sentence.words[i].role, Role::Unclaimed | Role::Support) => return None,
        // `To answer this, ...`, `my first answer was ...`
        _ if sentence.follows(i, TO | OF_TIME | AUXILIARY | FAULT)
            || sentence.spells_before(i, &["previous", "initial", "common"]) =>
        {
            return None;
        }
        _ if sentence.is(i, ANSWER | AMOUNT | SO) && sentence.follows(i, FINAL) => Standing::Final,
        _ if sentence.is(i, FINAL) && sentence.is(i + 1, COLON) => Standing::Final,
        _ if sentence.is(i, ANSWER) => Standing::Marked,
        _ if sentence.is(i, MASK) && sentence.is(i + 1, COLON | EQUALS) => Standing::Marked,
        _ if sentence.is(i, AMOUNT | ABSTRACT) && sentence.follows(i, CORRECT) => {
            Standing::Concluded
        }
        // A heading such as `Conclusion`.
        _ if sentence.is(i, SO) && i == 0 && sentence.skip(1, COLON) == sentence.len() => {
            Standing::Concluded
        }
        _ => return None,
    };
    let is_heading = sentence.skip_back(i, LIGHT | FINAL | CORRECT | PLAIN) == 0 && i < 3;
    if is_heading && (i + 1 == sentence.len() || sentence.is(i + 1, NUMBER | COMPARATIVE)) {
        return Some(Marker {
            standing,
            rest: i + 1,
        });
    }
    let is_link = |i: usize| sentence.is(i, IS | COLON | EQUALS | DASH);
    let link = (i + 1..i + 8).find(|&i| is_link(i) || sentence.is(i, COMMA | NOT | THAN | BUT))?;
    let rest = sentence.skip(link + 1, COLON | IS);
    is_link(link).then_some(Marker { standing, rest })
}

/// Raises the candidate that a marker points to, out of those in the words after it.
pub fn apply(standing: Standing, rest: &Sentence, candidates: &mut Vec<Candidate>, from: usize) {
    let own = &candidates[from..];
    let first_word = rest
        .words
        .get(rest.skip(0, LIGHT | PUNCTUATION))
        .map(|word| word.start);
    let adjacent = own.first().filter(|own| {
        own.fit > Fit::Part && first_word.is_some_and(|start| own.span.start <= start)
    });
    let least = if standing == Standing::Final {
        Fit::Loose
    } else {
        Fit::Likely
    };
    let is_totalled = own
        .iter()
        .any(|own| own.standing == Standing::Totalled && own.fit >= Fit::Likely);
    let chosen = adjacent
        .filter(|own| own.fit == Fit::Direct || !is_totalled)
        .cloned();
    match chosen.or_else(|| ranking::conclusion(own).filter(|own| own.fit >= least)) {
        Some(chosen) => {
            candidates.truncate(from);
            let fit = chosen.fit.max(Fit::Likely);
            candidates.push(Candidate {
                standing,
                fit,
                ..chosen
            });
        }
        // `Final answer: it depends` must not leave a step of the working as the answer.
        None if standing == Standing::Final
            && (rest.has(UNKNOWN | NOT | NUMBER) || rest.len() < 3) =>
        {
            let empty = Candidate::new(rest, 0..rest.len(), Reading::Nothing, Fit::Likely);
            candidates.push(Candidate { standing, ..empty });
        }
        None => {}
    }
}

pub fn add_cues(sentence: &Sentence, is_first: bool, cues: &mut Vec<(usize, Cue)>) {
    // `Wait, did you mean a viola?` doubts the question.
    if sentence.ends_with(QUESTION_MARK) && sentence.words.iter().any(|word| word.spells(&["you"]))
    {
        return;
    }
    if is_first && is_musing(sentence) {
        cues.push((sentence.words[0].start, Cue::Musing));
    }
    for (i, word) in sentence.words.iter().enumerate() {
        let cue = if (word.is(FAULT | CORRECT | NO) && retracts(sentence, i))
            || takes_back(sentence, i)
        {
            Cue::Retraction
        } else if (word.is(DOUBT | WORKING) && doubts(sentence, i))
 // `Six... no, eight.`
 || (sentence.spells(i, &["no"]) && sentence.is(i + 1, COMMA | DASH) && !(is_first && sentence.opens_with(i)) && sentence.clause_start(i) == i)
        {
            Cue::Doubt
        } else if word.is(WORKING)
            || (i == 0 && sentence.spells(0, &["first", "firstly"]) && sentence.len() > 2)
        {
            Cue::Working
        } else {
            continue;
        };
        cues.push((word.start, cue));
    }
}

/// `I take that back`, `make that four`, `no, swap the first two`.
fn takes_back(sentence: &Sentence, i: usize) -> bool {
    (sentence.spells(i, &["take"]) && sentence.spells(i + 2, &["back"]))
        || (sentence.spells(i, &["swap"]) && sentence.clause_start(i) == i)
        || (sentence.spells(i, &["make"])
            && sentence.spells(i + 1, &["that"])
            && sentence.clause_start(i) == i)
}

fn is_musing(sentence: &Sentence) -> bool {
    let opens_by_planning = sentence.is(0, SPEAKER | WORKING)
        && sentence.any(0..3, WORKING)
        && !sentence.is(0, OPENS_LIST_ITEM);
    sentence.any(0..2, MUSING) || sentence.spells(0, &["so"]) || opens_by_planning
}

/// `Correction:`, `that was wrong`, `my mistake`, `that's not right`, `wait, no`.
fn retracts(sentence: &Sentence, i: usize) -> bool {
    if sentence.spells(i, &["no"]) {
        let is_doubt = |i: usize| sentence.is(i, DOUBT) && !sentence.spells(i, &["sorry"]);
        let before = sentence.skip_back(i, COMMA | DASH);
        let after = sentence.skip(i + 1, COMMA | DASH);
        return (before > 0 && is_doubt(before - 1) && sentence.breaks_at(i + 1))
            || sentence.spells(after, &["wait"]);
    }
    let start = sentence.clause_start(i);
    let is_of_itself = sentence.spells(sentence.skip(start, DOUBT | ADVERB), &["that", "i", "my"])
        && i - start < 6
        && !sentence.any(start..i, ABSTRACT);
    match sentence.is(i, FAULT) {
        true if sentence.words[i].role == Role::Unclaimed
            || sentence.any(start..i, NOT | AUXILIARY) =>
        {
            false
        }
        true => {
            is_of_itself
                || (i == start
                    && sentence.spells(i, &["correction", "edit", "oops", "whoops", "scratch"]))
        }
        false => is_of_itself && sentence.is(i, CORRECT) && sentence.is_governed_by(i, NOT),
    }
}

/// `Wait`, `Actually,`, `I mean`, `let me check again`, `on second thought`.
fn doubts(sentence: &Sentence, i: usize) -> bool {
    let opens_clause = sentence.skip(sentence.clause_start(i), OR | AND | MUSING | OPEN) >= i;
    match () {
        _ if sentence.spells(i, &["let"]) => {
            sentence.spells(i + 1, &["me"])
                && sentence.spells(
                    i + 2,
                    &["double", "check", "verify", "correct", "recount", "redo"],
                )
        }
        _ if sentence.spells(i, &["mean", "meant"]) => sentence.follows(i, SPEAKER),
        _ if sentence.spells(i, &["thought", "thoughts"]) => sentence.spells_before(i, &["second"]),
        _ if sentence.spells(i, &["rather"]) => sentence.follows(i, OR),
        _ if sentence.spells(i, &["actually", "hold", "hang"]) => opens_clause,
        _ => sentence.is(i, DOUBT),
    }
}
