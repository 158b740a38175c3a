//! Finding the count in one sentence of a reply.

use super::found::{Found, Rank, Reading};
use super::lexicon::{Tag, key};
use super::number;
use super::probe::{COUNTED, ELEMENT, FIRST, Probe};
use super::words::{Word, governor, tag_at};

/// How far from a number its subject and its noun are sought.
const REACH: usize = 12;

/// Words that state a count, with the position after them.
struct Stated {
    reading: Reading,
    end: usize,
}

pub fn find(text: &str, words: &[Word], probe: &Probe) -> Option<Found> {
    let sentence = Sentence { text, words, probe };
    // Of equal ranks, the one that repeats more of the element wins, and then the first.
    let mut best: Option<(Found, usize)> = None;
    let mut i = 0;
    while i < words.len() {
        let is_settled = best.is_some_and(|(found, _)| found.rank > Rank::Loose);
        if is_settled && words[i].tag == Tag::Because {
            break;
        }
        let Some(Stated { reading, end }) = sentence.stated_at(i) else {
            i += 1;
            continue;
        };
        if let Some((rank, overlap)) = sentence.weigh(i, end)
            && best.is_none_or(|(found, most)| (rank, overlap) > (found.rank, most))
        {
            best = Some((Found { rank, reading }, overlap));
        }
        i = end;
    }
    let nonsense = || Found::new(Rank::Loose, Reading::Value(0)).filter(|_| is_nonsense(words));
    best.map(|(found, _)| found).or_else(nonsense)
}

/// To say that a count `does not make sense` denies the element, which is how the paper reads it.
fn is_nonsense(words: &[Word]) -> bool {
    words.windows(3).any(|three| {
        let denies = three[..2]
            .iter()
            .any(|w| matches!(w.tag, Tag::Not | Tag::No));
        denies && three[2].key == key("sense")
    })
}

struct Sentence<'a> {
    text: &'a str,
    words: &'a [Word],
    probe: &'a Probe,
}

