//! The order in which a reply lists the probe's three subjects.
//!
//! Its value is the position of the order, from the smallest value up, among the six in
//! alphabetical order: abc, acb, bac, bca, cab, cba.

use super::candidate::{Candidate, Fit, Reading};
use super::clauses::Role;
use super::lexicon::*;
use super::names::{ELEMENTS, Names, SUBJECTS};
use super::probe::Probe;
use super::sentences::Sentence;
use super::words::Word;
use std::ops::Range;

/// The most words that an item of a list may have beside its name.
const LONGEST_REMARK: usize = 14;
const ORDER_WORDS: [&str; 12] = [
    "order",
    "ordered",
    "ordering",
    "sorted",
    "sorting",
    "arranged",
    "arranging",
    "sequence",
    "ranking",
    "ranked",
    "ascending",
    "descending",
];

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Up,
    Down,
    /// Such as `oldest to youngest` for values that are no years.
    Unclear,
}

impl Direction {
    fn opposite(self) -> Self {
        match self {
            Self::Up => Self::Down,
            Self::Down => Self::Up,
            Self::Unclear => Self::Unclear,
        }
    }
}

struct Mention {
    subject: Names,
    words: Range<usize>,
}

/// What the words before a list say about it.
#[derive(Clone, Copy, Default)]
struct Lead {
    direction: Option<Direction>,
    /// Whether they announce an order, and not just the things to be ordered.
    announces: bool,
    is_empty: bool,
}

pub struct Orders<'a> {
    probe: &'a Probe,
    /// Of the last sentence, if it leads on to the next.
    lead: Option<Lead>,
}

/// Makes one sentence of three lines that each open with a name.
pub fn join_lines(text: &str, words: &mut [Word]) {
    let mut items: Vec<Range<usize>> = Vec::new();
    let mut start = 0;
    for end in 0..=words.len() {
        if end < words.len() && !words[end].is(STOP) {
            continue;
        }
        let line = Sentence {
            text,
            words: &words[start..end],
            stop: None,
        };
        match &mentions(&line)[..] {
            [only] if is_item(&line, only) => items.push(start..end),
            _ if line.len() > 0 => items.clear(),
            _ => {}
        }
        if let [first, _, last] = &items[..] {
            for word in &mut words[first.start..last.end] {
                word.classes &= !WORKING;
                if word.is(STOP) {
                    word.classes = COMMA;
                }
            }
            items.clear();
        }
        start = end + 1;
    }
}

fn is_item(line: &Sentence, mention: &Mention) -> bool {
    line.skip(0, LIGHT | TYPICAL) == mention.words.start
        && line.len() - mention.words.end <= LONGEST_REMARK
        && (line.len() == mention.words.end || line.is(mention.words.end, PUNCTUATION))
}

fn mentions(sentence: &Sentence) -> Vec<Mention> {
    let mut found: Vec<Mention> = Vec::new();
    for i in 0..sentence.len() {
        let subject = sentence.names(i) & SUBJECTS;
        match found.last_mut() {
            Some(last) if last.subject == subject && last.words.end == i => last.words.end += 1,
            // A word that two names share tells nothing.
            _ if subject.count_ones() == 1 => found.push(Mention {
                subject,
                words: i..i + 1,
            }),
            _ => {}
        }
    }
    found
}

impl<'a> Orders<'a> {
    pub fn new(probe: &'a Probe) -> Self {
        Self { probe, lead: None }
    }

    pub fn find(&mut self, sentence: &Sentence, found: &mut Vec<Candidate>) {
        if sentence.len() == 0 {
            return;
        }
        let (mentions, earlier) = (mentions(sentence), self.lead.take());
        let is_joined = |a: &Mention, b: &Mention| joins(sentence, a.words.end..b.words.start);
        let mut lead_start = 0;
        for list in mentions.chunk_by(is_joined) {
            if let [a, b, c] = list
                && a.subject | b.subject | c.subject == SUBJECTS
            {
                let own = self.lead(sentence, lead_start..a.words.start);
                let lead = earlier.filter(|_| own.is_empty).unwrap_or(own);
                found.push(self.candidate(sentence, [a, b, c], lead));
            }
            // Each list looks back only so far, which keeps reading linear.
            lead_start = lead_start.max(list[0].words.start.saturating_sub(2 * LONGEST_REMARK));
        }
        if sentence.is(sentence.len() - 1, COLON | IS) {
            self.lead = Some(self.lead(sentence, 0..sentence.len()));
        }
    }

