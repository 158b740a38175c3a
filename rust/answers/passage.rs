//! Gathering the candidates of a reply, one sentence at a time.

use super::Kind;
use super::amounts::Amounts;
use super::asides::{Asides, Bearing};
use super::candidate::{Candidate, Fit, Reading, Standing};
use super::comparison::Comparisons;
use super::lexicon::*;
use super::probe::Probe;
use super::ranking::Offers;
use super::sentences::{self, Sentence};
use super::wording::Table;
use super::words::{self, Word};
use super::{count, markers, order, year, yes_no};
use std::sync::LazyLock;

/// A reply without its thinking, or the inside of a box or a tag.
#[derive(Clone, Copy)]
pub struct Passage<'a> {
    pub kind: &'a Kind,
    pub probe: &'a Probe,
    pub text: &'a str,
    pub is_cut_off: bool,
}

type Finder<'a> = Box<dyn FnMut(&Sentence, &mut Vec<Candidate>) + 'a>;

impl<'a> Passage<'a> {
    fn finder(&self, words: &[Word]) -> Finder<'a> {
        static NO_TABLE: LazyLock<Table> = LazyLock::new(Table::default);
        let probe = self.probe;
        let reply = Sentence {
            text: self.text,
            words,
            stop: None,
        };
        let amounts = |units| -> Finder {
            let mut amounts = Amounts::new(probe, units, &reply);
            Box::new(move |sentence, found| amounts.find(sentence, found))
        };
        match self.kind {
            Kind::Count => amounts(None),
            Kind::Measure(units) => amounts(Some(units)),
            Kind::Year => Box::new(move |sentence, found| year::find(sentence, probe, found)),
            Kind::Relation(table) => {
                let mut comparisons = Comparisons::new(probe, table.as_ref().unwrap_or(&NO_TABLE));
                Box::new(move |sentence, found| comparisons.find(sentence, found))
            }
            Kind::Order => {
                let mut orders = order::Orders::new(probe);
                Box::new(move |sentence, found| orders.find(sentence, found))
            }
            Kind::YesNo => Box::new(yes_no::find),
        }
    }

    /// The candidates and cues of the text from this byte on.
    pub fn offers(&self, from: usize, words: &mut Vec<Word>) -> Offers {
        words::read(self.text, from, words);
        self.probe.mark_names(self.text, words);
        if let Kind::Relation(Some(table)) = self.kind {
            table.mark(words);
        }
        sentences::analyse(self.text, words, self.is_cut_off);
        if let Kind::Order = self.kind {
            order::join_lines(self.text, words);
        }

        let (mut offers, mut asides, mut find) =
            (Offers::default(), Asides::default(), self.finder(words));
        let (mut announced, mut has_answer, mut has_tag, mut is_first) = (None, false, false, true);
        for sentence in sentences::split(self.text, words) {
            let (bearing, sentence) = asides.judge(sentence, self.probe, has_answer);
            if sentence.len() == 0 {
                continue;
            }
            let found = &mut offers.candidates;
            let first_new = found.len();
            if bearing == Bearing::Answers {
                announced = read_sentence(&sentence, announced, &mut find, found);
            }
            if bearing != Bearing::RunsOn {
                markers::add_cues(&sentence, std::mem::take(&mut is_first), &mut offers.cues);
            }
            for i in (0..sentence.len()).filter(|&i| sentence.is(i, ENCLOSED)) {
                // A reply's first tag is its answer, whatever seemed to come before it.
                if bearing == Bearing::Answers || (sentence.is(i, TAGGED) && !has_tag) {
                    found.extend(self.enclosed(&sentence, i));
                }
            }
            found[first_new..].sort_by_key(|own| own.span.start);
            has_tag |= found[first_new..]
                .iter()
                .any(|own| own.standing == Standing::Tagged);
            has_answer |= found[first_new..].iter().any(|own| own.fit >= Fit::Likely);
        }
        offers
    }

    /// The answer inside a box or a tag. A placeholder or an example gives none.
    fn enclosed(&self, sentence: &Sentence, i: usize) -> Option<Candidate> {
        let word = &sentence.words[i];
        let before = sentence.skip_back(i, PUNCTUATION);
        let is_example = sentence.spells_before(before, &["eg", "example", "like"])
            && self.text[word.end..].trim_end().len() > "</final_answer>**.".len();
        let is_unclosed = self.is_cut_off && word.end == self.text.len();
        if is_example || is_unclosed {
            return None;
        }
        let mut words = Vec::new();
        let offers = Passage {
            text: &self.text[..word.end],
            is_cut_off: false,
            ..*self
        }
        .offers(word.start, &mut words);
        let only = match &offers.candidates[..] {
            [only] if only.fit > Fit::Part => Some(only.clone()),
            _ => None,
        };
        let inside = Sentence {
            words: &words,
            ..*sentence
        };
        let count = || count::enclosed(&inside).filter(|_| matches!(self.kind, Kind::Count));
        let declines = words.iter().any(|word| word.is(UNKNOWN | NUMBER | NOT));
        let empty =
            || declines.then(|| Candidate::new(sentence, i..i + 1, Reading::Nothing, Fit::Direct));
        let standing = if word.is(TAGGED) {
            Standing::Tagged
        } else {
            Standing::Final
        };
        Some(Candidate {
            standing,
            fit: Fit::Direct,
            ..offers.answer().or(only).or_else(count).or_else(empty)?
        })
    }

    /// Whether the cut cannot have changed the value, as it would in `12` for `120`, or in
    /// `has 4 legs on` for `has 4 legs on each side`.
    pub fn is_complete(&self, answer: &Candidate, words: &[Word]) -> bool {
        let span = &answer.span;
        let encloses =
            |word: &Word| word.is(ENCLOSED) && (word.start..=word.end).contains(&span.end);
        let is_followed_by = |classes| {
            words
                .iter()
                .any(|word| word.start >= span.end && word.is(classes))
        };
        if words.iter().any(encloses) {
            return true;
        }
        if matches!(self.kind, Kind::Relation(_) | Kind::YesNo) {
            return answer.fit == Fit::Direct
                || answer.standing >= Standing::Marked
                || is_followed_by(STOP | BECAUSE);
        }
        let (said, rest) = self.text.split_at(span.end);
        let may_have_more_digits =
            said.ends_with(char::is_numeric) && rest.trim_start_matches(['.', ',']).is_empty();
        !may_have_more_digits && is_followed_by(STOP | COMMA | COLON | DASH | OPEN | BECAUSE)
    }
}

/// Adds a sentence's candidates. A marker with nothing after it is returned, for the next sentence.
fn read_sentence(
    sentence: &Sentence,
    announced: Option<Standing>,
    find: &mut Finder,
    found: &mut Vec<Candidate>,
) -> Option<Standing> {
    let (standing, rest) = match markers::find(sentence) {
        Some(marker) => {
            find(
                &Sentence {
                    words: &sentence.words[..marker.rest],
                    ..*sentence
                },
                found,
            );
            (Some(marker.standing), sentence.from(marker.rest))
        }
        None => (announced, *sentence),
    };
    let from = found.len();
    find(&rest, found);
    let leads_on = rest.len() == 0 || (found.len() == from && rest.is(rest.len() - 1, COLON));
    if let Some(standing) = standing.filter(|_| !leads_on && !rest.has(ENCLOSED)) {
        markers::apply(standing, &rest, found, from);
    }
    standing.filter(|_| leads_on)
}
