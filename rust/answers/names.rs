//! Finding the probe's subjects and elements in a reply.

use super::lexicon::*;
use super::words::Word;
use std::ops::Range;

/// A set of the probe's names. A probe of one fact has only the first two.
pub type Names = u8;
pub const SUBJECT_A: Names = 1;
pub const ELEMENT_A: Names = 2;
pub const SUBJECT_B: Names = 4;
pub const ELEMENT_B: Names = 8;
pub const SUBJECT_C: Names = 16;
pub const BOTH_SUBJECTS: Names = SUBJECT_A | SUBJECT_B;
pub const SUBJECTS: Names = BOTH_SUBJECTS | SUBJECT_C;
pub const ELEMENTS: Names = ELEMENT_A | ELEMENT_B;

/// Bounds the work for each word of a reply.
pub const LONGEST_NAME: usize = 24;

/// Signs that a name may hold, and that a reply may write otherwise or leave out.
pub const SKIPPED: Classes = PUNCTUATION | STOP;
/// Classes that say how a word is written, and not what it means.
const APPEARANCE: Classes = CAPITAL | OPENS_LINE | OPENS_LIST_ITEM;

const TITLES: [&str; 11] = [
    "saint", "sir", "mr", "mrs", "dr", "lord", "lady", "king", "queen", "mount", "mt",
];
/// Before a name, these make it another: `South Sudan`.
const QUALIFIERS: [&str; 7] = [
    "north",
    "south",
    "east",
    "west",
    "new",
    "northern",
    "equatorial",
];

pub struct Name<'a> {
    pub names: Names,
    pub words: &'a [Word],
}

/// Marks the words that repeat a name or a telling part of one. The longest match wins, so
/// `Guinea-Bissau` is not `Guinea`. Marked words lose their own meaning, as `Yes Man` must.
pub fn mark<'a>(
    text: &str,
    words: &mut [Word],
    names: impl Iterator<Item = Name<'a>> + Clone,
    may_be_answer: bool,
) {
    let has_capitals = words.iter().any(|word| word.is(CAPITAL));
    // Most words are in no name, and one bit of their stem shows it.
    let bit = |word: &Word| 1u128 << (word.stem as u64 % 127);
    let stems = names
        .clone()
        .flat_map(|name| name.words)
        .fold(0, |all, word| all | bit(word));
    let mut i = 0;
    while i < words.len() {
        if stems & bit(&words[i]) == 0 {
            i += 1;
            continue;
        }
        let reply = Reply {
            text,
            words,
            has_capitals,
            may_be_answer,
        };
        let (mut best, mut found) = ((0, false), 0);
        for name in names.clone() {
            for from in (0..name.words.len()).filter(|&from| repeats(&words[i], &name.words[from]))
            {
                let Some(own) = reply.matched(i, &name, from) else {
                    continue;
                };
                if own > best {
                    (best, found) = (own, 0);
                }
                if own == best {
                    found |= name.names;
                }
            }
        }
        let end = best.0.max(i + 1);
        if found != 0 {
            claim(&mut words[i..end], found);
        }
        i = end;
    }
}

/// Makes these words a name. An element's keep their topic and grammar: `population`, `each`.
pub fn claim(words: &mut [Word], names: Names) {
    let kept = match names & ELEMENTS {
        0 => APPEARANCE,
        _ => !(NUMBER | DIGITS | COMPARATIVE | SKIPPED | PLAIN),
    };
    for word in words {
        (word.names, word.classes) = (names, word.classes & kept | NAME);
    }
}

/// The stops that end one of these names ask nothing, and end a sentence only before a capital.
pub fn claim_stops(text: &str, words: &mut [Word], names: Names) {
    let is_sign = |word: &&Word| word.is(STOP | CLOSE) && !text[word.start..].starts_with('\n');
    for i in 1..words.len() {
        let name = words[i - 1];
        if name.names & names == 0 || name.key == 0 {
            continue;
        }
        let end = i + words[i..].iter().take_while(is_sign).count();
        for word in &mut words[i..end] {
            word.classes &= !QUESTION_MARK;
        }
        if words
            .get(end)
            .is_some_and(|next| !next.is(CAPITAL | OPENS_LINE | STOP))
        {
            claim(&mut words[i..end], name.names);
        }
    }
}

/// The `by` of `Title by Creator`.
pub fn credits_creator(word: &Word) -> bool {
    word.spells(&["by"]) && !word.is(CAPITAL)
}

/// A proper name has no plural: `Aliens` is not `Alien`.
fn repeats(word: &Word, own: &Word) -> bool {
    word.stem == own.stem && (word.key == own.key || !own.is(CAPITAL))
}

struct Reply<'a> {
    text: &'a str,
    words: &'a [Word],
    has_capitals: bool,
    /// Whether a name on its own could be the answer.
    may_be_answer: bool,
}

