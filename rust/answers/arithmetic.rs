//! Sums and products in a sentence. Their operands are steps, and never the answer.

use super::lexicon::*;
use super::sentences::{REACH, Sentence};

/// Whether the sign at `i` is arithmetic. A dash or a slash is only if a result follows.
fn is_operator(sentence: &Sentence, i: usize) -> bool {
    if sentence.is(i, OPERATOR) {
        return match sentence.text_of(i) {
            "±" | "\\pm" => false,
            // `4, plus a spare`
            "plus" | "+" => sentence.any(i + 1..i + 5, NUMBER),
            _ => true,
        };
    }
    sentence.is(i, DASH | HYPHEN | SLASH)
        && sentence.follows(i, NUMBER | CLOSE | NAME | PLAIN)
        && sentence.is(i + 1, NUMBER | OPEN)
        && (sentence.any(i + 2..i + 8, EQUALS)
            || (i + 2..i + 4).any(|verb| {
                yields(sentence, verb) && sentence.is(sentence.skip(verb + 1, LIGHT), NUMBER)
            }))
}

fn yields(sentence: &Sentence, i: usize) -> bool {
    sentence.is(i, EQUALS | IS) || sentence.spells(i, &["gives", "leaves", "yields"])
}

/// Whether the number at `start..end` is added, multiplied or the like.
pub fn is_operand(sentence: &Sentence, start: usize, end: usize) -> bool {
    let mut after = sentence.skip(end, NAME | PLAIN | EACH | PAIR | CLOSE);
    // `5 (left hand) + 5`
    if sentence.is(after, OPEN) && !sentence.is(after + 1, NUMBER) {
        after = sentence.skip(after + 1, NAME | PLAIN | LIGHT | PREPOSITION | CLOSE);
    }
    // `8 legs plus 2 pedipalps` is no sum of legs.
    let adds_other = sentence.spells(after, &["plus"])
        && after > end
        && sentence.is(after + 2, PLAIN)
        && !sentence.is(after + 3, PLAIN | NAME)
        && !sentence.any(after..after + 8, EQUALS | TOTAL);
    let before = sentence.skip_back(start, OPEN | PREPOSITION);
    let is_denominator =
        sentence.follows(start, NUMBER) && sentence.any(start.saturating_sub(5)..start, OPERATOR);
    // `4 suits of 13 cards`
    let is_group_size = start > 2
        && sentence.follows(start, OF)
        && sentence.follows(start - 1, PLAIN)
        && sentence.follows(start - 2, NUMBER);
    (is_operator(sentence, after) && !adds_other)
        || (before > 0 && is_operator(sentence, before - 1))
        || is_denominator
        || is_group_size
        || is_term(sentence, start, end)
}

/// Where the `of` of `the sum of 8 and 4` stands, if no verb lies between it and word `i`.
fn terms_start(sentence: &Sentence, i: usize) -> Option<usize> {
    // A term may have a verb of its own: `the legs that a bee has`, `the year in which he was born`.
    let is_main_verb = |at: usize| {
        sentence.is(at, EQUALS | COLON)
            || (sentence.is(at, HAVE) && !sentence.is(at + 1, AND | IS))
            || (sentence.is(at, IS) && !sentence.is(at + 1, EVENT))
    };
    (i.saturating_sub(3 * REACH)..i)
        .rev()
        .take_while(|&at| !is_main_verb(at))
        .find(|&at| sentence.is(at, OF | BETWEEN) && sentence.follows(at, TOTAL))
}

/// The 8 and the 4 of `the sum of 8 and 4 is 12`.
fn is_term(sentence: &Sentence, start: usize, end: usize) -> bool {
    terms_start(sentence, start).is_some_and(|of| {
        let verb = (end..end + REACH).find(|&at| sentence.is(at, IS | EQUALS));
        verb.is_some_and(|verb| {
            sentence.any(of..verb, AND) && sentence.is(sentence.skip(verb + 1, LIGHT), NUMBER)
        })
    })
}

/// Whether the number at `i` is what some arithmetic comes to.
pub fn is_result(sentence: &Sentence, i: usize) -> bool {
    let link = sentence.skip_back(i, LIGHT | TO);
    link > 0
        && yields(sentence, link - 1)
        && (terms_start(sentence, link - 1).is_some_and(|of| sentence.any(of..link, AND))
            || (sentence.clause_start(link - 1).saturating_sub(3)..link)
                .any(|i| is_operator(sentence, i)))
}

/// `comes to 6`, `adds up to 6`.
pub fn adds_up(sentence: &Sentence, i: usize) -> bool {
    sentence.follows(i, TO)
        && sentence.spells_before(
            sentence.skip_back(i - 1, BOUND),
            &["add", "adds", "adding", "come", "comes", "amounts", "sums"],
        )
}

/// Whether words such as `makes`, `in all` or `together` call the number at `start..end` a total.
pub fn is_called_total(sentence: &Sentence, start: usize, end: usize) -> bool {
    let is_in_all = |i: usize| sentence.spells(i, &["all"]) && sentence.follows(i, PREPOSITION);
    let mut after = end..sentence.clause_end(end).min(end + 4);
    adds_up(sentence, start)
        || sentence.any(sentence.clause_start(start)..start, TOTAL)
        || after.any(|i| sentence.is(i, TOTAL) || is_in_all(i))
}