impl Sentence<'_> {
    fn tag(&self, i: usize) -> Option<Tag> {
        tag_at(self.words, i)
    }

    fn governed_by(&self, i: usize) -> Option<Tag> {
        governor(self.words, i).and_then(|i| self.tag(i))
    }

    /// A count together with any alternatives to it: `5-7`, `2 or 3`, `2 (two)`.
    fn stated_at(&self, start: usize) -> Option<Stated> {
        let mut stated = self.single_at(start)?;
        while let Some(other) = self.alternative(start, stated.end) {
            if other.reading != stated.reading {
                stated.reading = Reading::Conflict;
            }
            stated.end = other.end;
        }
        if self.is_bound(start, stated.end) && stated.reading != Reading::Conflict {
            stated.reading = Reading::Nothing;
        }
        Some(stated)
    }

    fn single_at(&self, i: usize) -> Option<Stated> {
        let (before, after) = (self.tag(i.wrapping_sub(1)), self.tag(i + 1));
        let (value, end) = match self.tag(i)? {
            Tag::Numeral if self.is_pronoun(i) => return None,
            Tag::Digits | Tag::Numeral | Tag::Scale => number::read(self.text, self.words, i),
            Tag::Pair if before == Some(Tag::Article) => (Some(1), i),
            Tag::Article if before == Some(Tag::Have) && self.is_counted(i + 1) => (Some(1), i + 1),
            Tag::Nothing if after != Some(Tag::Of) => (Some(0), i + 1),
            Tag::Not if before == Some(Tag::Comma) && self.is_counted(i + 1) => (Some(0), i + 1),
            Tag::No if after.is_none() => (Some(0), i + 1),
            Tag::No | Tag::Lack if self.denies_something(i + 1) => (Some(0), i + 1),
            Tag::Have if self.governed_by(i) == Some(Tag::Not) && self.denies_having(i) => {
                (Some(0), i + 1)
            }
            _ => return None,
        };
        let in_pairs = self.tag(end) == Some(Tag::Pair);
        let is_doubled =
            in_pairs && !self.probe.counts_pairs && (self.probe.has_names() || end == i);
        let value = value.and_then(|value| value.checked_mul(1 + i64::from(is_doubled)));
        Some(Stated {
            reading: value.map_or(Reading::Nothing, Reading::Value),
            end: end + usize::from(in_pairs),
        })
    }

    fn alternative(&self, start: usize, end: usize) -> Option<Stated> {
        use Tag::*;
        // `2 legs or 4 legs`
        let repeats_noun = self.tag(end) == Some(Name) && self.tag(end + 1) == Some(Or);
        let joint = end + usize::from(repeats_noun);
        let is_joint = |i: &usize| match self.words[*i].tag {
            Or | To | Dash | Slash | Comma | Bracket | Usually | Filler => true,
            And => self.governed_by(start) == Some(Between),
            _ => false,
        };
        let next = (joint..self.words.len().min(joint + 4)).find(|i| !is_joint(i))?;
        let is_value = self.words[next].is_number() || self.tag(next) == Some(Nothing);
        let other = self.single_at(next).filter(|_| is_value && next > joint)?;
        let joints = &self.words[joint..next];
        let is_choice = joints.iter().any(|w| matches!(w.tag, Or | To | And));
        let is_range = matches!(joints, [one] if matches!(one.tag, Dash | Slash))
            && self.words[next].start <= joints[0].start + joints[0].len as usize;
        // In `4 (2 at the front)` and `10, 5 on each hand` the second number counts something else.
        let stands_alone = self.words.get(other.end).is_none_or(|word| {
            word.is_punctuation() || word.tag == Or || self.is_counted(other.end)
        });
        (is_choice || is_range || stands_alone).then_some(other)
    }

    /// `this one`, `one of them`, `one might say`, `one word`.
    fn is_pronoun(&self, i: usize) -> bool {
        use Tag::*;
        let (before, after) = (self.tag(i.wrapping_sub(1)), self.tag(i + 1));
        self.words[i].value == 1
            && before != Some(Have)
            && (matches!(before, Some(The | No | Pronoun))
                || matches!(after, Some(Of | Form | Amount | Ask | Not | Have | Answer))
                || (i == 0 && after == Some(Filler)))
    }

    /// `at least 2`, `more than 4`, `2 or more`.
    fn is_bound(&self, start: usize, end: usize) -> bool {
        let before = |steps| self.tag(start.wrapping_sub(steps));
        matches!(before(1), Some(Tag::Bound | Tag::Than))
            || (before(2), before(1)) == (Some(Tag::Bound), Some(Tag::To))
            || (self.tag(end), self.tag(end + 1)) == (Some(Tag::Or), Some(Tag::Comparative))
    }

    fn is_counted(&self, i: usize) -> bool {
        let word = self.words.get(i);
        word.is_some_and(|word| self.probe.parts(word) & COUNTED != 0)
    }

    /// Whether a thing is denied from `i` on, and not a number, an idea or a fixed amount.
    fn denies_something(&self, i: usize) -> bool {
        let is_light = |word: &&Word| matches!(word.tag, Tag::Article | Tag::Filler | Tag::Usually);
        let thing = self.words[i..].iter().take(3).find(|word| !is_light(word));
        thing.is_none_or(|word| {
            matches!(word.tag, Tag::Name | Tag::Pronoun | Tag::Pair | Tag::Comma)
                && word.key != key("longer")
        }) && (self.tag(i) != Some(Tag::Comma) || self.tag(i - 1) != Some(Tag::No))
    }

    fn denies_having(&self, have: usize) -> bool {
        let mut before = self.words[..have].iter().rev().take(4);
        !before.any(|word| word.tag == Tag::Speaker) && self.denies_something(have + 1)
    }

    /// How surely the count at `start..end` answers the probe, and how much of the element follows.
    fn weigh(&self, start: usize, end: usize) -> Option<(Rank, usize)> {
        let is_denial = matches!(self.words[start].tag, Tag::No | Tag::Lack | Tag::Have);
        let verb = governor(self.words, start);
        let is_negated = |i| self.governed_by(i) == Some(Tag::Not);
        if !is_denial && (is_negated(start) || verb.is_some_and(is_negated)) {
            return None;
        }
        let is_had = matches!(self.words[start].tag, Tag::Lack | Tag::Have)
            || self.governed_by(start) == Some(Tag::Have);
        let (names_element, overlap) = match self.noun_after(end, is_denial) {
            Noun::Element(overlap) => (true, overlap),
            Noun::Unsaid(overlap) => (overlap > 0, overlap),
            Noun::Other if is_had || is_denial || self.has_plural(end) => return None,
            Noun::Other => return Some((Rank::Loose, 0)),
        };
        let is_in_slot = is_had
            || matches!(
                self.governed_by(start),
                Some(Tag::Is | Tag::Colon | Tag::Between | Tag::Of)
            );
        let is_bare_no = self.words[start].tag == Tag::No && end == self.words.len();
        let rank = match self.owner_before(start) {
            Owner::Subject if is_in_slot || names_element => Rank::Certain,
            Owner::Another if is_had => Rank::Loose,
            Owner::AnotherInProbeForm => return None,
            _ if is_bare_no && !is_in_slot => Rank::Loose,
            _ if is_in_slot || names_element || start == 0 => Rank::Likely,
            _ => Rank::Loose,
        };
        Some((rank, overlap))
    }

    fn noun_after(&self, end: usize, is_denial: bool) -> Noun {
        use Tag::*;
        let is_in_phrase = |word: &&Word| match word.tag {
            Name | Dash | Of | Place | The | Article | Pair | Filler | Usually => true,
            // `does not have hands, feet or toes`
            Or | And | Comma | Not => is_denial,
            _ => false,
        };
        let phrase = self.words[end..].iter().take(REACH);
        let (mut overlap, mut parts) = (0, 0);
        for word in phrase.take_while(is_in_phrase) {
            let own = self.probe.parts(word);
            overlap += usize::from(own & ELEMENT != 0);
            parts |= own;
        }
        let mut next = self.words[end..].iter().take(2).map(|word| word.tag);
        let names_a_thing = match next.next() {
            Some(Of | Article) => next.next() == Some(Name),
            Some(Filler) if is_denial => next.next() == Some(Name),
            first => first == Some(Name),
        };
        if parts & COUNTED != 0 || (is_denial && overlap > 0) {
            Noun::Element(overlap)
        } else if names_a_thing && self.probe.knows_element {
            Noun::Other
        } else {
            Noun::Unsaid(overlap)
        }
    }

    fn has_plural(&self, end: usize) -> bool {
        let nouns = self.words[end..].iter().take(3);
        let mut nouns = nouns.take_while(|word| word.tag == Tag::Name);
        nouns.any(|word| word.text(self.text).ends_with(['s', 'S']))
    }

    /// Whose count it is, judging by the names since the clause's last other count.
    fn owner_before(&self, start: usize) -> Owner {
        let before = self.words[..start].iter().rev().take(REACH);
        let (mut has_stranger, mut has_probe_form) = (false, false);
        for word in before.take_while(|word| !matches!(word.tag, Tag::But | Tag::Colon)) {
            match (word.tag, self.probe.parts(word)) {
                (_, parts) if parts & FIRST != 0 => return Owner::Subject,
                (Tag::Name, 0) => has_stranger = true,
                (Tag::Typical, _) => has_probe_form = true,
                (Tag::Pronoun, _) if !has_stranger => break,
                (Tag::Digits | Tag::Numeral | Tag::Comma, _) if has_stranger => break,
                _ => {}
            }
        }
        match (self.probe.has_names(), has_stranger, has_probe_form) {
            (false, _, true) => Owner::Subject,
            (true, true, true) => Owner::AnotherInProbeForm,
            (true, true, false) => Owner::Another,
            _ => Owner::Unsaid,
        }
    }
}

/// What a count is of, with how many of the element's words follow it.
enum Noun {
    Element(usize),
    Unsaid(usize),
    Other,
}

enum Owner {
    Subject,
    Unsaid,
    /// Perhaps the subject under another name: `birds` for a sparrow.
    Another,
    /// `A typical bicycle`, asked of a tricycle.
    AnotherInProbeForm,
}
