//! Reading a model's first answer out of its reply, in time linear in the reply.
//!
//! A reply is read one sentence at a time. `count`, `comparison` and `yes_no` say what a sentence
//! offers and how surely; this file decides which sentence is the answer.

mod comparison;
mod count;
mod found;
mod lexicon;
mod number;
mod probe;
mod thinking;
mod words;
mod yes_no;

pub use found::Reading;

use found::{Found, Rank};
use lexicon::{Tag, key};
use probe::Probe;
use words::{Ending, Sentences, Tags, Word, tag_at};

/// The value of a relation is its [`crate::relation::Relation`] code.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Count,
    Relation,
    /// To whether one quoted sentence entails another. Yes is 1.
    YesNo,
}

/// Keeps its buffers from one reply to the next.
pub struct Reader {
    kind: Kind,
    words: Vec<Word>,
    probe: Probe,
}

impl Reader {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            words: Vec::new(),
            probe: Probe::default(),
        }
    }

    /// `sentence` is what the model was asked, or empty.
    pub fn read(&mut self, reply: &str, sentence: &str) -> Reading {
        let reply = thinking::spoken(reply);
        let reply = reply.trim_ascii();
        if self.kind == Kind::YesNo {
            return self.search(&yes_no::without_quotations(reply, sentence), "");
        }
        match reply {
            "<" | "=" | ">" if self.kind == Kind::Relation => {
                Reading::Value("<=>".find(reply).unwrap_or(0) as i64)
            }
            _ => self.search(reply, sentence),
        }
    }

    fn search(&mut self, reply: &str, sentence: &str) -> Reading {
        let mut sentences = Sentences::new(reply);
        let mut search = Search {
            kind: self.kind,
            reply,
            best: None,
            is_announced: false,
            is_off_topic: false,
            list_items: 0,
        };
        let mut unloaded = Some(sentence);
        self.probe.load("");
        loop {
            self.words.clear();
            let Some(ending) = sentences.read(&mut self.words) else {
                break;
            };
            if self.words.is_empty() {
                continue;
            }
            let tags = Tags::of(&self.words);
            // `Answer: fewer` needs nothing from the probe's sentence.
            if tags.any(&[Tag::Name, Tag::Have, Tag::Typical, Tag::Pair, Tag::Usually])
                && let Some(sentence) = unloaded.take()
            {
                self.probe.load(sentence);
            }
            self.probe.disarm_names(&mut self.words);
            if search.is_settled_by(&self.words, tags, ending, &self.probe) {
                break;
            }
        }
        search.best.map_or(Reading::Nothing, |found| found.reading)
    }
}

struct Search<'a> {
    kind: Kind,
    reply: &'a str,
    best: Option<Found>,
    /// The last sentence was `Answer:` or the like, and left the value to this one.
    is_announced: bool,
    /// The model has set itself another question, which its answers are now to.
    is_off_topic: bool,
    list_items: i64,
}

impl Search<'_> {
    fn is_settled_by(&mut self, words: &[Word], tags: Tags, ending: Ending, probe: &Probe) -> bool {
        let (label, words) = words.split_at(label_length(words));
        if tag_at(label, 0) == Some(Tag::Role) && self.best.is_some() {
            return true;
        }
        let is_question = ending == Ending::Question || opens_question(words);
        let is_posed = is_question || tags.any(&[Tag::Mask]);
        if is_posed && words.len() > 3 {
            let is_on_topic = || words.iter().any(|word| probe.parts(word) != 0);
            self.is_off_topic =
                probe.is_about_another(words) || (self.is_off_topic && !is_on_topic());
            if is_question || self.is_off_topic {
                return false;
            }
        }
        let Some(mut found) = self.offered_by(words, tags, probe) else {
            return false;
        };
        if is_question || self.numbers_a_list(words, ending, found) {
            found.rank = Rank::Loose;
        }
        if self.best.is_none_or(|best| found.rank > best.rank) {
            self.best = Some(found);
        }
        found.rank == Rank::Certain
    }

    fn offered_by(&mut self, words: &[Word], tags: Tags, probe: &Probe) -> Option<Found> {
        let find = |words: &[Word]| match self.kind {
            Kind::Count => count::find(self.reply, words, probe),
            Kind::Relation if !tags.any(&comparison::CUES) => None,
            Kind::Relation => comparison::find(words, probe),
            Kind::YesNo => yes_no::find(words),
        };
        if self.is_off_topic {
            return find(words).filter(|found| found.rank == Rank::Certain);
        }
        let may_mark = tags.any(&[Tag::Answer, Tag::Mask, Tag::Correct, Tag::Colon]);
        let marked = may_mark.then(|| after_marker(words)).flatten();
        let was_announced = self.is_announced;
        if !words.is_empty() {
            self.is_announced = marked.is_some_and(|rest| rest.iter().all(Word::is_punctuation));
        }
        let (found, is_marked) = match marked.and_then(find) {
            Some(found) => (found, true),
            None => (find(words)?, was_announced),
        };
        let instructs = matches!(words[0].tag, Tag::Instruct | Tag::Answer) && !is_marked;
        if instructs && found.reading == Reading::Conflict {
            return None;
        }
        let is_bare = found.rank == Rank::Likely && is_bare(words);
        let rank = match found.reading {
            _ if is_marked || is_bare => Rank::Certain,
            Reading::Nothing if found.rank < Rank::Certain => return None,
            _ => found.rank,
        };
        Found::new(rank, found.reading)
    }

    /// Whether this is the `1.` or `2.` that opens an item of a list.
    fn numbers_a_list(&mut self, words: &[Word], ending: Ending, found: Found) -> bool {
        let [word] = words else { return false };
        let rest = self.reply[word.start + word.len as usize..].strip_prefix(". ");
        let is_item = ending == Ending::Stop
            && word.tag == Tag::Digits
            && rest.is_some_and(|rest| !rest.starts_with('\n'))
            && found.reading == Reading::Value(self.list_items + 1);
        self.list_items += i64::from(is_item);
        is_item
    }
}

