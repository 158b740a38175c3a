//! The English words that the rules know, and the part that each plays.

use crate::relation::Relation::{self, Less, More, Same};
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tag {
    /// Any word not listed here: it may name a subject or an element.
    Name,

    Digits,
    Numeral,
    Scale,
    Pair,
    Nothing,
    No,
    Comparative,
    /// `twice`, `half` and `few`, which compare only in some company.
    Multiplier,

    Article,
    The,
    Typical,
    Usually,
    Have,
    Lack,
    Is,
    Not,
    Than,
    To,
    As,
    Or,
    And,
    Of,
    Place,
    Many,
    Amount,
    Pronoun,
    Speaker,
    Between,
    /// Makes the number after it a bound rather than a count.
    Bound,
    /// What a model may lack without its subject lacking anything: `no idea`.
    Abstract,
    Because,
    But,
    Ask,
    Instruct,
    Answer,
    Correct,
    /// `word`, `token`: the form of an answer.
    Form,
    Mask,
    /// Opens another turn or section when a colon follows.
    Role,
    Filler,

    Comma,
    Colon,
    Dash,
    Slash,
    Bracket,
}

/// In each row, a word's value is its position.
const NUMBERED: [(Tag, &str); 2] = [
    (
        Tag::Numeral,
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen \
         fifteen sixteen seventeen eighteen nineteen",
    ),
    (
        Tag::Scale,
        "dozen hundred thousand million billion trillion",
    ),
];
pub const SCALES: [i64; 6] = [12, 100, 1_000, 1_000_000, 1_000_000_000, 1_000_000_000_000];
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";

/// Forms of nouns, each with the form that stands for it. A form's value is its position plus one.
pub const IRREGULAR: [(&str, &str); 10] = [
    ("feet", "foot"),
    ("teeth", "tooth"),
    ("hooves", "hoof"),
    ("leaves", "leaf"),
    ("mice", "mouse"),
    ("geese", "goose"),
    ("vertices", "vertex"),
    ("people", "human"),
    ("tire", "tyre"),
    ("tires", "tyre"),
];

const COMPARING: [(Tag, Relation, &str); 5] = [
    (
        Tag::Comparative,
        Less,
        "less fewer lesser smaller lower inferior",
    ),
    (
        Tag::Comparative,
        Same,
        "same equal equals equally identical equivalent matches",
    ),
    (
        Tag::Comparative,
        More,
        "more greater larger higher bigger superior exceeds exceed outnumber outnumbers",
    ),
    (Tag::Multiplier, Less, "half few"),
    (
        Tag::Multiplier,
        More,
        "twice double thrice triple quadruple times",
    ),
];

const PLAIN: [(Tag, &str); 34] = [
    (Tag::Pair, "pair pairs"),
    (Tag::Nothing, "none nil nought"),
    (Tag::No, "no"),
    (Tag::Article, "a an"),
    (Tag::The, "the this that these those its their each every"),
    (Tag::Typical, "typical"),
    (
        Tag::Usually,
        "usually typically normally generally commonly actually really always often also only just \
         exactly about around roughly approximately approx nearly much far slightly significantly \
         considerably indeed still both quite necessarily",
    ),
    (
        Tag::Have,
        "has have had having possess possesses contain contains",
    ),
    (Tag::Lack, "lack lacks lacking without"),
    (Tag::Is, "is are be was were"),
    (Tag::Not, "not never neither nor cannot"),
    (Tag::Than, "than"),
    (Tag::To, "to"),
    (Tag::As, "as"),
    (Tag::Or, "or"),
    (Tag::And, "and"),
    (Tag::Of, "of"),
    (Tag::Place, "on per in at for from by"),
    (Tag::Many, "many"),
    (
        Tag::Amount,
        "number numbers count amount quantity total numerous",
    ),
    (Tag::Pronoun, "it they there he she them which"),
    (Tag::Speaker, "i we"),
    (Tag::Between, "between"),
    (Tag::Bound, "least most over under up"),
    (
        Tag::Abstract,
        "idea clue way sense information knowledge data access context enough specific fixed exact \
         definite definitive set standard particular consistent universal",
    ),
    (
        Tag::Because,
        "because since although though whereas while unless unlike",
    ),
    (
        Tag::But,
        "but so therefore thus hence however rather instead",
    ),
    (Tag::Ask, "how what does do can could would"),
    (
        Tag::Instruct,
        "replace fill choose pick select reply respond please give use",
    ),
    (Tag::Answer, "answer boxed result conclusion"),
    (Tag::Correct, "correct right missing appropriate"),
    (
        Tag::Form,
        "word token digit numeral sentence adjective placeholder blank",
    ),
    (
        Tag::Role,
        "user assistant system question q comment explanation note exercise example",
    ),
    (
        Tag::Filler,
        "with any all altogether overall if when then yes sure ok okay well should will may might \
         seems maybe perhaps probably likely such like compared average you text final",
    ),
];