impl Reply<'_> {
    /// Where the words from `start` stop repeating the name from `from` on, and if that is all of it.
    fn matched(&self, start: usize, name: &Name, from: usize) -> Option<(usize, bool)> {
        let (mut end, mut to) = (start + 1, from + 1);
        while to < name.words.len() {
            let is_skipped =
                |word: &Word| word.is(SKIPPED) && &self.text[word.start..word.end] != "\n";
            let next = end
                + self.words[end..]
                    .iter()
                    .take(4)
                    .take_while(|word| is_skipped(word))
                    .count();
            if !self
                .words
                .get(next)
                .is_some_and(|word| repeats(word, &name.words[to]))
            {
                break;
            }
            (end, to) = (next + 1, to + 1);
        }
        if to - from == name.words.len() {
            return self.is_whole_name(start, end, name).then_some((end, true));
        }
        if from == 0 && self.is_title(start..end, name, to) {
            return Some((end, true));
        }
        // A part neither opens nor closes with a word such as `of`.
        let is_telling = |word: &Word| {
            word.is(PLAIN | PAIR | DIGITS) || (word.is(CAPITAL) && !word.is(LIGHT | PRONOUN))
        };
        while end > start + 1 && !is_telling(&self.words[end - 1]) {
            end -= 1;
        }
        (is_telling(&self.words[start]) && self.is_part_of_name(start, end, name, from))
            .then_some((end, false))
    }

    /// Whether these words, which repeat the first `length` of `Title by Creator`, give its title.
    fn is_title(&self, said: Range<usize>, name: &Name, length: usize) -> bool {
        if name.names & ELEMENTS != 0 || !name.words[1..=length].iter().any(credits_creator) {
            return false;
        }
        let title = Name {
            names: name.names,
            words: &name.words[..length],
        };
        let (first, last) = (&self.words[said.start], &self.words[said.end - 1]);
        let keeps_capital =
            |word: &Word, own: &Word| word.is(CAPITAL) || !own.is(CAPITAL) || !self.has_capitals;
        // The capital of `Sorry, ...` shows only that a sentence starts.
        let is_opening_word = length == 1
            && !first.is(PLAIN | NUMBER)
            && self.words[..said.start]
                .last()
                .is_none_or(|word| word.is(STOP))
            && self
                .words
                .get(said.end)
                .is_some_and(|next| !next.is(STOP | OPEN | IS | HAVE | EVENT));
        keeps_capital(first, &title.words[0])
            && keeps_capital(last, &title.words[length - 1])
            && !is_opening_word
            && self.is_whole_name(said.start, said.end, &title)
    }

    fn is_whole_name(&self, start: usize, end: usize, name: &Name) -> bool {
        let (word, next) = (&self.words[start], self.words.get(end));
        let previous = start.checked_sub(1).map(|i| &self.words[i]);
        if name.names & ELEMENTS != 0 {
            return true;
        }
        if name.words.len() > 1 || word.is(PLAIN) {
            let runs_on = next.is_some_and(|next| next.is(HYPHEN))
                && self.words.get(end + 1).is_some_and(|word| word.is(CAPITAL));
            let is_qualified =
                previous.is_some_and(|word| word.is(CAPITAL) && word.spells(&QUALIFIERS));
            return !runs_on && !is_qualified;
        }
        // The name is one word with a meaning of its own: `1984`, `It`, `Yes`.
        let is_subject = next.is_some_and(|next| !next.is(SKIPPED | BEFORE_CHRIST | ANNO_DOMINI));
        match word.is(NUMBER | YES | NO) {
            true if word.is(NUMBER) => {
                !previous.is_some_and(|word| {
                    (word.is(PREPOSITION | HAVE | MONTH) || word.is(COMMA) && !self.may_be_answer)
                        && !is_subject
                        || word.spells(&["in"])
                }) && (is_subject || self.may_be_answer)
            }
            true => is_subject || previous.is_some(),
            // Opening a later sentence, `It` is a pronoun.
            false if word.is(PRONOUN) && previous.is_some_and(|word| word.is(STOP)) => {
                !self.text[..word.start].ends_with(char::is_whitespace)
            }
            false => word.is(CAPITAL) || !name.words[0].is(CAPITAL) || !self.has_capitals,
        }
    }

    /// `Dickens` is Charles Dickens, but neither `Charles Darwin` nor `the dickens` is.
    fn is_part_of_name(&self, start: usize, end: usize, name: &Name, from: usize) -> bool {
        let part = &self.words[start..end];
        let is_surname =
            from + 1 == name.words.len() && part[0].is(CAPITAL) && part[0].is(COMPARATIVE);
        if !part
            .iter()
            .any(|word| word.is(PLAIN | PAIR) && word.end > word.start + 1)
            && !is_surname
        {
            return false;
        }
        if name.names & ELEMENTS != 0 || !name.words[from].is(CAPITAL) || !self.has_capitals {
            return true;
        }
        let is_stranger = |word: &Word, gap: &str| {
            gap == " "
                && word.is(PLAIN)
                && word.is(CAPITAL)
                && !word.spells(&TITLES)
                && !name.words.iter().any(|own| repeats(word, own))
        };
        let before = start.checked_sub(1).map(|i| &self.words[i]);
        let gap = |from: usize, to: usize| self.text.get(from..to).unwrap_or("");
        part[0].is(CAPITAL | DIGITS)
            && !before.is_some_and(|word| is_stranger(word, gap(word.end, part[0].start)))
            && !self
                .words
                .get(end)
                .is_some_and(|word| is_stranger(word, gap(self.words[end - 1].end, word.start)))
    }
}

/// One of the two facts of a probe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    A,
    B,
}

impl Side {
    /// The fact that these names point to. A subject tells more than an element.
    pub fn named_by(names: Names) -> Option<Self> {
        match (names & SUBJECTS, names & ELEMENTS) {
            (SUBJECT_A, _) => Some(Self::A),
            (SUBJECT_B, _) => Some(Self::B),
            (_, ELEMENT_A) => Some(Self::A),
            (_, ELEMENT_B) => Some(Self::B),
            _ => None,
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::A => Self::B,
            Self::B => Self::A,
        }
    }
}
