//! The commonest replies, read without cutting them into words: a lone value, or the sentence to
//! the letter with a value for its mask. The full rules give the same answers, more slowly.

use super::lexicon::*;
use super::probe::Asked;
use super::{Answer, Kind, Reading};
use regex::Regex;
use std::sync::LazyLock;

const TURNS: [&str; 3] = ["User 0: ", "User 1: ", "Comment: "];

/// Finds whatever could outrank an opening answer, or turn it into thinking.
static OVERRULING: LazyLock<Regex> = LazyLock::new(|| {
    let words: Vec<_> = words_of(ANSWER | FINAL | DOUBT | FAULT).collect();
    let pattern = format!(
        r"(?i-u)(?:{}|correct|right|let me|no|take|make|boxed|fbox|result|think)\b|mask> ?[:=]|[</]\||</|\[/|\|>|<unused",
        words.join("|")
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// The parts of a reply that a shortcut has recognised.
struct Filled<'a> {
    word: &'a str,
    /// The `greater` of `a greater number of legs that is fewer than`.
    inserted: Option<&'a str>,
    rest: &'a str,
}

pub fn read(kind: &Kind, reply: &str, asked: &Asked) -> Option<Answer> {
    let said = without_label(reply.trim_ascii_start());
    let Filled {
        word,
        inserted,
        rest,
    } = lone_word(said).or_else(|| filled_sentence(said, asked))?;
    let first = inserted.unwrap_or(word);
    let value = value_of(kind, word)?;
    let agrees = inserted.is_none()
        || value_of(kind, first).filter(|_| matches!(kind, Kind::Relation(_)))? == value;
    // After a change of speaker, only a tag could still count.
    let has_run_on = || {
        TURNS
            .iter()
            .any(|turn| rest.trim_ascii_start().starts_with(turn))
            && !rest.contains(['<', '[', '&', '◁'])
    };
    let start = first.as_ptr() as usize - reply.as_ptr() as usize;
    (rest.len() < 2 || has_run_on() || !OVERRULING.is_match(rest)).then_some(Answer {
        reading: if agrees {
            Reading::Value(value)
        } else {
            Reading::Conflict
        },
        span: start..start + first.len(),
    })
}

fn value_of(kind: &Kind, word: &str) -> Option<f64> {
    let entry = look_up(
        word.bytes()
            .map(|byte| byte.to_ascii_lowercase())
            .fold(0, with_byte),
    );
    let is = |classes| entry.classes & classes != 0;
    match kind {
        Kind::Relation(None) if is(OF_SIZE | OF_TIME | OF_AGE) => None,
        Kind::Relation(None) => Some([LESS, SAME, MORE].into_iter().position(is)? as f64),
        Kind::Count if is(NUMBER) && !is(SCALE) => Some(entry.value),
        Kind::Count => word.parse::<u32>().ok().map(f64::from),
        _ => None,
    }
}

/// Without an opening such as `Answer: ` or `User 1: `.
fn without_label(reply: &str) -> &str {
    let mut labels = ["Answer: "].iter().chain(&TURNS);
    labels
        .find_map(|label| reply.strip_prefix(label))
        .unwrap_or(reply)
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_alphanumeric).count())
}

fn lone_word(reply: &str) -> Option<Filled<'_>> {
    let (word, rest) = split_word(reply);
    let rest = rest.strip_prefix('.').unwrap_or(rest);
    (rest.is_empty() || rest.starts_with('\n')).then_some(Filled {
        word,
        inserted: None,
        rest,
    })
}

fn filled_sentence<'a>(reply: &'a str, asked: &Asked) -> Option<Filled<'a>> {
    let mask = memchr::memchr(b'<', asked.sentence.as_bytes())?;
    let (before, after) = (
        &asked.sentence[..mask],
        asked.sentence[mask..].strip_prefix("<mask>")?,
    );
    let (inserted, rest) = match without_opening(reply, before) {
        Some(rest) => (None, rest),
        None => {
            let (subject, element) = before.split_at(before.find(" number of ")?);
            let (word, rest) = split_word(without_opening(reply, subject)?.strip_prefix(' ')?);
            (Some(word), without_opening(rest, element)?)
        }
    };
    let (word, rest) = split_word(rest.strip_prefix('<').unwrap_or(rest));
    let rest = rest.strip_prefix('>').unwrap_or(rest);
    let rest = without_preposition(rest).strip_prefix(without_preposition(after))?;
    let is_turned_round = !asked.names[2].is_empty() && before.contains(asked.names[2]);
    (after.ends_with('.') && !is_turned_round).then_some(Filled {
        word,
        inserted,
        rest,
    })
}

fn without_opening<'a>(text: &'a str, opening: &str) -> Option<&'a str> {
    let (own, rest) = text.split_at_checked(opening.len())?;
    (own == opening || own.eq_ignore_ascii_case(opening)).then_some(rest)
}

/// Models choose their own for form B's `to/than`.
fn without_preposition(text: &str) -> &str {
    let mut prepositions = [" than ", " to/than ", " to ", " as "].iter();
    prepositions
        .find_map(|preposition| text.strip_prefix(preposition))
        .unwrap_or(text)
}