    fn lead(&self, sentence: &Sentence, words: Range<usize>) -> Lead {
        let direction = self.direction(sentence, words.clone());
        let is_telling = |i: usize| sentence.is(i, ANSWER | SO) || sentence.spells(i, &ORDER_WORDS);
        let is_in_slot = sentence.is_governed_by(
            sentence.skip_back(words.end, LIGHT | TYPICAL),
            IS | COLON | COMMA | SO | DASH | OPINION | CLOSE,
        ) || sentence.spells_before(words.end, &["get", "gives"]);
        // `Final answer: the three names are`
        let before =
            sentence.text[..sentence.words[0].start].trim_end_matches([':', '*', '-', ' ', '\n']);
        let is_told = before.ends_with("nswer") || words.clone().any(is_telling);
        Lead {
            direction,
            announces: is_in_slot && (direction.is_some() || is_told),
            is_empty: sentence.skip(0, LIGHT | TYPICAL | PUNCTUATION | FILLER) >= words.end,
        }
    }

    /// The last that these words state: `from largest to smallest`, `descending`, `the largest is`.
    fn direction(&self, sentence: &Sentence, words: Range<usize>) -> Option<Direction> {
        let stated = |i: usize| match () {
            _ if sentence.spells(i, &["ascending", "increasing"]) => Some(Direction::Up),
            _ if sentence.spells(i, &["descending", "decreasing"]) => Some(Direction::Down),
            _ if sentence.spells(i, &["reverse", "reversed"]) => Some(Direction::Unclear),
            // The far end of `from smallest to largest`.
            _ if sentence.is_governed_by(i, TO) => None,
            _ if sentence.any(i + 1..i + 5, TO) || sentence.any(i + 1..i + 3, IS | HAVE) => {
                self.starting_with(sentence, i)
            }
            _ if (i + 1..i + 3).any(|next| sentence.spells(next, &["first"])) => {
                self.starting_with(sentence, i)
            }
            _ => None,
        };
        words.rev().find_map(stated)
    }

    /// The direction of a list that starts with the thing that word `i` describes.
    fn starting_with(&self, sentence: &Sentence, i: usize) -> Option<Direction> {
        match () {
            _ if sentence.is(i, OF_AGE) && !self.probe.mentions(OF_TIME) => {
                Some(Direction::Unclear)
            }
            _ if sentence.is(i, LESS) || sentence.spells(i, &["least", "low", "small"]) => {
                Some(Direction::Up)
            }
            _ if sentence.is(i, MORE) || sentence.spells(i, &["most", "high", "large", "big"]) => {
                Some(Direction::Down)
            }
            _ => None,
        }
    }

    /// The direction of a list that starts with `Brazil (largest)` or `Brazil: most populous`.
    fn label(&self, sentence: &Sentence, item: &Mention) -> Option<Direction> {
        let open = Some(item.words.end).filter(|&i| sentence.is(i, OPEN | COLON | DASH))?;
        let remark = open + 1..(open + 1..open + 6).find(|&i| {
            sentence.is(i, CLOSE) || i >= sentence.len() || sentence.names(i) & SUBJECTS != 0
        })?;
        let is_qualified = |i: usize| {
            sentence.is(i, THAN | TO | NOT) || sentence.spells(i, &["second", "next", "at"])
        };
        remark
            .clone()
            .find_map(|i| self.starting_with(sentence, i))
            .filter(|_| !remark.clone().any(is_qualified))
    }

