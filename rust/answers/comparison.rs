//! Finding the relation in one sentence of a reply.

use super::found::{Found, Rank, Reading};
use super::lexicon::{Tag, key};
use super::probe::{FIRST, Parts, Probe, SECOND};
use super::words::{Word, governor, tag_at};
use crate::relation::Relation::{self, Less, More, Same};

/// How far from a comparative its subjects and its `than` are sought.
const REACH: usize = 24;

/// A sentence without one of these offers no relation.
pub const CUES: [Tag; 3] = [Tag::Comparative, Tag::Multiplier, Tag::Many];

fn is_cue(tag: Tag) -> bool {
    CUES.contains(&tag)
}

pub fn find(words: &[Word], probe: &Probe) -> Option<Found> {
    // One bit for each relation that was said, firmly or loosely.
    let (mut firm, mut loose) = (0u8, 0u8);
    let mut last_cue = 0;
    for i in (0..words.len()).filter(|&i| is_cue(words[i].tag)) {
        if firm != 0 && (last_cue..i).any(|i| explains(words, i)) {
            break;
        }
        last_cue = i;
        let Some((said, is_firm)) = relation_at(words, i) else {
            continue;
        };
        let is_turned = probe.has_names() && is_turned_round(words, i, probe);
        let said = if is_turned { said.mirrored() } else { said };
        *(if is_firm { &mut firm } else { &mut loose }) |= 1 << said as u8;
    }
    let said = if firm != 0 { firm } else { loose };
    let reading = match said.count_ones() {
        1 => Reading::Value(said.trailing_zeros().into()),
        2 => Reading::Conflict,
        // All three are an echo of the options.
        _ => return None,
    };
    let unexplained = || {
        let end = (last_cue..words.len()).find(|&i| explains(words, i));
        &words[..end.unwrap_or(words.len())]
    };
    if probe.is_about_another(words) && probe.is_about_another(unexplained()) {
        return None;
    }
    let is_filled_sentence = || match probe.has_names() {
        true => words.iter().any(|word| probe.parts(word) != 0),
        false => words.iter().any(|word| word.tag == Tag::Typical),
    };
    match firm {
        0 => Found::new(Rank::Loose, reading),
        _ if is_filled_sentence() => Found::new(Rank::Certain, reading),
        _ => Found::new(Rank::Likely, reading),
    }
}

/// Whether an explanation of what went before starts here.
fn explains(words: &[Word], i: usize) -> bool {
    let next = tag_at(words, i + 1);
    match words[i].tag {
        Tag::Because => true,
        Tag::Bracket | Tag::Dash | Tag::Colon => {
            matches!(next, Some(Tag::Article | Tag::The | Tag::Pronoun))
        }
        Tag::Comma => matches!(next, Some(Tag::As | Tag::But | Tag::Filler)),
        _ => false,
    }
}

/// The relation that the word at `i` states, if any, and whether it clearly is a comparison.
fn relation_at(words: &[Word], i: usize) -> Option<(Relation, bool)> {
    let (before, after) = (tag_at(words, i.wrapping_sub(1)), tag_at(words, i + 1));
    let said = [Less, Same, More][usize::from(words[i].value)];
    if words[i].tag == Tag::Many {
        return as_many(words, i).map(|said| (said, true));
    }
    if is_negated(words, i) || is_more_or_less(words, i) {
        return None;
    }
    if words[i].tag == Tag::Multiplier {
        let compares = matches!(after, None | Some(Tag::Than | Tag::To | Tag::The));
        return (compares && before != Some(Tag::Than)).then_some((said, false));
    }
    let is_number = |i: usize| words.get(i).is_some_and(Word::is_number);
    let governed_by = governor(words, i).map(|i| words[i].tag);
    let is_firm = match after {
        // In `3 is more than 2` the order need not be the probe's.
        Some(Tag::Than | Tag::To) => !(is_number(i + 2) && is_number(i.wrapping_sub(2))),
        Some(Tag::Abstract | Tag::Form | Tag::Filler) => return None,
        Some(Tag::Name) => match (governed_by, before) {
            (Some(Tag::Have), Some(Tag::Article)) if said != Same => than_after(words, i).is_some(),
            (Some(Tag::Have | Tag::Is), _) => true,
            // `a lesser kudu`, `the number of lower teeth`
            (_, Some(Tag::Article | Tag::The | Tag::Typical | Tag::Of)) => return None,
            _ => false,
        },
        _ => true,
    };
    Some((said, is_firm))
}

/// `as many`, `twice as many`, `not as many`.
fn as_many(words: &[Word], i: usize) -> Option<Relation> {
    if tag_at(words, i.wrapping_sub(1)) != Some(Tag::As) {
        return None;
    }
    match words.get(i.wrapping_sub(2)) {
        Some(word) if word.tag == Tag::Bound => None,
        Some(word) if word.tag == Tag::Multiplier => {
            let said = [Less, Same, More][usize::from(word.value)];
            (!is_negated(words, i - 2)).then_some(said)
        }
        _ if is_negated(words, i - 1) => Some(Less),
        _ => Some(Same),
    }
}

/// `not more`, `no fewer`, `does not have more`, `is not more or less`.
fn is_negated(words: &[Word], i: usize) -> bool {
    use Tag::*;
    let reaches_past = |tag| {
        matches!(
            tag,
            Usually | Article | The | Have | Is | Or | Comparative | Than | To
        )
    };
    let mut before = words[..i].iter().rev().take(6).map(|word| word.tag);
    matches!(before.find(|&tag| !reaches_past(tag)), Some(Not | No))
}

/// Whether the word is part of `more or less the same`.
fn is_more_or_less(words: &[Word], i: usize) -> bool {
    [i, i.wrapping_sub(2)].iter().any(|&start| {
        let Some([more, or, less, rest @ ..]) = words.get(start..) else {
            return false;
        };
        let is_same = |word: &Word| word.tag == Tag::Comparative && word.value == Same as u8;
        (more.key, or.tag, less.key) == (key("more"), Tag::Or, key("less"))
            && rest.iter().take(2).any(is_same)
    })
}

fn than_after(words: &[Word], i: usize) -> Option<usize> {
    (i + 1..words.len().min(i + REACH)).find(|&i| words[i].tag == Tag::Than)
}

/// Whether the comparison is of the second fact against the first.
fn is_turned_round(words: &[Word], i: usize, probe: &Probe) -> bool {
    let before = sides(words[..i].iter().rev(), probe);
    let after = || than_after(words, i).map_or(0, |than| sides(words[than..].iter(), probe));
    match before {
        SECOND => after() & SECOND == 0,
        0 => after() == FIRST,
        _ => false,
    }
}

/// Which of the two facts these words name, up to the end of their clause.
fn sides<'a>(words: impl Iterator<Item = &'a Word>, probe: &Probe) -> Parts {
    let is_in_clause = |word: &&Word| !matches!(word.tag, Tag::Comma | Tag::But | Tag::Because);
    let mut sides = 0;
    for word in words.take(REACH).take_while(is_in_clause) {
        sides |= match probe.parts(word) {
            side @ (FIRST | SECOND) => side,
            _ => 0,
        };
    }
    sides
}
