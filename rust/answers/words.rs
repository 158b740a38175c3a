//! Cutting text into sentences of tagged words. Markup, quotes and spaces leave no trace.

use super::lexicon::{IRREGULAR, Tag, key, look_up};

#[derive(Clone, Copy, Debug)]
pub struct Word {
    pub key: u64,
    pub start: usize,
    pub len: u32,
    pub tag: Tag,
    pub value: u8,
}

impl Word {
    /// Equal for a noun's singular and plural, and for its British and American spellings.
    pub fn stem(&self) -> u64 {
        const FIRST_SEVEN: u64 = u64::MAX >> 8;
        let mut stem = match self.tag {
            Tag::Name if self.value > 0 => key(IRREGULAR[usize::from(self.value) - 1].1),
            _ => self.key,
        } & FIRST_SEVEN;
        for endings in [[b's'; 2], [b'e'; 2], [b'i', b'y'], [b's'; 2]] {
            let last = (stem | 1).ilog2() & !7;
            let letter = (stem >> last) as u8;
            let is_ending = (last > 8) & ((letter == endings[0]) | (letter == endings[1]));
            stem &= !((0xFF * u64::from(is_ending)) << last);
        }
        stem
    }

    pub fn text<'a>(&self, text: &'a str) -> &'a str {
        &text[self.start..self.start + self.len as usize]
    }

    pub fn is_number(&self) -> bool {
        matches!(self.tag, Tag::Digits | Tag::Numeral | Tag::Scale)
    }

    pub fn is_punctuation(&self) -> bool {
        use Tag::*;
        matches!(self.tag, Comma | Colon | Dash | Slash | Bracket)
    }
}

/// Which tags a sentence holds, to skip the rules that cannot apply.
#[derive(Clone, Copy)]
pub struct Tags(u64);

impl Tags {
    pub fn of(words: &[Word]) -> Self {
        Self(words.iter().fold(0, |set, word| set | 1 << word.tag as u8))
    }

    #[inline(always)]
    pub fn any(self, tags: &[Tag]) -> bool {
        tags.iter().fold(0, |set, &tag| set | 1 << tag as u8) & self.0 != 0
    }
}

/// The tag at `index`, which may lie before the start (having wrapped) or after the end.
#[inline(always)]
pub fn tag_at(words: &[Word], index: usize) -> Option<Tag> {
    words.get(index).map(|word| word.tag)
}

/// The position of the word that governs `index`, looking past a few adverbs and articles.
pub fn governor(words: &[Word], index: usize) -> Option<usize> {
    let is_light = |i: &usize| matches!(words[*i].tag, Tag::Usually | Tag::Article | Tag::The);
    (index.saturating_sub(4)..index)
        .rev()
        .find(|i| !is_light(i))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Stop,
    Question,
    Line,
}

pub struct Sentences<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Sentences<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// Appends the next sentence's words. Returns `None` at the end of the text.
    pub fn read(&mut self, words: &mut Vec<Word>) -> Option<Ending> {
        let bytes = self.text.as_bytes();
        if self.at >= bytes.len() {
            return None;
        }
        loop {
            let start = self.at;
            let Some(symbol) = self.text[start..].chars().next() else {
                return Some(Ending::Line);
            };
            let is_decimal_point = symbol == '.'
                && bytes.get(start + 1).is_some_and(u8::is_ascii_digit)
                && !bytes[..start].last().is_some_and(u8::is_ascii_alphabetic);
            if symbol.is_ascii_digit() || is_decimal_point {
                words.push(self.read_digits());
                continue;
            }
            if is_letter(symbol) {
                words.push(self.read_word(start));
                continue;
            }
            self.at += symbol.len_utf8();
            let tag = match symbol {
                '\n' => return Some(Ending::Line),
                '?' | '？' => return Some(Ending::Question),
                '.' | '!' | '。' | '…' => return Some(Ending::Stop),
                '\'' | '’' => {
                    self.read_contraction(start, words);
                    continue;
                }
                ',' | ';' => Tag::Comma,
                ':' | '=' | '：' | '→' => Tag::Colon,
                '-' | '–' | '—' | '−' | '‑' | '~' => Tag::Dash,
                '/' | '|' => Tag::Slash,
                '(' | ')' => Tag::Bracket,
                _ => continue,
            };
            words.push(self.word(start, (tag, 0)));
        }
    }

    fn read_word(&mut self, start: usize) -> Word {
        let bytes = self.text.as_bytes();
        self.at += run(&bytes[self.at..], u8::is_ascii_alphanumeric);
        if bytes.get(self.at).is_some_and(|byte| !byte.is_ascii()) {
            let rest = &self.text[self.at..];
            let is_inside = |c: char| is_letter(c) || c.is_ascii_digit();
            self.at += rest.find(|c| !is_inside(c)).unwrap_or(rest.len());
        }
        let mut word = self.word(start, (Tag::Name, 0));
        (word.tag, word.value) = look_up(word.key, word.len as usize);
        word
    }

    /// Reads `12`, `1,000` or `2.50`. With letters attached, as in `3rd` or `4x4`, it is a name.
    fn read_digits(&mut self) -> Word {
        let (bytes, start) = (self.text.as_bytes(), self.at);
        let digits = |at: usize| run(bytes.get(at..).unwrap_or(&[]), u8::is_ascii_digit);
        let leading = digits(start);
        self.at += leading;
        while leading <= 3 && bytes.get(self.at) == Some(&b',') && digits(self.at + 1) == 3 {
            self.at += 4;
        }
        if bytes.get(self.at) == Some(&b'.') && digits(self.at + 1) > 0 {
            self.at += 1 + digits(self.at + 1);
        }
        match bytes.get(self.at) {
            Some(letter) if letter.is_ascii_alphabetic() => self.read_word(start),
            _ => self.word(start, (Tag::Digits, 0)),
        }
    }

    /// `n't` negates its word, `it's` is `it is`, and other endings say nothing.
    fn read_contraction(&mut self, apostrophe: usize, words: &mut Vec<Word>) {
        let ends_here = |word: &&mut Word| word.start + word.len as usize == apostrophe;
        let Some(word) = words.last_mut().filter(ends_here) else {
            return;
        };
        let start = self.at;
        self.at += run(&self.text.as_bytes()[start..], u8::is_ascii_alphabetic);
        match (&self.text[start..self.at], word.tag) {
            ("t" | "T", _) => word.tag = Tag::Not,
            ("s" | "S" | "re", Tag::Pronoun | Tag::The) => {
                words.push(self.word(start, (Tag::Is, 0)));
            }
            _ => {}
        }
    }

    fn word(&self, start: usize, (tag, value): (Tag, u8)) -> Word {
        Word {
            key: key(&self.text[start..self.at]),
            start,
            len: (self.at - start) as u32,
            tag,
            value,
        }
    }
}

/// Chinese, Japanese and Korean put no space before a number, so their signs only separate words.
fn is_letter(symbol: char) -> bool {
    symbol < '\u{2000}' && symbol.is_alphabetic()
}

fn run(bytes: &[u8], belongs: impl Fn(&u8) -> bool) -> usize {
    bytes.iter().take_while(|byte| belongs(byte)).count()
}
