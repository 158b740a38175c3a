//! What was asked: the sentence, and the names of its facts. It never holds a true value.

use super::lexicon::*;
use super::names::{
    self, ELEMENT_A, ELEMENT_B, ELEMENTS, LONGEST_NAME, Name, Names, SKIPPED, SUBJECT_A, SUBJECT_B,
    SUBJECT_C,
};
use super::sentences::Sentence;
use super::words::{self, Word};
use std::ops::Range;

// These bound the work for each word of a reply, however long the sentence is.
const MOST_NAMES: usize = 16;
const MOST_WORDS: usize = 100;

/// Any part may be empty. Without names, they are guessed from the sentence.
#[derive(Clone, Copy, Default)]
pub struct Asked<'a> {
    pub sentence: &'a str,
    /// The first fact's subject and element, then the second's, and a third's subject.
    pub names: [&'a str; 5],
}

/// Keeps its buffers from one reply to the next.
#[derive(Default)]
pub struct Probe {
    text: String,
    words: Vec<Word>,
    name_words: Vec<Word>,
    names: Vec<(Names, Range<usize>)>,
    scratch: Vec<Word>,
    compares: bool,
    /// Which of the names are known.
    pub known: Names,
    /// Those such as `Help!` and `Washington, D.C.`
    ending_in_stop: Names,
    /// The classes of the elements' words.
    pub element_classes: Classes,
    /// The classes of the sentence's words and the elements', but not the subjects'.
    pub classes: Classes,
}

impl Probe {
    pub fn load(&mut self, asked: &Asked, compares: bool) {
        asked.sentence.clone_into(&mut self.text);
        self.compares = compares;
        words::read(asked.sentence, 0, &mut self.words);
        self.name_words.clear();
        self.names.clear();
        (self.known, self.ending_in_stop, self.element_classes) = (0, 0, 0);
        let mut words = std::mem::take(&mut self.words);
        if asked.names[0].is_empty() {
            self.guess_names(asked.sentence, &mut words);
        } else {
            let mut scratch = std::mem::take(&mut self.scratch);
            for (name, which) in asked
                .names
                .iter()
                .zip([SUBJECT_A, ELEMENT_A, SUBJECT_B, ELEMENT_B, SUBJECT_C])
            {
                words::read(name, 0, &mut scratch);
                self.add_name(which, &scratch);
            }
            self.scratch = scratch;
            self.mark_names(asked.sentence, &mut words);
        }
        self.classes = words
            .iter()
            .fold(self.element_classes, |all, word| all | word.classes);
        self.words = words;
    }

    pub fn sentence(&self) -> Sentence<'_> {
        Sentence {
            text: &self.text,
            words: &self.words,
            stop: None,
        }
    }

    pub fn knows(&self, names: Names) -> bool {
        self.known & names != 0
    }

    pub fn has_two_facts(&self) -> bool {
        self.knows(SUBJECT_B | ELEMENT_B)
    }

    /// As in `toes on each foot`.
    pub fn counts_each(&self) -> bool {
        self.element_classes & EACH != 0
    }

    /// True for any two facts that are not plainly to be added.
    pub fn asks_for_difference(&self) -> bool {
        self.has_two_facts() && (self.mentions(LESS | MORE | BETWEEN) || !self.mentions(TOTAL))
    }

    /// Whether the sentence holds this word.
    pub fn has_word(&self, word: &Word) -> bool {
        self.words
            .iter()
            .take(MOST_WORDS)
            .any(|own| own.key == word.key)
    }

    pub fn has_any(&self, spellings: &[&str]) -> bool {
        self.words
            .iter()
            .take(MOST_WORDS)
            .any(|own| own.spells(spellings))
    }

    pub fn mentions(&self, classes: Classes) -> bool {
        self.classes & classes != 0
    }

    pub fn mark_names(&self, text: &str, words: &mut [Word]) {
        let names = self.names.iter().map(|(names, range)| Name {
            names: *names,
            words: &self.name_words[range.clone()],
        });
        names::mark(text, words, names, self.compares);
        if self.ending_in_stop != 0 {
            names::claim_stops(text, words, self.ending_in_stop);
        }
    }

    /// Whether the word is the noun that is counted: `toes` in `toes on each foot`.
    pub fn is_counted(&self, word: &Word) -> bool {
        let mut elements = self
            .names
            .iter()
            .filter(|(names, _)| names & ELEMENTS & word.names != 0);
        elements.any(|(_, range)| {
            let mut head = self.name_words[range.clone()]
                .iter()
                .take_while(|own| !own.is(PREPOSITION | EACH));
            head.any(|own| own.stem == word.stem)
        })
    }

    /// `legless`, when legs are counted.
    pub fn is_lack_of_element(&self, word: &Word) -> bool {
        let noun = || Word {
            stem: look_up(word.key >> 32).stem,
            names: ELEMENTS,
            ..*word
        };
        word.key as u32 == key("less") as u32 && self.is_counted(&noun())
    }

    fn add_name(&mut self, which: Names, words: &[Word]) {
        let start = self.name_words.len();
        self.name_words.extend(
            words
                .iter()
                .filter(|word| !word.is(SKIPPED))
                .take(LONGEST_NAME),
        );
        if self.name_words.len() > start {
            self.names.push((which, start..self.name_words.len()));
            self.known |= which;
            let ends_in_stop = |part: &[Word]| {
                let mut signs = part.iter().rev().take_while(|word| word.is(SKIPPED));
                signs.any(|word| word.is(STOP))
            };
            if words.split(names::credits_creator).any(ends_in_stop) {
                self.ending_in_stop |= which;
            }
        }
        if which & ELEMENTS != 0 {
            self.element_classes |= words.iter().fold(0, |all, word| all | word.classes);
        }
    }

    /// Takes each noun phrase of the sentence for a name.
    fn guess_names(&mut self, text: &str, words: &mut [Word]) {
        let sentence = Sentence {
            text,
            words,
            stop: None,
        };
        let second_fact = second_fact(&sentence, self.compares).unwrap_or(words.len());
        let mut i = 0;
        while i < words.len() && self.names.len() < MOST_NAMES {
            let sentence = Sentence {
                text,
                words,
                stop: None,
            };
            let end = name_end(&sentence, i);
            if end > i {
                let which = match (is_element(&sentence, i..end), i < second_fact) {
                    // `How many legs do a spider and a dog have?`
                    (true, true) if !self.compares && second_fact < words.len() => ELEMENTS,
                    (true, true) => ELEMENT_A,
                    (true, false) => ELEMENT_B,
                    (false, true) => SUBJECT_A,
                    (false, false) => SUBJECT_B,
                };
                // Of several stops, only the last is the sentence's own.
                let with_stops = (sentence.skip(end, STOP) - 1).max(end);
                self.add_name(which, &words[i..with_stops]);
                names::claim(&mut words[i..end], which);
            }
            i = end.max(i + 1);
        }
    }
}

