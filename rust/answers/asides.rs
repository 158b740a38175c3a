//! Rule 1, second part: echoes of the prompt, other questions and invented dialogue do not count.

use super::lexicon::*;
use super::names::{ELEMENTS, SUBJECTS};
use super::probe::Probe;
use super::sentences::Sentence;

#[derive(Clone, Copy, PartialEq)]
pub enum Bearing {
    /// The sentence may answer the probe.
    Answers,
    /// It repeats the question or the instruction, or answers another question.
    Aside,
    /// The reply has given its answer and runs on to something else.
    RunsOn,
}

#[derive(Default)]
pub struct Asides {
    /// The model has set itself another question, which its answers are now to.
    is_off_topic: bool,
    has_run_on: bool,
    has_started: bool,
}

impl Asides {
    /// Also gives the sentence without a label such as `User 1:`.
    pub fn judge<'a>(
        &mut self,
        sentence: Sentence<'a>,
        probe: &Probe,
        has_answer: bool,
    ) -> (Bearing, Sentence<'a>) {
        let label = label_length(&sentence);
        let sentence = sentence.from(label);
        let is_posed = is_question(&sentence) || sentence.has(MASK);
        let poses_another = is_posed && is_another_question(&sentence, probe);
        let instructs = instructs(&sentence);
        self.has_run_on |=
            has_answer && (label > 0 || poses_another || (instructs && sentence.has(MASK)));
        let had_started = self.has_started;
        self.has_started |= sentence.len() > 0 && !self.is_off_topic && !poses_another;
        self.is_off_topic = poses_another
            || (self.is_off_topic
                && !is_on_topic(&sentence, probe)
                && !(had_started && sentence.has(FINAL | ENCLOSED | SO)));
        let bearing = match () {
            _ if self.has_run_on => Bearing::RunsOn,
            _ if self.is_off_topic
                || instructs
                || (is_question(&sentence) && sentence.len() > 2) =>
            {
                Bearing::Aside
            }
            _ => Bearing::Answers,
        };
        self.has_run_on |= has_answer && sentence.ends_with(END_OF_TURN);
        (bearing, sentence)
    }
}

/// The length of an opening such as `User 0:` or `Question:`.
fn label_length(sentence: &Sentence) -> usize {
    let colon = 1 + usize::from(sentence.is(1, DIGITS));
    // `Human: 2 legs` is a row of a list.
    let is_row = sentence.spells(0, &["human"]) && sentence.is(2, NUMBER);
    let is_label = sentence.is(0, TURN)
        && sentence.is(colon, COLON)
        && !sentence.is(0, OPENS_LIST_ITEM)
        && !is_row;
    if is_label { colon + 1 } else { 0 }
}

/// A question may have been cut off before its question mark.
fn is_question(sentence: &Sentence) -> bool {
    let is_inverted = sentence.is(0, IS | AUXILIARY)
        && sentence.is(1, THE | ARTICLE | NAME)
        && sentence.is(0, CAPITAL);
    let asks = sentence.is(0, ASK)
        && sentence.is(0, CAPITAL)
        && sentence.is(1, MANY | IS | HAVE)
        && !sentence.has(COLON)
        && !sentence.is(2, MORE);
    // `8, right?` still answers.
    let adds_tag = sentence.len() > 2
        && sentence.is(sentence.len() - 2, COMMA)
        && sentence.is(sentence.len() - 1, CORRECT);
    (sentence.ends_with(QUESTION_MARK) && !adds_tag) || is_inverted || asks
}

/// `Reply with one word`, `Then write "Final answer:"`, `Answer with a number`.
fn instructs(sentence: &Sentence) -> bool {
    let verb = sentence.skip(0, FILLER);
    let is_imperative = sentence.is(verb, INSTRUCT)
        || (sentence.spells(verb, &["say", "answer"])
            && sentence.has(OR)
            && !sentence.is(verb + 1, COLON));
    (is_imperative
        && !sentence.is(verb + 1, COLON)
        && !sentence.spells(verb + 1, &["simply", "together"]))
        || (sentence.has(MASK) && sentence.has(INSTRUCT))
}

/// Whether a question or a masked sentence takes the probe's form, but is of something else.
fn is_another_question(sentence: &Sentence, probe: &Probe) -> bool {
    let own = probe.sentence();
    let opens_alike = (0..2).all(|i| {
        own.words
            .get(i)
            .zip(sentence.words.get(i))
            .is_some_and(|(a, b)| a.key == b.key)
    });
    let is_masked = sentence.has(MASK);
    if opens_alike && is_masked && is_about_another(sentence, probe) {
        return true;
    }
    let swaps_name = sentence.has(PLAIN) && sentence.names_in(0..sentence.len()) != probe.known;
    // `How many legs are on each side?` is a step of the working.
    let is_step = sentence.has(EACH | PAIR | TOTAL | INSTRUCT) || sentence.len() <= 3;
    probe.known != 0 && (opens_alike || is_masked) && swaps_name && !is_step
}

fn is_on_topic(sentence: &Sentence, probe: &Probe) -> bool {
    let names = sentence.names_in(0..sentence.len());
    names & SUBJECTS == probe.known & SUBJECTS
        && (names & ELEMENTS != 0 || probe.known & ELEMENTS == 0 || !sentence.has(PLAIN))
}

/// Whether the words take the probe's form with other nouns: `a typical bus`, `the number of doors`.
pub fn is_about_another(sentence: &Sentence, probe: &Probe) -> bool {
    probe.known != 0
        && (1..sentence.len()).any(|i| {
            let opens_name = sentence.follows(i, MANY | MASK)
                || (sentence.follows(i, TYPICAL) && sentence.spells(i - 1, &["typical"]))
                || (sentence.follows(i, OF) && sentence.follows(i - 1, AMOUNT));
            opens_name
                && sentence.is(i, PLAIN)
                && !sentence.is(i, PEOPLE)
                && !sentence.is(sentence.skip(i, PLAIN | HYPHEN), NAME)
        })
}
