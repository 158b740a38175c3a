//! The commonest replies, read without cutting them into words: a lone value, or the sentence to
//! the letter with a value for its mask. The full rules give the same answers, more slowly.

use super::Kind;
use super::lexicon::{Tag, key, look_up};
use crate::relation::Relation;
use memchr::memchr;

const MASK: &str = "<mask>";

pub fn read(kind: Kind, reply: &str, sentence: &str) -> Option<i64> {
    if reply.len() <= "seventeen.".len() {
        return lone_value(kind, reply.trim_end_matches('.'));
    }
    let mask = memchr(b'<', sentence.as_bytes())?;
    let (before, after) = (&sentence[..mask], sentence[mask..].strip_prefix(MASK)?);
    let (opening, rest) = without_label(reply).split_at_checked(before.len())?;
    let (slot, rest) = rest.split_at(rest.bytes().position(|byte| byte == b' ')?);
    let is_filled = after.ends_with('.')
        && without_preposition(rest).starts_with(without_preposition(after))
        && (opening == before || opening.eq_ignore_ascii_case(before));
    let slot = slot.trim_matches(['<', '>', '*', '"']);
    lone_value(kind, slot).filter(|_| is_filled)
}

/// Without an opening such as `Answer: ` or `User 1: `.
fn without_label(reply: &str) -> &str {
    let Some(colon) = reply.bytes().take(10).position(|byte| byte == b':') else {
        return reply;
    };
    let word = reply[..colon].trim_end_matches(|c: char| c.is_ascii_digit() || c == ' ');
    match look_up(key(word), word.len()).0 {
        Tag::Answer | Tag::Role => reply[colon + 1..].trim_ascii_start(),
        _ => reply,
    }
}

/// Models choose their own for form B's `to/than`.
fn without_preposition(text: &str) -> &str {
    let mut prepositions = [" than ", " to/than ", " to ", " as "].iter();
    let rest = prepositions.find_map(|preposition| text.strip_prefix(preposition));
    rest.unwrap_or(text)
}

fn lone_value(kind: Kind, word: &str) -> Option<i64> {
    let (tag, value) = look_up(key(word), word.len());
    match (kind, tag, word) {
        (Kind::Relation, Tag::Comparative, _) | (Kind::Count, Tag::Numeral, _) => {
            Some(value.into())
        }
        (Kind::Relation, _, "<") => Some(Relation::Less as i64),
        (Kind::Relation, _, "=") => Some(Relation::Same as i64),
        (Kind::Relation, _, ">") => Some(Relation::More as i64),
        (Kind::Count, ..) => word.parse::<u32>().ok().map(i64::from),
        _ => None,
    }
}
