//! The English words that the rules know, and the part that each plays.

use crate::relation::Relation::{self, Less, More, Same};
use foldhash::HashMap;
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

/// The tag and the value of a word, given its key and its length.
pub fn look_up(key: u64, len: usize) -> (Tag, u8) {
    static LEXICON: LazyLock<Lexicon> = LazyLock::new(entries);
    LEXICON.get(&(key, len)).copied().unwrap_or((Tag::Name, 0))
}

type Lexicon = HashMap<(u64, usize), (Tag, u8)>;

fn entries() -> Lexicon {
    let mut entries = Lexicon::default();
    let mut add = |words: &str, tag, value: &dyn Fn(u8) -> u8| {
        for (word, i) in words.split_whitespace().zip(0..) {
            entries.insert((key(word), word.len()), (tag, value(i)));
        }
    };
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
