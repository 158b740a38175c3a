//! Which words mean which relation, by the template's `answers` table and by the question itself.

use super::lexicon::*;
use super::names::{SUBJECTS, Side};
use super::probe::Probe;
use super::sentences::Sentence;
use super::words::{self, Word};
use crate::relation::Relation::{self, Less, More, Same};

pub const RELATIONS: [Relation; 3] = [Less, Same, More];

/// A template's `answers`. It is empty for `less, same or more`.
#[derive(Default)]
pub struct Table {
    /// What naming each fact means.
    pub sides: [Option<Relation>; 2],
    /// What no and yes mean.
    pub verdicts: [Option<Relation>; 2],
    phrases: Vec<(Vec<Word>, Relation)>,
    pub lacks_same: bool,
}

impl Table {
    /// From the words for less, for same and for more.
    pub fn new(answers: &[Vec<String>; 3]) -> Self {
        let mut table = Self {
            lacks_same: answers[Same as usize].is_empty(),
            ..Self::default()
        };
        for (texts, relation) in answers.iter().zip(RELATIONS) {
            for text in texts {
                let mut phrase = Vec::new();
                words::read(text, 0, &mut phrase);
                phrase.retain(|word| !word.is(STOP | PUNCTUATION));
                match (text.contains("_a}"), text.contains("_b}"), &phrase[..]) {
                    (true, false, _) => table.sides[Side::A as usize] = Some(relation),
                    (false, true, _) => table.sides[Side::B as usize] = Some(relation),
                    (false, false, [word]) if word.is(YES | NO) => {
                        table.verdicts[usize::from(word.is(YES))] = Some(relation)
                    }
                    (false, false, [first, ..]) if first.key != 0 => {
                        table.phrases.push((phrase, relation))
                    }
                    // The built-in rules read a symbol, or a sentence that names both facts.
                    _ => {}
                }
            }
        }
        table
            .phrases
            .sort_by_key(|(phrase, _)| std::cmp::Reverse(phrase.len()));
        table
    }

    /// Whether the answer is a name, a yes or a no, so that a lone `larger` says nothing.
    pub fn asks_to_choose(&self) -> bool {
        self.sides.iter().chain(&self.verdicts).any(Option::is_some)
    }

    /// Marks the first word of each of the table's phrases, and mutes the rest of it.
    pub fn mark(&self, words: &mut [Word]) {
        for i in 0..words.len() {
            let is_here = |phrase: &[Word]| {
                let here = words.get(i..i + phrase.len());
                // The option `A` is not the article.
                let repeats = |(word, own): (&Word, &Word)| {
                    word.key == own.key
                        && !word.is(NAME)
                        && (word.is(CAPITAL) || !own.is(ARTICLE) || phrase.len() > 1)
                };
                here.is_some_and(|here| here.iter().zip(phrase).all(repeats))
            };
            if let Some((phrase, relation)) =
                self.phrases.iter().find(|(phrase, _)| is_here(phrase))
            {
                let own = &mut words[i..i + phrase.len()];
                let compares = own.iter().fold(0, |all, word| {
                    all | word.classes & (COMPARATIVE | OF_SIZE | OF_TIME | OF_AGE)
                });
                for word in own[1..].iter_mut().filter(|word| !word.is(THAN | AS | TO)) {
                    (word.classes, word.key) = (ADVERB, 0);
                }
                own[0].classes = own[0].classes & !(PLAIN | NOT | NO) | LISTED | compares;
                own[0].value = f64::from(*relation as u8);
            }
        }
    }
}

/// What the comparatives mean under one probe.
pub struct Wording {
    pub lacks_same: bool,
    /// Scales whose words bear on the question, besides that of `more` and `less`.
    scales: Classes,
    /// The scale on which the question runs against the usual direction: `older`, of an age.
    reversed: Option<Classes>,
    /// A comparative that only the question knows, such as `denser`.
    learnt: Option<(Key, Relation)>,
    names_second_first: bool,
    pub is_of_time: bool,
}