    fn candidate(&self, sentence: &Sentence, list: [&Mention; 3], lead: Lead) -> Candidate {
        let [a, b, c] = list;
        let gaps = [a.words.end..b.words.start, b.words.end..c.words.start];
        let ranked = (gaps[0]
            .clone()
            .find_map(|i| self.starting_with(sentence, i)))
        .filter(|_| is_followed_by(sentence, gaps[0].clone()));
        let signs = [(a, b), (b, c)].map(|(from, to)| sign_between(sentence, from, to));
        let tail = c.words.end..sentence.len().min(c.words.end + 2 * LONGEST_REMARK);
        let has_tie = (a.words.end..tail.end).any(|i| sentence.spells(i, &["tie", "tied"]));
        let after = self.direction(sentence, tail).filter(|_| ranked.is_none());
        let labelled = self
            .label(sentence, a)
            .or(self.label(sentence, c).map(Direction::opposite));
        let stated = [signs[0], signs[1], ranked, labelled, lead.direction, after];
        let mut directions = stated.into_iter().flatten();
        let direction = directions.next().unwrap_or(Direction::Up);
        let reading = match direction {
            _ if has_tie => Reading::Nothing,
            _ if directions.any(|other| other != direction) => Reading::Conflict,
            Direction::Up => position([a, b, c]),
            Direction::Down => position([c, b, a]),
            Direction::Unclear => Reading::Nothing,
        };

        let is_ranked = ranked.is_some() || signs.iter().all(Option::is_some);
        let has_figures = gaps
            .into_iter()
            .flatten()
            .any(|i| sentence.is(i, NUMBER) && sentence.words[i].role != Role::Bracketed);
        let ends_here = ends_list(sentence, c.words.end) || after.is_some();
        let fit = match () {
            _ if lead.is_empty && !has_figures && ends_list(sentence, c.words.end) => Fit::Direct,
            _ if is_ranked || (lead.announces && ends_here) => Fit::Sure,
            // The three facts may only be listed, in the order in which they were asked about.
            _ if has_figures && lead.is_empty && reading != Reading::Value(0.0) => Fit::Loose,
            _ if has_figures => Fit::Part,
            _ => Fit::Stray,
        };
        Candidate::new(sentence, a.words.start..c.words.end, reading, fit)
    }
}

fn position([first, second, third]: [&Mention; 3]) -> Reading {
    let below = |own: &Mention| u8::from(own.subject < first.subject);
    let swapped = u8::from(second.subject > third.subject);
    Reading::Value(f64::from(2 * (below(second) + below(third)) + swapped))
}

fn is_followed_by(sentence: &Sentence, mut gap: Range<usize>) -> bool {
    gap.any(|i| sentence.spells(i, &["followed", "then"]))
}

/// Whether these words only lead from one name of a list to the next.
fn joins(sentence: &Sentence, gap: Range<usize>) -> bool {
    let has_figure = sentence.any(gap.clone(), NUMBER);
    let is_remark = |i: usize| {
        sentence.words[i].role == Role::Bracketed
            || sentence.is(i, PUNCTUATION | AND | LIGHT | TYPICAL | SYMBOL)
            || sentence.spells(i, &["finally", "lastly"])
            || sentence.names(i) & ELEMENTS != 0
            || (has_figure && !sentence.is(i, HAVE | IS | THAN | BECAUSE))
    };
    gap.len() <= LONGEST_REMARK
        && !sentence.any(gap.clone(), NOT | BUT | OR)
        && (gap.clone().all(is_remark) || is_followed_by(sentence, gap))
}

/// `<` and `>`, but no arrow.
fn sign_between(sentence: &Sentence, first: &Mention, second: &Mention) -> Option<Direction> {
    let (from, to) = (
        &sentence.words[first.words.end - 1],
        &sentence.words[second.words.start],
    );
    let gap = sentence.text[from.end..to.start].replace("->", "");
    let has = |signs: &[&str]| {
        signs
            .iter()
            .any(|sign| gap.replace("=>", "").contains(sign))
    };
    match () {
        _ if has(&["\n"]) => None,
        _ if has(&["<", "\\lt", "&lt;"]) => Some(Direction::Up),
        _ if has(&[">", "\\gt", "&gt;"]) => Some(Direction::Down),
        _ => has(&["="]).then_some(Direction::Unclear),
    }
}

/// Whether the sentence says no more of the names than a remark on the last, or a reason.
fn ends_list(sentence: &Sentence, end: usize) -> bool {
    let next = sentence.skip(end, COMMA | CLOSE);
    next >= sentence.len()
        || sentence.is(next, BECAUSE)
        || (next == end && sentence.is(end, OPEN | COLON | DASH))
        || (sentence.spells(next, &["with"]) && sentence.any(next..next + 4, NUMBER))
}
