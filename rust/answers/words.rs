//! Cutting text into words and signs. Markdown, quotes, LaTeX and colour codes leave no trace.

use super::clauses::Role;
use super::enclosures::{self, within};
use super::lexicon::*;
use super::names::{Names, SUBJECTS};
use super::numbers;
use std::ops::Range;
use unicode_normalization::char::{decompose_compatible, is_combining_mark};

#[derive(Clone, Copy, Debug, Default)]
pub struct Word {
    /// Byte offsets in the text.
    pub start: usize,
    pub end: usize,
    pub key: Key,
    pub stem: Key,
    pub classes: Classes,
    /// Of a number, its value. Of a `LISTED` word, its relation's code.
    pub value: f64,
    pub names: Names,
    pub role: Role,
}

impl Word {
    /// Whether the word is in any of these classes.
    pub fn is(&self, classes: Classes) -> bool {
        self.classes & classes != 0
    }

    /// Whether it is one of these words, which are in lower case, and no part of a subject's name.
    #[inline(always)]
    pub fn spells(&self, spellings: &[&str]) -> bool {
        self.names & SUBJECTS == 0 && spellings.iter().any(|own| self.key == key(own))
    }
}

/// Replaces `words` with those of `text[from..]`.
pub fn read(text: &str, from: usize, words: &mut Vec<Word>) {
    words.clear();
    let mut cutter = Cutter {
        text,
        at: from,
        words,
        pending: OPENS_LINE,
    };
    while let Some(sign) = text[cutter.at..].chars().next() {
        cutter.step(sign);
    }
    numbers::join(text, words);
}

struct Cutter<'a> {
    text: &'a str,
    at: usize,
    words: &'a mut Vec<Word>,
    /// Classes that the next word takes from where it stands.
    pending: Classes,
}

impl<'a> Cutter<'a> {
    #[inline(always)]
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn follows(&self, classes: Classes) -> bool {
        self.words.last().is_some_and(|word| word.is(classes))
    }

    fn push(&mut self, range: Range<usize>, classes: Classes) -> &mut Word {
        let classes = classes | std::mem::take(&mut self.pending);
        self.words.push(Word {
            start: range.start,
            end: range.end,
            classes,
            ..Word::default()
        });
        let last = self.words.len() - 1;
        &mut self.words[last]
    }

    fn step(&mut self, sign: char) {
        let start = self.at;
        if sign == ' ' {
            self.at += 1;
        } else if is_letter(sign) {
            self.read_word(sign.is_uppercase());
        } else if let Some((value, end)) = numbers::in_digits(self.text, start) {
            let is_glued = self.text[end..].starts_with(|c: char| c.is_ascii_alphabetic());
            self.at = end;
            let classes = NUMBER | DIGITS | if is_glued { GLUED } else { 0 };
            self.push(start..end, classes).value = value;
        } else if let Some(enclosure) = enclosures::at(self.text, start) {
            self.at = enclosure.end;
            self.push(enclosure.content, enclosure.classes);
        } else {
            self.at += sign.len_utf8();
            let classes = self.read_sign(sign, start);
            if classes != 0 {
                self.push(start..self.at, classes);
            }
            if sign == '\n' {
                self.pending = OPENS_LINE;
            }
        }
    }

    fn read_word(&mut self, is_capital: bool) {
        let start = self.at;
        let mut key = self.read_letters(0);
        // `B.C.` and `e.g.` are one word.
        if self.at == start + 1 {
            while matches!(self.rest().as_bytes(), [b'.', letter, rest @ ..]
                if letter.is_ascii_alphabetic() && !rest.first().is_some_and(u8::is_ascii_alphabetic))
            {
                self.at += 1;
                key = self.read_letters(key);
            }
        }
        let entry = look_up(key);

        let word = self.push(
            start..self.at,
            entry.classes | if is_capital { CAPITAL } else { 0 },
        );
        (word.key, word.stem, word.value) = (key, entry.stem, entry.value);
    }

    /// Adds letters to a key, in lower case and without their accents.
    fn read_letters(&mut self, mut key: Key) -> Key {
        // `K2` is one word. The `x` of `4x2` ends at the digit, as do Chinese and Japanese words.
        let follows_digit = self.text.as_bytes()[..self.at]
            .last()
            .is_some_and(u8::is_ascii_digit);
        let takes_digits = !follows_digit && self.rest().starts_with(|c: char| c < '\u{2000}');
        for byte in self.rest().bytes().take_while(u8::is_ascii_alphabetic) {
            (key, self.at) = (with_byte(key, byte.to_ascii_lowercase()), self.at + 1);
        }
        for sign in self.rest().chars() {
            if sign.is_ascii_alphabetic() || (sign.is_ascii_digit() && takes_digits) {
                key = with_byte(key, sign.to_ascii_lowercase() as u8);
            } else if !sign.is_ascii() && (is_letter(sign) || is_combining_mark(sign)) {
                decompose_compatible(sign, |part| {
                    for lower in part.to_lowercase().filter(|&c| !is_combining_mark(c)) {
                        key = lower.encode_utf8(&mut [0; 4]).bytes().fold(key, with_byte);
                    }
                });
            } else if !matches!(sign, '²' | '³') {
                break;
            }
            self.at += sign.len_utf8();
        }
        key
    }

