//! Splitting words into sentences, and looking around in one.

use super::clauses::{self, Role};
use super::lexicon::*;
use super::names::Names;
use super::words::Word;
use std::cell::LazyCell;
use std::ops::Range;

/// How many words away from a value its context is sought. This keeps reading linear.
pub const REACH: usize = 30;

#[derive(Clone, Copy)]
pub struct Sentence<'a> {
    pub text: &'a str,
    pub words: &'a [Word],
    /// The sign that ends it, unless the text ends first.
    pub stop: Option<&'a Word>,
}

/// Prepares words for `split`.
pub fn analyse(text: &str, words: &mut Vec<Word>, is_cut_off: bool) {
    drop_list_numbers(text, words, is_cut_off);
    for sentence in words.split_mut(|word| word.is(STOP)) {
        clauses::assign_roles(text, sentence);
    }
}

pub fn split<'a>(text: &'a str, words: &'a [Word]) -> impl Iterator<Item = Sentence<'a>> {
    words
        .split_inclusive(|word| word.is(STOP))
        .map(move |words| match words {
            [words @ .., stop] if stop.is(STOP) => Sentence {
                text,
                words,
                stop: Some(stop),
            },
            _ => Sentence {
                text,
                words,
                stop: None,
            },
        })
}

/// Drops the `1.` and `2)` that number a list.
fn drop_list_numbers(text: &str, words: &mut Vec<Word>, is_cut_off: bool) {
    let mut last = 0.0;
    let mut has_items = false;
    let has_second = LazyCell::new(|| {
        ["2. ", "2) ", "2: ", "2.*"]
            .iter()
            .any(|second| text.contains(second))
    });
    for i in 0..words.len().saturating_sub(1) {
        let word = words[i];
        if !word.is(DIGITS) || !words[i + 1].is(STOP | CLOSE | COLON) {
            continue;
        }
        let rest = text[word.end..].strip_prefix(['.', ')', ':']);
        let has_text = words.get(i + 2).is_some_and(|next| !next.is(STOP));
        // The bracket of `(1)`.
        let first = i - usize::from(i > 0 && words[i - 1].is(OPEN));
        let opens_line = words[first].is(OPENS_LINE);
        let opens_sentence = opens_line || first == 0 || words[first - 1].is(STOP);
        let is_item = rest
            .is_some_and(|rest| rest.starts_with([' ', '*']) || (is_cut_off && rest.is_empty()))
            && (has_text || is_cut_off)
            && match word.value {
                // A reply that opens with `1.` may just be saying one.
                1.0 if first == 0 => is_cut_off || *has_second,
                1.0 => opens_line || (opens_sentence && *has_second),
                value => opens_sentence && value == last + 1.0,
            };
        if is_item {
            (last, has_items) = (word.value, true);
            (words[first].classes, words[i + 1].classes) = (0, 0);
            words[i].classes = STOP;
            if let Some(first) = words.get_mut(i + 2) {
                first.classes |= OPENS_LINE | OPENS_LIST_ITEM | WORKING;
            }
        }
    }
    if has_items {
        words.retain(|word| word.classes != 0);
    }
}

impl<'a> Sentence<'a> {
    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// False where there is no such word.
    pub fn is(&self, i: usize, classes: Classes) -> bool {
        self.words.get(i).is_some_and(|word| word.is(classes))
    }

    pub fn follows(&self, i: usize, classes: Classes) -> bool {
        i > 0 && self.is(i - 1, classes)
    }

    pub fn any(&self, range: Range<usize>, classes: Classes) -> bool {
        range.into_iter().any(|i| self.is(i, classes))
    }

    pub fn has(&self, classes: Classes) -> bool {
        self.any(0..self.len(), classes)
    }

    pub fn ends_with(&self, classes: Classes) -> bool {
        self.stop.is_some_and(|stop| stop.is(classes))
    }