/// The older is the earlier, so age and time are one scale.
fn scale(word: &Word) -> Classes {
    if word.is(OF_TIME | OF_AGE) {
        OF_TIME
    } else {
        word.classes & OF_SIZE
    }
}

/// What the table says that a `LISTED` word means.
pub fn listed_relation(word: &Word) -> Relation {
    RELATIONS[word.value as usize]
}

fn usual_direction(word: &Word) -> Option<Relation> {
    [LESS, SAME, MORE]
        .into_iter()
        .zip(RELATIONS)
        .find(|(class, _)| word.is(*class))
        .map(|(_, relation)| relation)
}

impl Wording {
    pub fn new(table: &Table, probe: &Probe) -> Self {
        let question = probe.sentence();
        let first_named = question
            .words
            .iter()
            .find_map(|word| Side::named_by(word.names & SUBJECTS));
        let is_of_time = probe.mentions(OF_TIME | OF_AGE | BIRTH | DEATH | MAKING)
            && !probe.mentions(PEOPLE | SIZE | MANY | AMOUNT)
            || probe.element_classes & (TIME | EVENT) != 0;
        let mut wording = Self {
            scales: if is_of_time { OF_TIME } else { 0 }
                | if probe.mentions(SIZE | OF_SIZE) {
                    OF_SIZE
                } else {
                    0
                },
            reversed: None,
            lacks_same: table.lacks_same,
            learnt: None,
            names_second_first: first_named == Some(Side::B),
            is_of_time,
        };
        if table.asks_to_choose() && question.len() == 0 && !is_of_time {
            wording.scales |= OF_SIZE | OF_TIME;
        }
        // The relation that holds if the question's own comparative is true of the first fact.
        let affirmed = table.sides[Side::A as usize]
            .or(table.verdicts[1].map(|yes| wording.of_first_fact(yes)));
        if let Some(affirmed) = affirmed.filter(|&relation| relation != Same) {
            let is_unknown = |i: usize| {
                question.is(i, PLAIN)
                    && (question.text_of(i).ends_with("er") || question.follows(i, LESS | MORE))
            };
            match (0..question.len()).find(|&i| {
                question.is(i, LESS | MORE)
                    || is_unknown(i) && question.is(i + 1, THAN | COMMA | COLON)
            }) {
                Some(i) if question.is(i, PLAIN) => {
                    wording.learnt = Some((question.words[i].key, affirmed))
                }
                Some(i)
                    if !question.has(NOT)
                        && wording.meaning(&question, i) == Some(affirmed.mirrored()) =>
                {
                    wording.reversed = Some(scale(&question.words[i]))
                }
                _ => {}
            }
        }
        wording
    }

    /// The table describes the fact that the question names first.
    fn of_first_fact(&self, relation: Relation) -> Relation {
        if self.names_second_first {
            relation.mirrored()
        } else {
            relation
        }
    }

    pub fn is_comparative(&self, word: &Word) -> bool {
        word.is(COMPARATIVE | LISTED)
            || self
                .learnt
                .is_some_and(|(key, _)| key == word.key && !word.is(NAME))
    }

    /// The relation of its first term to its second that the word at `i` states, if it is on a
    /// scale that the question asks about.
    pub fn meaning(&self, sentence: &Sentence, i: usize) -> Option<Relation> {
        let word = &sentence.words[i];
        if word.is(LISTED) {
            return Some(self.of_first_fact(listed_relation(word)));
        }
        if let Some((_, relation)) = self.learnt.filter(|(key, _)| *key == word.key) {
            return Some(relation);
        }
        let usual = usual_direction(word).filter(|_| scale(word) & !self.scales == 0)?;
        Some(if self.reversed == Some(scale(word)) && !word.is(SYMBOL) {
            usual.mirrored()
        } else {
            usual
        })
    }
}