    /// The classes of a sign, or none if it says nothing.
    fn read_sign(&mut self, sign: char, start: usize) -> Classes {
        let opens_line = self.pending & OPENS_LINE != 0;
        let next = self.rest().chars().next().unwrap_or('\n');
        let previous = self.text[..start].chars().next_back().unwrap_or('\n');
        match sign {
            '-' | '*' | '•' | '+' | '–' if opens_line && next == ' ' => {
                self.pending |= OPENS_LIST_ITEM;
                0
            }
            '>' if opens_line && next == ' ' && !self.rest().trim_start().is_empty() => 0,
            '.' if self.ends_abbreviation(start) => 0,
            '\n' | '.' | '!' | '。' | '…' => STOP,
            '?' | '？' => STOP | QUESTION_MARK,
            ',' if opens_json_field(self.rest()) => STOP,
            ',' | '，' => COMMA,
            ';' => COMMA | BUT,
            ':' | '：' => COLON,
            '-' | '=' if next == '>' => self.skipping(1, COLON | SO),
            '→' | '⇒' | '⟹' | '∴' => COLON | SO,
            '-' | '‑' | '‐' if previous.is_alphanumeric() && next.is_alphanumeric() => HYPHEN,
            '-' | '‑' | '‐' | '–' | '—' | '−' => DASH,
            '~' if next == '~' => {
                let struck = within(&self.rest()[1..], 200).find("~~");
                self.skipping(struck.map_or(0, |length| length + 3), 0)
            }
            '~' if previous.is_ascii_digit() => DASH,
            '/' => SLASH,
            '|' => COLON,
            '(' => OPEN,
            ')' => CLOSE,
            '[' => self.read_citation(),
            '%' => PERCENT,
            '#' if next.is_ascii_digit() && !opens_line => LABEL,
            '+' | '×' | '÷' | '·' | '⋅' | '±' => OPERATOR,
            '*' if self.follows(NUMBER | CLOSE) && multiplies(previous, self.rest()) => OPERATOR,
            '=' => self.skipping(usize::from(next == '='), SYMBOL | SAME | EQUALS),
            '≈' => EQUALS,
            '<' | '>' if next == '=' => self.skipping(1, BOUND),
            '≤' | '≥' => BOUND,
            '<' => self.read_angle_bracket(),
            '>' if previous.is_alphanumeric() && !next.is_alphanumeric() => 0,
            '>' | '＞' => SYMBOL | MORE,
            '＜' => SYMBOL | LESS,
            '&' if self.rest().starts_with("lt;") => self.skipping(3, SYMBOL | LESS),
            '&' if self.rest().starts_with("gt;") => self.skipping(3, SYMBOL | MORE),
            '&' if previous == ' ' && next == ' ' => AND,
            '\\' => self.read_command(),
            // The power of a unit, as in `km^2`.
            '^' => self.skipping(
                run(self.rest(), |b| b.is_ascii_digit() || b"{-".contains(&b)),
                0,
            ),
            '\'' | '’' if previous.is_alphabetic() => self.read_contraction(),
            '\x1b' => self.skipping(colour_code_length(self.rest()), 0),
            _ => 0,
        }
    }

    fn skipping(&mut self, bytes: usize, classes: Classes) -> Classes {
        self.at += bytes;
        classes
    }

    fn ends_abbreviation(&self, stop: usize) -> bool {
        let [.., before, word] = self.words[..] else {
            return self.follows(ABBREVIATION);
        };
        // Also the `b.` of `(b. 1812)`.
        let is_initial =
            (word.is(CAPITAL) || before.is(OPEN) && !word.is(NUMBER)) && word.end == word.start + 1;
        let is_dotted =
            self.text[word.start..word.end].contains('.') && !word.is(NUMBER | ENCLOSED);
        let goes_on = !self
            .rest()
            .trim_start_matches(' ')
            .starts_with(char::is_uppercase);
        word.end == stop
            && (word.is(ABBREVIATION) || is_initial || (is_dotted && goes_on))
            && !(is_initial && before.is(NUMBER | COLON | IS))
    }

