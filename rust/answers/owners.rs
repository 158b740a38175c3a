//! Whose count or measure a number is, judging by the words before it in its clause.

use super::clauses::Role;
use super::lexicon::*;
use super::names::{BOTH_SUBJECTS, ELEMENTS, Names, SUBJECTS, Side};
use super::probe::Probe;
use super::sentences::{REACH, Sentence};
use super::sides;
use std::ops::Range;

/// Bounds the work for each number of a reply.
const MOST_KINDS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Subject,
    Unsaid,
    /// Perhaps the subject under another name: `birds` for a sparrow.
    Another,
    /// `a typical bicycle` when asked of a tricycle, or `the number of eyes` when asked of legs.
    Stranger,
    /// `each hand`, or one of two facts that were asked together.
    Part,
}

pub struct Owners<'a> {
    probe: &'a Probe,
    is_measure: bool,
    /// Whether `it` would now mean something other than the subject.
    has_other_topic: bool,
    /// Whether the reply names the subject anywhere.
    names_subject: bool,
    /// The stems of what the reply says that the subject is: `Spiders are arachnids`.
    kinds: Vec<Key>,
}

/// The words that lead up to a number.
struct Lead<'a> {
    sentence: &'a Sentence<'a>,
    words: Range<usize>,
    names: Names,
    /// Its `has`, or else the end of a short label such as `Spider:`.
    verb: Option<usize>,
    is_label: bool,
}

impl<'a> Lead<'a> {
    fn to(sentence: &'a Sentence<'a>, number: usize) -> Self {
        let mut from = sentence.clause_start(number);
        let is_label =
            sentence.follows(from, COLON | OPEN | DASH) && sentence.skip(from, LIGHT) >= number;
        if is_label {
            from = sentence.clause_start(from - 1);
        }
        let unbracketed = sentence.words[from..number]
            .iter()
            .filter(|word| word.role != Role::Bracketed);
        let verb = (from..=number).rfind(|&i| sentence.is(i, HAVE | LACK));
        Self {
            sentence,
            words: from..number,
            names: unbracketed.fold(0, |names, word| names | word.names),
            verb: verb.or((is_label && number - from < 5).then_some(number)),
            is_label,
        }
    }

    fn any(&self, holds: impl Fn(usize) -> bool) -> bool {
        self.words.clone().any(holds)
    }

    fn any_before_verb(&self, holds: impl Fn(usize) -> bool) -> bool {
        self.verb
            .is_some_and(|verb| (self.words.start..verb).any(holds))
    }

    /// `each hand has`, but not `each spider has`.
    fn is_of_each_part(&self) -> bool {
        let sentence = self.sentence;
        self.any(|i| {
            let is_of_subject =
                sentence.names(sentence.skip(i + 1, TYPICAL | PLAIN)) & SUBJECTS != 0;
            sentence.is(i, EACH) && !is_of_subject && !sentence.is(i + 1, NUMBER | OF)
        })
    }

    /// `the number of eyes`
    fn counts_something_else(&self) -> bool {
        let sentence = self.sentence;
        let is_other = |i: usize| sentence.is(i, PLAIN | PAIR) && !sentence.is(i, PEOPLE);
        self.names & ELEMENTS == 0
            && self.any(|i| sentence.is(i, AMOUNT) && sentence.is(i + 1, OF) && is_other(i + 2))
    }

    /// `two dogs have`, `for a pair of dogs, that is`
    fn is_of_several_subjects(&self) -> bool {
        let (sentence, number) = (self.sentence, self.words.end);
        let nearest =
            (number.saturating_sub(REACH)..number).rfind(|&i| sentence.names(i) & SUBJECTS != 0);
        nearest.is_some_and(|subject| {
            let start = sentence.skip_back(subject, NAME | TYPICAL);
            let is_counted = sentence.follows(start, NUMBER)
                || (sentence.follows(start, OF) && sentence.follows(start - 1, PAIR));
            is_counted && sentence.is_plural(subject)
        })
    }