/// The length of an opening such as `User 0:`, `Step 1:` or `Comment:`.
fn label_length(words: &[Word]) -> usize {
    use Tag::*;
    match (tag_at(words, 0), tag_at(words, 1), tag_at(words, 2)) {
        (Some(Role | Name), Some(Digits), Some(Colon)) => 3,
        (Some(Role | Article), Some(Colon), _) => 2,
        _ => 0,
    }
}

/// For a question that was cut off before its question mark.
fn opens_question(words: &[Word]) -> bool {
    use Tag::*;
    matches!(
        (tag_at(words, 0), tag_at(words, 1)),
        (Some(Is), Some(The)) | (Some(Ask), Some(Many | Article))
    )
}

/// The words after `Answer:`, `the answer is`, `the correct word would be` or `<mask> =`.
fn after_marker(words: &[Word]) -> Option<&[Word]> {
    use Tag::*;
    words.iter().enumerate().find_map(|(i, word)| {
        let opens_line = i == 0 || (i == 1 && words[0].tag == Filler);
        match word.tag {
            Answer if word.key == key("boxed") => return Some(&words[i + 1..]),
            // A heading, `Answer (1)`, or the tag in `<answer>4</answer>`.
            Answer if opens_line && words.len() == i + 1 => return Some(&[][..]),
            Answer if i == 0 && words.len() == 4 && words[1].tag == Bracket => {
                return Some(&[][..]);
            }
            Answer if words.last().is_some_and(|w| w.tag == Answer) && i + 3 < words.len() => {
                let is_closed = words[words.len() - 2].tag == Slash;
                if is_closed {
                    return Some(&words[i + 1..words.len() - 2]);
                }
            }
            Answer | Mask => {}
            Amount | Form if tag_at(words, i.wrapping_sub(1)) == Some(Correct) => {}
            Amount if i == 0 && tag_at(words, 1) == Some(Colon) => {}
            _ => return None,
        }
        let is_link = |word: &Word| matches!(word.tag, Is | Colon);
        let reach = if word.tag == Mask { 3 } else { 6 };
        let mut between = words[i + 1..].iter().take(reach);
        let link = between.position(|word| is_link(word) || stops_marker(word))?;
        is_link(&words[i + 1 + link]).then(|| &words[i + 2 + link..])
    })
}

fn stops_marker(word: &Word) -> bool {
    use Tag::*;
    word.is_number() || matches!(word.tag, Comparative | Comma | Than | Of | Name | Not)
}

/// Whether a sentence holds nothing but values: `Fewer.`, `About 2 or 3`, `The same`.
fn is_bare(words: &[Word]) -> bool {
    use Tag::*;
    words.iter().all(|word| {
        word.is_number()
            || word.is_punctuation()
            || matches!(
                word.tag,
                Comparative | Nothing | Usually | The | Article | Or | To | Than | As
            )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slot_outranks_later_words() {
        let sentence = "A cat usually has <mask> legs.";
        let reply = "a cat usually has four legs. Answer: 3";
        let reading = Reader::new(Kind::Count).read(reply, sentence);
        assert_eq!(reading, Reading::Value(4));
    }
}