    /// Passes over the `[1]` of `eight legs [1]`.
    fn read_citation(&mut self) -> Classes {
        let digits = run(self.rest(), |byte| byte.is_ascii_digit());
        let cites = (1..3).contains(&digits)
            && self.rest()[digits..].starts_with(']')
            && self.pending & OPENS_LINE == 0
            && !self.follows(COLON | IS | HAVE | EQUALS);
        self.skipping(if cites { digits } else { 0 }, 0)
    }

    /// A mask, a special token, an HTML tag, brackets around a value, or "less than".
    fn read_angle_bracket(&mut self) -> Classes {
        let rest = self.rest();
        let is_inside = |byte: &u8| byte.is_ascii_alphanumeric() || b"/|_:".contains(byte);
        let length = rest.bytes().take(40).take_while(is_inside).count();
        let inside = &rest[..length];
        if length == 0 || !rest[length..].starts_with('>') {
            let is_bracket = rest.starts_with(char::is_alphabetic);
            return if is_bracket { 0 } else { SYMBOL | LESS };
        }
        let entry = look_up(inside.bytes().fold(0, with_byte));
        let ends = [
            "|im_end|",
            "|endoftext|",
            "|eot_id|",
            "|return|",
            "/s",
            "end_of_turn",
        ];
        match inside {
            _ if inside.eq_ignore_ascii_case("mask") => self.skipping(length + 1, MASK),
            _ if ends.contains(&inside) => self.skipping(length + 1, STOP | END_OF_TURN),
            _ if entry.classes & (COMPARATIVE | NUMBER | YES | NO | NONE) != 0 => 0,
            _ if inside.starts_with(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit()) => 0,
            _ => self.skipping(length + 1, 0),
        }
    }

    fn read_command(&mut self) -> Classes {
        let name = &self.rest()[..run(self.rest(), |byte| byte.is_ascii_alphabetic())];
        let classes = match name {
            "times" | "cdot" | "div" | "frac" | "dfrac" | "tfrac" | "sqrt" | "binom" | "pm" => {
                OPERATOR
            }
            "lt" | "textless" => SYMBOL | LESS,
            "gt" | "textgreater" => SYMBOL | MORE,
            "le" | "leq" | "ge" | "geq" => BOUND,
            "ne" | "neq" => NOT,
            "approx" => EQUALS,
            "Rightarrow" | "rightarrow" | "implies" | "therefore" | "to" => COLON | SO,
            // A line break inside a JSON string.
            _ if name.starts_with('n') => return self.skipping(1, STOP),
            "" => {
                return self.skipping(
                    usize::from(self.rest().starts_with(['(', ')', '[', ',', ';', '!'])),
                    0,
                );
            }
            _ => 0,
        };
        self.skipping(name.len(), classes)
    }

    /// `n't` negates its word, `it's` is `it is`, and the apostrophe of `O'Neill` says nothing.
    fn read_contraction(&mut self) -> Classes {
        let ending = &self.rest()[..run(self.rest(), |byte| byte.is_ascii_alphabetic())];
        let classes = match ending {
            "t" | "T" => NOT,
            "s" | "S" if self.follows(PRONOUN | THE | ANSWER | FILLER | ASK) => IS,
            "re" | "m" => IS,
            "s" | "S" | "d" | "ll" | "ve" => 0,
            _ => return 0,
        };
        if let Some(word) = self.words.last_mut().filter(|_| classes == NOT) {
            word.classes = word.classes & (OPENS_LINE | CAPITAL) | NOT;
            return self.skipping(1, 0);
        }
        self.skipping(ending.len(), classes)
    }
}

fn is_letter(sign: char) -> bool {
    sign.is_ascii_alphabetic() || (sign >= 'À' && sign.is_alphabetic())
}

fn run(text: &str, belongs: impl Fn(u8) -> bool) -> usize {
    text.bytes().take_while(|&byte| belongs(byte)).count()
}

/// Whether an asterisk stands evenly between two numbers, as Markdown's never does.
fn multiplies(previous: char, rest: &str) -> bool {
    let rest = if previous == ' ' {
        rest.strip_prefix(' ')
    } else {
        Some(rest)
    };
    previous != '*'
        && rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit() || c == '('))
}

fn opens_json_field(text: &str) -> bool {
    text.trim_ascii_start()
        .strip_prefix('"')
        .is_some_and(|field| {
            let name = run(field, |byte| {
                byte.is_ascii_alphanumeric() || b"_ ".contains(&byte)
            });
            field[name..].starts_with("\":")
        })
}

fn colour_code_length(text: &str) -> usize {
    let settings = text
        .strip_prefix('[')
        .map(|code| run(code, |b| b.is_ascii_digit() || b == b';'));
    let is_closed =
        |length: &usize| text[1 + length..].starts_with(|c: char| c.is_ascii_alphabetic());
    settings.filter(is_closed).map_or(0, |length| length + 2)
}
