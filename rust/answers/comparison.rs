//! The relations that one sentence offers: by comparatives, symbols, names, a yes or a no.

use super::asides::is_about_another;
use super::candidate::{Candidate, Fit, Reading};
use super::comparatives::{Comparative, is_negated, says_equal};
use super::lexicon::*;
use super::names::{SUBJECTS, Side};
use super::probe::Probe;
use super::sentences::Sentence;
use super::sides::{Sides, Terms};
use super::wording::{Table, Wording, listed_relation};
use super::{choices, yes_no};
use crate::relation::Relation::{self, Same};

/// Words that compare only in some company: `both have four`, `twice as many`.
const MAY_COMPARE: Classes =
    BOTH | EACH | NOT | TOTAL | MANY | SIZE | PEOPLE | MULTIPLE | FRACTION | AUXILIARY;

pub struct Comparisons<'a> {
    probe: &'a Probe,
    table: &'a Table,
    wording: Wording,
    sides: Sides,
    headings: choices::Headings,
}

impl<'a> Comparisons<'a> {
    pub fn new(probe: &'a Probe, table: &'a Table) -> Self {
        let mut sides = Sides::default();
        // The values that a `control` sentence states.
        if probe.mentions(NUMBER) {
            sides.note_values(&probe.sentence());
            sides.forget_last_named();
        }
        Self {
            probe,
            table,
            wording: Wording::new(table, probe),
            sides,
            headings: choices::Headings::default(),
        }
    }

    pub fn find(&mut self, sentence: &Sentence, found: &mut Vec<Candidate>) {
        self.sides.note_values(sentence);
        let from = found.len();
        let mut unread = 0;
        for (i, word) in sentence.words.iter().enumerate() {
            if i < unread || !(self.wording.is_comparative(word) || word.is(MAY_COMPARE)) {
                continue;
            }
            let candidate;
            (candidate, unread) = self
                .options_at(sentence, i)
                .unwrap_or_else(|| (self.comparison_at(sentence, i), i + 1));
            found.extend(candidate);
        }
        note_contradiction(sentence, &mut found[from..]);
        if let Some(name) = choices::name(sentence, self.table, &found[from..]) {
            let name = self.headings.check(sentence, name, found);
            found.push(name);
        }
        if self.table.verdicts != [None; 2]
            && let Some(verdict) = yes_no::verdict(sentence)
        {
            choices::add_verdict(verdict, self.table, found, from);
        }
        found[from..].sort_by_key(|own| own.span.start);
    }

    /// Two options are a conflict (`less or more`), and all three an echo of the question.
    /// Also gives the position after them.
    fn options_at(&self, sentence: &Sentence, start: usize) -> Option<(Option<Candidate>, usize)> {
        let meaning = |i: usize| {
            let is_comparative = sentence
                .words
                .get(i)
                .is_some_and(|word| self.wording.is_comparative(word));
            is_comparative.then(|| self.wording.meaning(sentence, i))?
        };
        // `said` has one bit for each relation.
        let (mut said, mut end, mut is_choice) = (1u8 << meaning(start)? as u8, start + 1, false);
        loop {
            let next = sentence.skip(
                end,
                THAN | TO | AS | OR | AND | COMMA | SLASH | THE | IS | AMOUNT,
            );
            let Some(relation) =
                meaning(next).filter(|_| sentence.any(end..next, OR | AND | COMMA | SLASH))
            else {
                break;
            };
            is_choice |= sentence.any(end..next, OR | SLASH);
            (said, end) = (said | 1 << relation as u8, next + 1);
        }
        // `more or less the same`, `more or less certain`
        let is_idiom = sentence.spells(start, &["more"])
            && sentence.is(start + 1, OR)
            && sentence.spells(start + 2, &["less"])
            && sentence.is(sentence.skip(start + 3, THE), SAME | PLAIN | SOME | FILLER);
        match said.count_ones() {
            _ if is_idiom => Some((None, start + 3)),
            3 => Some((None, end)),
            2 if is_choice && is_negated(sentence, start) => Some((None, end)),
            2 if is_choice => Some((
                Some(Candidate::new(
                    sentence,
                    start..end,
                    Reading::Conflict,
                    Fit::Likely,
                )),
                end,
            )),
            _ => None,
        }
    }