    /// The noun that the number describes, in `from lizards with 4` or `eat flies that have 6`.
    fn described_noun(&self) -> Option<usize> {
        let sentence = self.sentence;
        let link = sentence
            .skip_back(self.words.end, ADVERB | HAVE)
            .checked_sub(1)?;
        let is_linked = sentence.spells(link, &["with"])
            || (sentence.spells(link, &["that", "which"]) && sentence.is(link + 1, HAVE));
        if !is_linked || !sentence.follows(link, PLAIN) {
            return None;
        }
        let (noun, start) = (link - 1, sentence.skip_back(link, PLAIN | LIGHT));
        // `A spider walks with`
        let is_verb =
            sentence.follows(start, NAME | PRONOUN) && sentence.skip(start, ADVERB) == noun;
        let is_noun = !is_verb && (sentence.is_plural(noun) || sentence.any(start..noun, ARTICLE));
        // `A hexagon is a shape with`
        let is_subject = sentence.follows(start, IS | HAVE | OF | AS | COMMA | COLON | DASH);
        (is_noun && !is_subject).then_some(noun)
    }

    /// Of two facts, whether the number that ends at `end` is only one's.
    fn is_of_one_fact(&self, end: usize) -> bool {
        let sentence = self.sentence;
        let has_both_subjects = self.names & SUBJECTS == BOTH_SUBJECTS;
        Side::named_by(self.names & SUBJECTS).is_some()
            || (sides::named_after(sentence, end).is_some() && !has_both_subjects)
            || Side::named_by(sentence.names_in(end..sentence.clause_end(end)) & ELEMENTS).is_some()
            || (sentence.spells(self.words.start, &["it"]) && self.verb.is_some())
            || sentence.any(self.words.clone(), EACH | BOTH)
            // `K2, which stands at`
            || (sentence.is(self.words.start, RELATIVE)
                && sentence.names(self.words.start.saturating_sub(2)) & SUBJECTS != 0
                && !sentence.any(self.words.clone(), TOTAL | HAVE | EQUALS | IS))
    }
}

impl<'a> Owners<'a> {
    pub fn new(probe: &'a Probe, is_measure: bool, reply: &Sentence) -> Self {
        let mut mentions = (0..reply.len())
            .filter(|&i| reply.names(i) & SUBJECTS != 0)
            .peekable();
        Self {
            names_subject: mentions.peek().is_some(),
            kinds: mentions
                .flat_map(|i| kind_after(reply, i))
                .map(|i| reply.words[i].stem)
                .take(MOST_KINDS)
                .collect(),
            probe,
            is_measure,
            has_other_topic: false,
        }
    }

    /// To be called after each sentence.
    pub fn follow_topic(&mut self, sentence: &Sentence) {
        if sentence.names_in(0..sentence.len()) & SUBJECTS != 0 {
            self.has_other_topic = false;
        } else if sentence.is(sentence.skip(0, LIGHT), PLAIN) && sentence.has(IS | HAVE) {
            self.has_other_topic = true;
        }
    }

