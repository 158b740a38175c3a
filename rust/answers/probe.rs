//! What the probe's own sentence says about its subjects and elements.

use super::lexicon::Tag;
use super::words::{Sentences, Word, tag_at};

/// Bounds the work for each word of a reply, however long the sentence is.
const MOST_NAMES: usize = 64;

/// A set of the parts that a name plays in the sentence.
pub type Parts = u8;
/// Of a comparison: the first fact's subject or element. Of a count: the subject.
pub const FIRST: Parts = 1;
/// Of a comparison: the second fact's subject or element.
pub const SECOND: Parts = 2;
/// Of a count: the noun that is counted, `toes` in `toes on each foot`.
pub const COUNTED: Parts = 4;
/// Of a count: any word of the element.
pub const ELEMENT: Parts = 8;

#[derive(Default)]
pub struct Probe {
    words: Vec<Word>,
    names: Vec<(u64, Parts)>,
    /// Positions of words that look like answers but belong to names: `747`, `lesser`.
    lookalikes: Vec<usize>,
    pub knows_element: bool,
    pub counts_pairs: bool,
}

impl Probe {
    pub fn load(&mut self, sentence: &str) {
        self.words.clear();
        let mut sentences = Sentences::new(sentence);
        while sentences.read(&mut self.words).is_some() {}
        if sentence.contains('-') {
            self.words.retain(|word| word.tag != Tag::Dash);
        }
        self.names.clear();
        self.lookalikes.clear();
        (self.knows_element, self.counts_pairs) = (false, false);

        let words = &self.words;
        let mut parts = FIRST;
        for (i, word) in words.iter().enumerate() {
            let compares = || matches!(tag_at(words, i + 1), Some(Tag::Than | Tag::To | Tag::As));
            match word.tag {
                Tag::Mask | Tag::Comparative if compares() => parts = SECOND,
                Tag::Mask | Tag::Many => parts = COUNTED | ELEMENT,
                Tag::Place if parts & ELEMENT != 0 => parts = ELEMENT,
                Tag::Ask | Tag::Have | Tag::Is if parts & ELEMENT != 0 => parts = FIRST,
                Tag::Name if self.names.len() < MOST_NAMES => {
                    self.names.push((word.stem(), parts));
                    self.knows_element |= parts & COUNTED != 0;
                }
                Tag::Pair => self.counts_pairs = true,
                Tag::Comparative if is_offered(words, i) => {}
                Tag::Comparative | Tag::Multiplier | Tag::Digits | Tag::Numeral | Tag::Scale
                    if self.lookalikes.len() < MOST_NAMES =>
                {
                    self.lookalikes.push(i);
                }
                _ => {}
            }
        }
    }

    pub fn has_names(&self) -> bool {
        !self.names.is_empty()
    }

    /// Empty for a word that is no name in the sentence.
    pub fn parts(&self, word: &Word) -> Parts {
        if word.tag != Tag::Name || self.names.is_empty() {
            return 0;
        }
        let stem = word.stem();
        let parts = |&(name, parts): &(u64, Parts)| parts * u8::from(name == stem);
        self.names
            .iter()
            .map(parts)
            .fold(0, |all, parts| all | parts)
    }

    /// Retags the words of a reply that only repeat part of a name.
    pub fn disarm_names(&self, reply: &mut [Word]) {
        for &own in &self.lookalikes {
            for i in 0..reply.len() {
                if reply[i].key == self.words[own].key && self.repeats_name(own, reply, i) {
                    reply[i].tag = Tag::Filler;
                }
            }
        }
    }

    fn repeats_name(&self, own: usize, reply: &[Word], i: usize) -> bool {
        let is_word = |word: &&Word| word.tag != Tag::Dash;
        let before = reply[..i].iter().rev().take(2).find(is_word);
        let after = reply[i + 1..].iter().take(2).find(is_word);
        let shares = |theirs: Option<&Word>, ours: usize| {
            let is_name = |word: &Word| word.tag == Tag::Name || word.is_number();
            let pair = theirs.zip(self.words.get(ours));
            pair.is_some_and(|(theirs, ours)| is_name(ours) && theirs.stem() == ours.stem())
        };
        let (tag_before, tag_after) = (before.map(|w| w.tag), after.map(|w| w.tag));
        shares(before, own.wrapping_sub(1))
            || shares(after, own + 1)
            || tag_before == Some(Tag::Typical)
            || tag_after == Some(Tag::Have)
            || (tag_before == Some(Tag::Article) && tag_after == Some(Tag::Usually))
    }

    /// Whether these words take up the sentence's form but put other nouns into it.
    pub fn is_about_another(&self, words: &[Word]) -> bool {
        self.has_names()
            && (0..words.len()).any(|i| {
                let opens_name = match words[i].tag {
                    Tag::Typical | Tag::Many | Tag::Mask => true,
                    Tag::Of => tag_at(words, i.wrapping_sub(1)) == Some(Tag::Amount),
                    _ => false,
                };
                opens_name && self.opens_with_stranger(&words[i + 1..])
            })
    }

    fn opens_with_stranger(&self, words: &[Word]) -> bool {
        let is_in_name = |word: &&Word| matches!(word.tag, Tag::Name | Tag::Dash);
        let mut name = words.iter().take(6).take_while(is_in_name);
        tag_at(words, 0) == Some(Tag::Name) && name.all(|word| self.parts(word) == 0)
    }
}

/// Whether the comparative is one of a list of options: `more, fewer or the same`.
fn is_offered(words: &[Word], i: usize) -> bool {
    [i.wrapping_sub(1), i + 1]
        .iter()
        .any(|&i| matches!(tag_at(words, i), Some(Tag::Or | Tag::Comma | Tag::Slash)))
}
