//! The verdict that one sentence of a reply gives on whether a premise entails a hypothesis.

use super::found::{Found, Rank, Reading};
use super::lexicon::{Tag, key};
use super::words::{Word, tag_at};

/// What stands in for a quotation, so that the sentence around it keeps its subject.
const QUOTATION: &str = " this ";

/// The reply without the pair's own words, which may well include a yes, a no or a full stop.
pub fn without_quotations(reply: &str, question: &str) -> String {
    let straighten = |text: &str| text.replace(['“', '”'], "\"");
    let (mut reply, question) = (straighten(reply), straighten(question));
    let pair = question.trim().strip_prefix("Does \"");
    let pair = pair.and_then(|pair| pair.strip_suffix("\"?")?.split_once("\" entail \""));
    for text in pair.map_or(vec![], |(premise, hypothesis)| vec![premise, hypothesis]) {
        if reply.len() > text.len() + 2 {
            reply = reply.replace(&format!("\"{text}\""), QUOTATION);
        }
    }
    let parts: Vec<_> = reply.split('"').collect();
    let is_closed = |i: usize| i % 2 == 1 && i + 1 < parts.len();
    let is_whole_reply = parts.len() == 3 && parts[0].is_empty() && parts[2].len() < 2;
    let kept = parts.iter().enumerate().map(|(i, &part)| {
        let is_quotation = is_closed(i) && !is_whole_reply && part.trim().contains(' ');
        if is_quotation { QUOTATION } else { part }
    });
    kept.collect()
}

pub fn find(words: &[Word]) -> Option<Found> {
    let opens = |word: &Word| word.is_punctuation() || is(word, &["well", "so", "therefore", "a"]);
    let words = &words[words.iter().take_while(|word| opens(word)).count()..];
    if let Some(value) = particle(words, 0) {
        let is_joined = matches!(tag_at(words, 1), Some(Tag::Or | Tag::And | Tag::Slash));
        return match is_joined && particle(words, 2).is_some_and(|other| other != value) {
            true => Found::new(Rank::Likely, Reading::Conflict),
            false => Found::new(Rank::Certain, Reading::Value(value)),
        };
    }
    // What follows these is supposed or defined, and not claimed.
    let hedges = [
        "whether",
        "if",
        "when",
        "means",
        "determine",
        "unless",
        "for",
    ];
    let claimed = &words[..words
        .iter()
        .position(|w| is(w, &hedges))
        .unwrap_or(words.len())];
    if let Some(value) = (0..claimed.len()).find_map(|i| stated(claimed, i)) {
        return Found::new(Rank::Likely, Reading::Value(value));
    }
    let last = words.iter().rposition(|word| !word.is_punctuation())?;
    let is_offered = matches!(
        tag_at(words, last.wrapping_sub(1)),
        Some(Tag::Or | Tag::Slash)
    );
    let value = particle(words, last).filter(|_| !is_offered)?;
    Found::new(Rank::Loose, Reading::Value(value))
}

fn is(word: &Word, texts: &[&str]) -> bool {
    let spells = |text: &&str| word.len as usize == text.len() && word.key == key(text);
    texts.iter().any(spells)
}

/// A yes or a no that stands on its own, unlike the no of `no idea`.
fn particle(words: &[Word], at: usize) -> Option<i64> {
    let (word, next) = (words.get(at)?, words.get(at + 1));
    let stands_alone = next.is_none_or(|next| {
        next.is_punctuation()
            || matches!(
                next.tag,
                Tag::Pronoun | Tag::The | Tag::Or | Tag::And | Tag::Because | Tag::Not
            )
    });
    if is(word, &["yes", "yeah", "yep"]) || (stands_alone && is(word, &["true"])) {
        return Some(1);
    }
    (stands_alone && is(word, &["no", "nope", "false"])).then_some(0)
}

/// The verdict in `it does not entail`, `there is no entailment`, `not necessarily` or `it does`.
fn stated(words: &[Word], at: usize) -> Option<i64> {
    let (word, before) = (&words[at], &words[at.saturating_sub(5)..at]);
    let clause = before
        .rsplit(|word| matches!(word.tag, Tag::Comma | Tag::But))
        .next()?;
    let is_denied = clause
        .iter()
        .any(|word| matches!(word.tag, Tag::Not | Tag::No));
    let is_modal = clause
        .iter()
        .any(|word| is(word, &["may", "might", "could"]));
    let is_last = at + 1 == words.len();
    let verbs = [
        "entail", "entails", "entailed", "imply", "implies", "implied", "follow", "follows",
    ];
    let is_there = || clause.iter().any(|word| word.tag == Tag::Is);
    let states = (is(word, &verbs) && !clause.last().is_some_and(|word| word.tag == Tag::As))
        || (is(word, &["entailment"]) && (is_denied || is_there() || words.len() == 1))
        || (is_last && at == 1 && is(word, &["necessarily", "does", "really"]));
    if is_last && word.tag == Tag::Not && at <= 2 && !words[0].is_number() {
        return Some(0);
    }
    (states && !is_modal).then_some(i64::from(!is_denied))
}