    pub fn of(&self, sentence: &Sentence, number: Range<usize>, is_total: bool) -> Owner {
        let (probe, lead) = (self.probe, Lead::to(sentence, number.start));
        let from = lead.words.start;
        // Even a total is one fact's in `a spider has 8 in all`.
        let has_one_owner = Side::named_by(lead.names & SUBJECTS).is_some()
            && lead.any(|i| sentence.is(i, HAVE) && !sentence.is(i + 1, IS));
        if probe.has_two_facts() && (!is_total || has_one_owner) && lead.is_of_one_fact(number.end)
        {
            return Owner::Part;
        }
        if lead.is_of_each_part() && probe.counts_each() {
            return Owner::Subject;
        }
        if lead.is_of_each_part() && !is_total {
            return Owner::Part;
        }
        // `12% of the continent's 435 million`
        let is_whole = lead.any(|i| sentence.is(i, PERCENT) && sentence.is(i + 1, OF))
            && !lead.any(|i| i + 3 >= number.start && sentence.is(i, IS | EQUALS));
        if is_whole || (probe.knows(ELEMENTS) && lead.counts_something_else()) {
            return Owner::Stranger;
        }
        let is_variant = |i: usize| sentence.is(i, VARIANT) && !sentence.is(i, NAME);
        if self.is_measure && (from..sentence.clause_end(number.end)).any(is_variant) {
            return Owner::Another;
        }
        if !self.is_measure && !probe.has_two_facts() && probe.knows(SUBJECTS) {
            if lead.is_of_several_subjects() {
                return Owner::Stranger;
            }
            if let Some(noun) = lead.described_noun() {
                return self.other(sentence, noun..noun + 1, number.end);
            }
        }
        if lead.names & SUBJECTS != 0 {
            return Owner::Subject;
        }
        if !probe.knows(SUBJECTS) {
            return if lead.any(|i| sentence.is(i, TYPICAL)) {
                Owner::Subject
            } else {
                Owner::Unsaid
            };
        }
        if self.names_another(&lead) && lead.any_before_verb(|i| sentence.spells(i, &["typical"])) {
            return Owner::Stranger;
        }
        // `insects, which have 6`
        let is_relative = sentence.is(from, RELATIVE)
            && lead.verb.is_some()
            && sentence.names(from.saturating_sub(2)) == 0;
        if is_relative {
            return self.other(sentence, from.saturating_sub(2)..from, number.end);
        }
        if self.names_another(&lead) && !(is_total && lead.is_label) {
            return self.other(sentence, lead.words, number.end);
        }
        let is_topic = !self.has_other_topic
            || sentence.names_in(from.saturating_sub(REACH)..from) & SUBJECTS != 0;
        if lead.verb.is_some() && !lead.is_label && is_topic {
            Owner::Subject
        } else {
            Owner::Unsaid
        }
    }

    /// An owner that is not called by the subject's name. A reply that does use that name, or goes
    /// on with `but`, means something else by it, unless it says that the subject is one.
    fn other(&self, sentence: &Sentence, owner: Range<usize>, number_end: usize) -> Owner {
        let is_kind = sentence.words[owner]
            .iter()
            .any(|word| word.is(PLAIN) && self.kinds.contains(&word.stem));
        let next_clause = sentence.skip(sentence.clause_end(number_end), COMMA);
        let is_set_apart = self.names_subject || sentence.spells(next_clause, &["but"]);
        if is_set_apart && !is_kind {
            Owner::Stranger
        } else {
            Owner::Another
        }
    }

    fn names_another(&self, lead: &Lead) -> bool {
        let sentence = lead.sentence;
        let is_noun =
            |i: usize| sentence.is(i, PLAIN | PAIR) && !sentence.is(i, PEOPLE | SIZE | MONTH);
        // Measures come with much other talk, so only a proper name is taken for an owner.
        let is_proper_name = |i: usize| {
            is_noun(i)
                && sentence.is(i, CAPITAL)
                && sentence.is(i + 1, IS | HAVE | NAME | PEOPLE | COLON)
        };
        if self.is_measure {
            lead.any(is_proper_name)
        } else {
            lead.any_before_verb(is_noun)
        }
    }
}

/// The words that say what the subject at `i` is: `is an arachnid`, `belongs to the arachnids`.
fn kind_after(reply: &Sentence, i: usize) -> Range<usize> {
    let verb = reply.skip(i + 1, ADVERB);
    let start = match () {
        _ if reply.is(verb, IS) => verb + 1,
        _ if reply.spells(verb, &["belong", "belongs"]) && reply.is(verb + 1, TO) => verb + 2,
        _ => return 0..0,
    };
    start..reply.skip(start, PLAIN | LIGHT | OF | HYPHEN)
}