/// Where the sentence turns to its second fact, if it has one.
fn second_fact(sentence: &Sentence, compares: bool) -> Option<usize> {
    let positions = || 0..sentence.len();
    if !compares && !sentence.has(THAN) {
        return positions()
            .find(|&i| sentence.is(i, AND))
            .filter(|_| sentence.has(TOTAL));
    }
    let last_name =
        positions().rfind(|&i| sentence.is(i, PLAIN | CAPITAL) && !sentence.follows(i, STOP))?;
    // `Stranger Than Paradise` and `All Or Nothing` are titles.
    let is_in_title =
        |i: usize| sentence.is(i, CAPITAL) && sentence.text_of(i).ends_with(char::is_lowercase);
    let turns = |i: usize, classes| sentence.is(i, classes) && !is_in_title(i);
    let last = |classes| (0..last_name).rfind(|&i| turns(i, classes));
    let after_creator = || {
        let by = sentence.words.iter().position(names::credits_creator)?;
        (by..last_name)
            .find(|&i| turns(i, OR | THAN | MASK))
            .filter(|&i| sentence.is(i, OR))
    };
    after_creator()
        .or_else(|| last(THAN | MASK))
        .or_else(|| last(OR))
        .or_else(|| {
            positions().find(|&i| {
                sentence.spells(
                    i,
                    &["with", "vs", "versus", "against", "before", "after", "and"],
                )
            })
        })
        .or_else(|| last(TO | AS))
}

/// The end of the name that starts at `start`, or `start` if none does.
fn name_end(sentence: &Sentence, start: usize) -> usize {
    let is_capital = |i: usize| sentence.is(i, CAPITAL) && i > 0 && !sentence.follows(i, STOP);
    let belongs = |i: usize| {
        if sentence.is(i, NUMBER) {
            // `Boeing 747` and `432 Park Avenue`, but not the stated count of `has 2 legs`.
            let next = sentence.skip(i + 1, COLON);
            let is_count_or_date = sentence.is(next, PLAIN)
                || (i == start && sentence.follows(i, HAVE | PREPOSITION | THAN));
            return !is_count_or_date
                || sentence.is(i, GLUED)
                || is_capital(i)
                || is_capital(next)
                || sentence.is(next, EVENT)
                || sentence.follows(i, ARTICLE | TYPICAL);
        }
        let is_adjective = sentence.is(i, COMPARATIVE)
            && sentence.follows(i, TYPICAL | ARTICLE)
            && sentence.is(i + 1, PLAIN);
        let is_verb = sentence.spells(i, &["compare", "belongs", "come", "out"]);
        (sentence.is(i, PLAIN | PAIR) && !is_verb) || is_capital(i) || is_adjective
    };
    let mut end = start;
    while end < start + LONGEST_NAME {
        let joints = match end > start {
            true if is_capital(end - 1) || sentence.is(end - 1, NUMBER) => {
                sentence.skip(end, HYPHEN | COLON | OF | THE)
            }
            true if sentence.is(end - 1, PAIR) => sentence.skip(end, OF),
            true if sentence.is(end, PREPOSITION) && sentence.is(end + 1, EACH) => end + 2,
            true => sentence.skip(end, HYPHEN | EACH),
            false => end,
        };
        if !belongs(joints) {
            break;
        }
        end = joints + 1;
    }
    end
}

fn is_element(sentence: &Sentence, name: Range<usize>) -> bool {
    let start = name.start;
    let is_plural =
        sentence.text_of(name.end - 1).ends_with('s') && !sentence.is(name.end - 1, CAPITAL);
    (sentence.follows(start, MANY | MASK | NUMBER | COMPARATIVE | HAVE | AMOUNT)
        && !sentence.is(start, CAPITAL))
        || (sentence.follows(start, OF) && sentence.follows(start - 1, AMOUNT))
        || (sentence.is(start, PEOPLE | SIZE) && !sentence.is(start, CAPITAL))
        || (is_plural && sentence.follows(start, THE))
}
