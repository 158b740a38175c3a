//! The role of each clause in its sentence.

use super::lexicon::*;
use super::sentences::Sentence;
use super::words::Word;
use std::ops::Range;

/// What a clause does in its sentence.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    #[default]
    Main,
    /// `so ...`, `therefore ...`
    Conclusion,
    /// `..., but ...`, which sets aside what the sentence began with.
    Contrast,
    /// `because ...`, or what follows from an `if`.
    Support,
    Bracketed,
    /// Not claimed of the subject: `unlike ...`, `if ...`, `whether ...`, `some have ...`
    Unclaimed,
}

/// Gives each word of one sentence the role of its clause.
pub fn assign_roles(text: &str, words: &mut [Word]) {
    let mut clause = Clause::default();
    let mut brackets = 0;
    for i in 0..words.len() {
        let sentence = Sentence {
            text,
            words,
            stop: None,
        };
        // In `Answer: (8)` the brackets hold the point, and no remark.
        if sentence.is(i, OPEN) && i > 0 && !sentence.follows(i, COLON | IS | EQUALS | OPERATOR) {
            brackets += 1;
        }
        if brackets > 0 {
            brackets -= usize::from(sentence.is(i, CLOSE));
            words[i].role = Role::Bracketed;
        } else {
            clause.advance(&sentence, i);
            words[i].role = clause.role;
        }
    }
}

#[derive(Default)]
struct Clause {
    start: usize,
    role: Role,
    /// The role to take up after the next comma.
    next_role: Option<Role>,
}

impl Clause {
    fn advance(&mut self, sentence: &Sentence, i: usize) {
        let is_first_word = || sentence.skip(self.start, AND | ADVERB | BUT | SO) >= i;
        if concludes(sentence, i) {
            if self.role != Role::Unclaimed || is_first_word() {
                self.role = Role::Conclusion;
            }
            self.next_role = None;
        } else if sentence.is(i, BUT) {
            let contrasts = i > 0 && sentence.spells(i, &["but"]);
            self.role = if contrasts {
                Role::Contrast
            } else {
                Role::Main
            };
            self.next_role = None;
        } else if sentence.is(i, COMMA | COLON | DASH) && !sentence.is(i + 1, RELATIVE | OR) {
            self.role = self.next_role.take().unwrap_or(self.role);
        } else if gives_reason(sentence, i) && (!sentence.is(i, AS) || is_first_word()) {
            // `Since 2 < 3, it is less.`
            self.next_role =
                (self.leads(sentence, i) && is_first_word()).then_some(Role::Conclusion);
            self.role = Role::Support;
        } else if withholds_claim(sentence, i) {
            let is_condition = sentence.is(i, IF) && self.leads(sentence, i) && is_first_word();
            self.next_role = if is_condition {
                Some(Role::Support)
            } else {
                self.next_role.or(Some(self.role))
            };
            self.role = Role::Unclaimed;
        }
        if sentence.is(i, COMMA | COLON | DASH) {
            self.start = i + 1;
        }
    }

    /// Whether the main clause is still to come.
    fn leads(&self, sentence: &Sentence, i: usize) -> bool {
        self.start == 0 || sentence.follows(i, BUT | SO)
    }
}

/// Whether the value in these words is only tried out: `8?`, `would have 8`, `8 if you count ...`.
pub fn is_hypothetical(sentence: &Sentence, words: &Range<usize>) -> bool {
    // `That would be 8` is only polite.
    let is_modal = modal_before(sentence, words.start, &["can", "could", "may", "might"])
        || (modal_before(sentence, words.start, &["would"])
            && sentence.is_governed_by(words.start, HAVE));
    let next = sentence.skip(words.end, NAME | THAN);
    let is_queried = sentence.ends_with(QUESTION_MARK) && sentence.len() <= 2;
    is_modal
        || is_queried
        || sentence.spells(next, &["if", "when"]) && !sentence.spells(next + 1, &["compared"])
}

/// `If it lost one, that would leave 7`, but not `If I had to guess, I would say 8`.
pub fn is_supposed(sentence: &Sentence, i: usize) -> bool {
    (sentence.clause_start(i)..i).any(|modal| {
        sentence.spells(modal, &["would", "could"])
            && !(sentence.follows(modal, SPEAKER) && sentence.is(modal + 1, OPINION))
    })
}

fn modal_before(sentence: &Sentence, i: usize, modals: &[&str]) -> bool {
    sentence.spells_before(sentence.skip_back(i, LIGHT | HAVE | IS), modals)
}

/// `so`, but not in `8 or so` or in `and so does a car`.
fn concludes(sentence: &Sentence, i: usize) -> bool {
    sentence.is(i, SO)
        && !sentence.follows(i, OR)
        && !(sentence.follows(i, AND) && sentence.is(i + 1, AUXILIARY))
}

/// `because`, `since 2 < 3` and `as a spider has`, but not `since 2020`.
fn gives_reason(sentence: &Sentence, i: usize) -> bool {
    let is_date = sentence.is(i + 1, DIGITS)
        && sentence.text_of(i + 1).len() == 4
        && !sentence.is(i + 2, IS | SYMBOL);
    (sentence.is(i, BECAUSE) && !is_date)
        || (sentence.is(i, AS) && sentence.is(i + 1, ARTICLE | THE | PRONOUN | NAME | BOTH))
}

fn withholds_claim(sentence: &Sentence, i: usize) -> bool {
    if !sentence.is(i, SOME | ASK | OPINION | ALTHOUGH | IF | WHETHER | WHILE) {
        return false;
    }
    // `some 2 million people` is only an estimate.
    let is_exception = sentence.is(i, SOME) && !sentence.is(i + 1, NUMBER);
    // `let's see which is greater`
    let is_question = sentence.is(i, ASK)
        && sentence.spells_before(
            i,
            &[
                "see", "check", "out", "know", "say", "tell", "asks", "asking",
            ],
        );
    // `you might think` and `people say`, but not `I would say`.
    let is_tempted = sentence.follows(i, TO)
        && sentence.spells_before(i - 1, &["tempting", "tempted", "easy", "going", "about"])
        && sentence.any(i..i + 8, BUT);
    let is_belief = sentence.is(i, OPINION)
        && sentence.is_governed_by(i, AUXILIARY | PEOPLE | MANY | OF_TIME)
        && !(sentence.follows(i, AUXILIARY) && sentence.spells_before(i - 1, &["i"]));
    sentence.is(i, ALTHOUGH | IF | WHETHER)
        || (i == 0 && sentence.is(i, WHILE))
        || is_exception
        || is_question
        || is_belief
        || (sentence.is(i, OPINION) && is_tempted)
}