/// A word's first eight bytes in lower case, which with its length identify it well enough.
pub const fn key(word: &str) -> u64 {
    let (mut key, mut i) = (0, 0);
    while i < word.len() && i < 8 {
        key |= (word.as_bytes()[i].to_ascii_lowercase() as u64) << (8 * i);
        i += 1;
    }
    key
}

#[derive(Clone, Copy)]
struct Entry {
    key: u64,
    len: u8,
    tag: Tag,
    value: u8,
}

const SLOT_BITS: u32 = 13;

/// A perfect hash table. Probing would mispredict a branch on most words of a reply.
pub struct Lexicon {
    multiplier: u64,
    slots: [u16; 1 << SLOT_BITS],
    entries: Vec<Entry>,
}

pub static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| {
    let entries = entries();
    let step = |m: &u64| Some(m.wrapping_mul(0x9E37_79B9_7F4A_7C15));
    std::iter::successors(Some(0xD6E8_FEB8_6659_FD93), step)
        .take(100_000)
        .find_map(|multiplier| Lexicon::without_collisions(multiplier, &entries))
        .expect("no word stands twice in the lexicon")
});

pub fn keys_of(tags: &[Tag]) -> impl Iterator<Item = u64> {
    let own = LEXICON.entries.iter().filter(|e| tags.contains(&e.tag));
    own.map(|entry| entry.key)
}

fn entries() -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut add = |words: &str, tag, value: &dyn Fn(u8) -> u8| {
        entries.extend(words.split_whitespace().zip(0..).map(|(word, i)| Entry {
            key: key(word),
            len: word.len() as u8,
            tag,
            value: value(i),
        }))
    };
    // Empty slots point at the first entry.
    add("mask", Tag::Mask, &|_| 0);
    add("single", Tag::Numeral, &|_| 1);
    add(TENS, Tag::Numeral, &|i| 20 + 10 * i);
    for ((form, _), value) in IRREGULAR.iter().zip(1..) {
        add(form, Tag::Name, &|_| value);
    }
    for (tag, words) in NUMBERED {
        add(words, tag, &|i| i);
    }
    for (tag, relation, words) in COMPARING {
        add(words, tag, &|_| relation as u8);
    }
    for (tag, words) in PLAIN {
        add(words, tag, &|_| 0);
    }
    entries
}

impl Lexicon {
    fn without_collisions(multiplier: u64, entries: &[Entry]) -> Option<Self> {
        let mut slots = [0; 1 << SLOT_BITS];
        let mut taken = [false; 1 << SLOT_BITS];
        for (entry, index) in entries.iter().zip(0..) {
            let slot = Self::slot(multiplier, entry.key, entry.len.into());
            if std::mem::replace(&mut taken[slot], true) {
                return None;
            }
            slots[slot] = index;
        }
        Some(Self {
            multiplier,
            slots,
            entries: entries.to_vec(),
        })
    }

    #[inline(always)]
    fn slot(multiplier: u64, key: u64, len: usize) -> usize {
        ((key ^ len as u64).wrapping_mul(multiplier) >> (64 - SLOT_BITS)) as usize
    }

    #[inline(always)]
    pub fn look_up(&self, key: u64, len: usize) -> (Tag, u8) {
        let entry = self.entries[usize::from(self.slots[Self::slot(self.multiplier, key, len)])];
        let is_known = (entry.key == key) & (usize::from(entry.len) == len);
        std::hint::select_unpredictable(is_known, (entry.tag, entry.value), (Tag::Name, 0))
    }
}