    pub fn text_of(&self, i: usize) -> &'a str {
        self.words
            .get(i)
            .map_or("", |word| &self.text[word.start..word.end])
    }

    #[inline(always)]
    pub fn spells(&self, i: usize, spellings: &[&str]) -> bool {
        self.words.get(i).is_some_and(|word| word.spells(spellings))
    }

    #[inline(always)]
    pub fn spells_before(&self, i: usize, spellings: &[&str]) -> bool {
        i > 0 && self.spells(i - 1, spellings)
    }

    /// Judged by its spelling alone, so `walks` is too.
    pub fn is_plural(&self, i: usize) -> bool {
        let text = self.text_of(i);
        text.ends_with(['s', 'S']) || text.ends_with("ae") || self.spells(i, &["feet", "teeth"])
    }

    pub fn names(&self, i: usize) -> Names {
        self.words.get(i).map_or(0, |word| word.names)
    }

    /// The names among these words.
    pub fn names_in(&self, range: Range<usize>) -> Names {
        range.fold(0, |names, i| names | self.names(i))
    }

    /// The first position from `i` on that is not in these classes.
    pub fn skip(&self, i: usize, classes: Classes) -> usize {
        (i..i + REACH)
            .find(|&i| !self.is(i, classes))
            .unwrap_or(i + REACH)
    }

    /// The start of the run of words in these classes that ends at `i`.
    pub fn skip_back(&self, i: usize, classes: Classes) -> usize {
        let first = i.saturating_sub(REACH);
        (first..i)
            .rev()
            .find(|&i| !self.is(i, classes))
            .map_or(first, |i| i + 1)
    }

    /// Whether the word before `i` is in these classes, looking past adverbs and articles.
    pub fn is_governed_by(&self, i: usize, classes: Classes) -> bool {
        self.follows(self.skip_back(i, LIGHT), classes)
    }

    /// Whether the clause ends before word `i`.
    pub fn breaks_at(&self, i: usize) -> bool {
        i >= self.len()
            || self.is(
                i,
                COMMA | COLON | DASH | OPEN | CLOSE | BECAUSE | BUT | SO | WHILE | ALTHOUGH,
            )
    }

    /// Where the clause that holds word `i` starts. It runs through any brackets before `i`.
    pub fn clause_start(&self, i: usize) -> usize {
        let first = i.saturating_sub(REACH);
        let is_bracketed = |i: usize| self.words[i].role == Role::Bracketed;
        let is_inside = i < self.len() && is_bracketed(i);
        let ends_clause = |&at: &usize| match is_bracketed(at) {
            true if !is_inside => false,
            // `and` joins clauses only after a verb, unlike in `a spider and a dog have`.
            _ if self.is(at, AND) => {
                self.any(at.saturating_sub(7)..at, HAVE | IS | NUMBER)
                    && !self.any(at.saturating_sub(5)..at, BETWEEN)
            }
            // `A spider therefore has`
            _ if self.is(at, SO) && self.follows(at, NAME | PLAIN) && self.is(at + 1, HAVE) => {
                false
            }
            _ => self.breaks_at(at) && !self.is(at, CLOSE),
        };
        (first..i)
            .rev()
            .find(ends_clause)
            .map_or(first, |at| at + 1)
    }

    pub fn clause_end(&self, i: usize) -> usize {
        (i..i + REACH)
            .find(|&i| self.breaks_at(i))
            .unwrap_or(i + REACH)
    }

    /// The clause that holds word `i`, as a sentence of its own.
    pub fn clause(&self, i: usize) -> Self {
        Self {
            words: &self.words[self.clause_start(i)..self.clause_end(i + 1).min(self.len())],
            ..*self
        }
    }

    /// Whether word `i` follows `rather than` or `instead of`.
    pub fn passes_over(&self, i: usize) -> bool {
        self.follows(i, THAN | OF) && self.spells_before(i - 1, &["rather", "instead"])
    }

    /// `not six`, `doesn't have 6`, `rather than 6`.
    pub fn denies_number(&self, i: usize) -> bool {
        let before = self.skip_back(i, LIGHT | HAVE | IS);
        self.is(i, NUMBER) && (self.follows(before, NOT) || self.passes_over(before))
    }

    /// Whether only light words stand before `i`, as in `Probably 8`.
    pub fn opens_with(&self, i: usize) -> bool {
        self.skip_back(i, LIGHT | PUNCTUATION | MUSING | FILLER) == 0
    }

    /// The bytes of the reply that these words cover.
    pub fn span(&self, range: Range<usize>) -> Range<usize> {
        self.words[range.start].start
            ..self.words[range.end.clamp(range.start + 1, self.len()) - 1].end
    }

    pub fn from(&self, i: usize) -> Self {
        Self {
            words: &self.words[i.min(self.len())..],
            ..*self
        }
    }
}