    fn comparison_at(&self, sentence: &Sentence, i: usize) -> Option<Candidate> {
        let word = &sentence.words[i];
        let is_label = word.is(LISTED)
            && !word.is(COMPARATIVE)
            && !sentence.is(i + 1, THAN)
            && !sentence.text_of(i).ends_with("er");
        let (reading, fit) = if word.is(MAY_COMPARE) && says_equal(sentence, i, self.probe) {
            (Same.into(), Fit::Likely)
        } else if is_label {
            // An option such as `B` has no terms to resolve.
            let fit = unnamed_fit(sentence, i);
            (fit > Fit::Loose && is_last(sentence, i) && !is_negated(sentence, i))
                .then_some((listed_relation(word).into(), fit))?
        } else {
            let said = Comparative {
                sentence,
                at: i,
                probe: self.probe,
                wording: &self.wording,
            }
            .said()?;
            self.resolved(sentence, i, said)
                .filter(|_| !is_about_another(&sentence.clause(i), self.probe))?
        };
        let fills_mask = fit == Fit::Sure && self.probe.mentions(MASK);
        Some(Candidate::new(
            sentence,
            i..i + 1,
            reading,
            if fills_mask { Fit::Direct } else { fit },
        ))
    }

    /// Rule 5: turns what is said of a comparison's first term into a relation of the first fact.
    fn resolved(&self, sentence: &Sentence, i: usize, said: Relation) -> Option<(Reading, Fit)> {
        let word = &sentence.words[i];
        let knows_names = self.probe.known != 0;
        let resolved = match self.sides.terms(sentence, i) {
            Terms::Unclear => {
                return Some((Reading::Nothing, unnamed_fit(sentence, i).min(Fit::Likely)));
            }
            Terms::Of(Side::A) => Some((said, Fit::Sure)),
            Terms::Of(Side::B) => Some((said.mirrored(), Fit::Sure)),
            // `2 < 3` is taken in the order of the question.
            Terms::Numbers { .. } if self.table.asks_to_choose() => None,
            Terms::Numbers { are_equal } => {
                (are_equal || said != Same).then_some((said, Fit::Loose))
            }
            Terms::Other => {
                (!knows_names && !word.is(SYMBOL | EQUALS) && !sentence.is(i + 2, NUMBER))
                    .then_some((said, Fit::Likely))
            }
            Terms::Unnamed if word.is(SYMBOL) && knows_names && !is_last(sentence, i) => None,
            Terms::Unnamed if self.table.sides != [None; 2] && said != Same => None,
            Terms::Unnamed
                if self.table.asks_to_choose()
                    && sentence.clause(i).has(NAME)
                    && said != Same
                    && sentence.names_in(0..sentence.len()) & SUBJECTS != 0 =>
            {
                None
            }
            Terms::Unnamed if word.is(LISTED) && !is_negated(sentence, i) => {
                Some((listed_relation(word), unnamed_fit(sentence, i)))
            }
            Terms::Unnamed => Some((said, unnamed_fit(sentence, i))),
        };
        resolved.map(|(relation, fit)| (relation.into(), fit))
    }
}

/// Whether the comparative ends its clause.
fn is_last(sentence: &Sentence, i: usize) -> bool {
    match sentence.is(i, SYMBOL) {
        true => i + 1 == sentence.len(),
        false => sentence.breaks_at(sentence.skip(i + 1, THAN | AS | TO | ADVERB)),
    }
}

/// The fit of a comparative that names neither fact.
fn unnamed_fit(sentence: &Sentence, i: usize) -> Fit {
    let (is_first, is_last) = (sentence.opens_with(i), is_last(sentence, i));
    // `Less as a sparrow has only two.`
    let is_explained = sentence.is(sentence.skip(i + 1, THAN), AS);
    if is_first && (is_last || is_explained) && !sentence.is(0, OPENS_LIST_ITEM) {
        Fit::Direct
    } else if is_first || is_last || sentence.is_governed_by(i, IS | HAVE | COLON | SO) {
        Fit::Likely
    } else {
        Fit::Loose
    }
}

/// One clause cannot say two things, as `a greater number of legs that is fewer than` does.
fn note_contradiction(sentence: &Sentence, found: &mut [Candidate]) {
    let [first, second, ..] = found else { return };
    let between = first.span.end..second.span.start;
    let is_parted = || {
        sentence.words.iter().any(|word| {
            between.contains(&word.start) && word.is(PUNCTUATION | BUT | SO | DOUBT | BECAUSE)
        })
    };
    if first.fit >= Fit::Sure
        && second.fit >= Fit::Likely
        && first.reading != second.reading
        && !is_parted()
    {
        (first.reading, second.reading) = (Reading::Conflict, Reading::Conflict);
    }
}
