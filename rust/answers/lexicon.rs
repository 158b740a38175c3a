//! The English words that the rules know. A word may belong to several classes.

use foldhash::HashMap;
use std::sync::LazyLock;

/// A set of classes, one bit for each.
pub type Classes = u128;

macro_rules! classes {
    ($($(#[$doc:meta])* $name:ident $(= $words:literal)?,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit { $($name),* }
        $($(#[$doc])* pub const $name: Classes = 1 << Bit::$name as u32;)*
        const LISTS: &[(Classes, &str)] = &[$($(($name, $words),)?)*];
    };
}

classes! {
    // What a word looks like, and where it stands.
    /// Any word with no part in grammar: it may name a thing.
    PLAIN,
    CAPITAL,
    /// Part of the name of one of the probe's subjects or elements.
    NAME,
    /// A word of the template's `answers` table.
    LISTED,
    OPENS_LINE,
    OPENS_LIST_ITEM,
    MASK,
    /// The whole content of `\boxed{}` or of an answer tag.
    ENCLOSED,
    TAGGED,

    // Signs.
    STOP,
    QUESTION_MARK,
    END_OF_TURN,
    COMMA,
    COLON,
    DASH,
    /// Joins two words with no space.
    HYPHEN,
    SLASH,
    OPEN,
    CLOSE,
    /// `<`, `=` or `>`.
    SYMBOL,
    EQUALS = "equals equal",
    OPERATOR = "plus minus times multiplied divided",
    PERCENT = "percent",
    ABBREVIATION = "approx ca c vs st mt mr mrs dr sq eg ie est jan feb aug sept oct nov dec",

    // Numbers.
    NUMBER,
    DIGITS,
    /// Digits with letters attached: `3rd`, `8848m`.
    GLUED,
    SCALE,
    PAIR = "pair pairs",
    NONE = "none nil nought",
    /// Makes the number after it a name or a rank.
    LABEL = "step option case part figure chapter rank ranks ranked ranking top",
    BOUND = "least most over under up above below upwards",
    BETWEEN = "between",
    MONTH = "january february march april may june july august september october november \
        december jan feb mar apr jun jul aug sep sept oct nov dec",
    BEFORE_CHRIST = "bc bce",
    ANNO_DOMINI = "ad ce",

    // Grammar.
    ARTICLE = "a an",
    THE = "the this that these those its their his her my our your",
    TYPICAL = "typical standard normal average regular ordinary usual adult adults modern healthy most all",
    ADVERB = "usually typically normally generally commonly actually really always often also only \
        just exactly precisely about around roughly approximately approx nearly almost much far \
        slightly significantly considerably substantially indeed still quite necessarily clearly \
        definitely certainly obviously probably likely maybe perhaps simply strictly currently \
        now today circa ca c estimated officially even already initially originally",
    HAVE = "has have had having possess possesses contain contains",
    LACK = "lack lacks lacking without",
    IS = "is are be was were been being",
    AUXILIARY = "do does did can could would should will may might must",
    YES = "yes yeah yep true correct",
    NO = "no nope false incorrect",
    NOT = "not never neither nor cannot",
    THAN = "than",
    TO = "to",
    AS = "as",
    OR = "or",
    AND = "and",
    OF = "of",
    PREPOSITION = "on in at for from by with within across along since until during",
    EACH = "each every per apiece either",
    BOTH = "both",
    MANY = "many much",
    AMOUNT = "number numbers count counts amount quantity value values figure numerous",
    PRONOUN = "it they he she them there",
    RELATIVE = "which who whose",
    SPEAKER = "i we me us you",
    FILLER = "any if when then sure ok okay well seems say think believe guess such like compared \
        according respectively here final vs versus again too",

    // What opens a clause.
    BECAUSE = "because since given",
    ALTHOUGH = "although though unlike despite except",
    WHILE = "while whereas whilst",
    IF = "if unless assuming including excluding counting suppose",
    WHETHER = "whether determine decide",
        OPINION = "think assume believe guess thought expect say",
    /// Speaks of exceptions, or of what others believe.
    SOME = "some certain rarely rare sometimes occasionally misconception myth mistakenly",
    BUT = "but however instead yet",
    SO = "so ie therefore thus hence consequently meaning means conclude conclusion result summary \
        verdict",
    TOTAL = "total totals totaling totalling altogether together combined overall sum make makes making \
        gives giving yields yielding difference",

    // Talk about the question and the answer.
    ASK = "how what which who when where why",
    INSTRUCT = "replace fill choose pick select reply respond please write put give provide",
    ANSWER = "answer ans",
    FINAL = "final corrected revised updated",
    CORRECT = "correct right missing appropriate",
    /// The form of an answer, or what a model may lack without its subject lacking anything.
    ABSTRACT = "word token digit numeral sentence placeholder blank idea clue way sense information \
        knowledge data access context enough specific fixed exact definite definitive set \
        particular consistent universal problem doubt worries question need matter longer means",
    UNKNOWN = "unknown unsure unclear undetermined indeterminate depends varies impossible cannot",
    /// Opens another turn when a colon follows.
    TURN = "user assistant system human question q comment exercise problem example",
    /// Announces working.
    WORKING = "let step steps determine calculate recall consider need",
    /// Thinking aloud, when it opens a reply.
    MUSING = "okay ok alright hmm hm hmmm user thinking reasoning",
    DOUBT = "wait actually sorry apologies apologize apologise hold hang recheck reconsider rethink \
        reflection meant mean rather hmm thought thoughts",
    FAULT = "correction oops whoops scratch wrong incorrect mistake mistaken error backwards misspoke \
        misread edit",

    // Comparing. Each word has a direction, and the scale on which it compares.
    LESS = "less fewer lesser smaller lower inferior fewest smallest lowest shorter shortest lighter \
        lightest shallower narrower slower colder cooler closer nearer earlier earliest before first \
        sooner prior predates predated precedes preceded older oldest elder eldest",
    SAME = "same equal equals equally identical equivalent matches match matching tie tied",
    MORE = "more greater larger higher bigger superior exceeds exceed exceeded outnumber outnumbers \
        outnumbered surpasses surpass surpassed beats wins greatest largest highest biggest taller tallest \
        longer longest heavier heaviest deeper wider faster hotter warmer farther further later \
        latest after last newer newest younger youngest",
    OF_SIZE = "shorter shortest lighter lightest shallower narrower slower colder cooler closer \
        nearer taller tallest longer longest heavier heaviest deeper wider faster hotter warmer \
        farther further",
    OF_TIME = "earlier earliest before first sooner prior predates predated precedes preceded later \
        latest after last newer newest",
    OF_AGE = "older oldest elder eldest younger youngest",
    /// The second term follows with no `than`.
    TRANSITIVE = "exceeds exceed exceeded outnumber outnumbers outnumbered surpasses surpass \
        surpassed beats predates predated precedes preceded matches match matching equals before \
        after prior",
    MULTIPLE = "twice double thrice triple quadruple times",
    FRACTION = "half quarter quarters third thirds fifth fifths tenth few",

    // Topics. These words may also be names.
    /// Marks out some of a subject's parts.
    POSITION = "front back rear hind fore middle upper lower left right top bottom side sides behind \
        extra additional other remaining spare",
    PEOPLE = "people persons inhabitants residents citizens individuals souls population populations \
        populous populated",
    SIZE = "height tall high elevation altitude length long mass massive weight heavy depth deep width \
        wide diameter radius distance speed temperature size area large big",
    /// Another extent of the subject, or another of its measures.
    VARIANT = "metro metropolitan urban agglomeration region province suburbs density prominence \
        antenna deck floor base",
    TIME = "year years date recent recently",
    BIRTH = "born birth birthday",
    DEATH = "die died death dying dead killed executed assassinated",
    MAKING = "released release published publication premiered debuted came founded established built \
        completed opened",
    OTHER_EVENT = "married wrote written recorded filmed set won crowned reigned ruled became moved \
        adapted adaptation remade remake reissued remastered sequel began started baptised baptized",
}

pub const PUNCTUATION: Classes = COMMA | COLON | DASH | HYPHEN | SLASH | OPEN | CLOSE;
pub const COMPARATIVE: Classes = LESS | SAME | MORE;
pub const EVENT: Classes = BIRTH | DEATH | MAKING | OTHER_EVENT;
/// Words that a phrase means the same without.
pub const LIGHT: Classes = ADVERB | ARTICLE | THE;
/// Classes whose words stay `PLAIN`.
const TOPICS: Classes = POSITION | PEOPLE | SIZE | VARIANT | LABEL | TURN | ABBREVIATION | MONTH;

const UNITS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen \
    fourteen fifteen sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const SCALES: [(&str, f64); 8] = [
    ("dozen", 12.0),
    ("hundred", 1e2),
    ("thousand", 1e3),
    ("lakh", 1e5),
    ("million mn mln mil mio", 1e6),
    ("crore", 1e7),
    ("billion bn bln", 1e9),
    ("trillion tn", 1e12),
];

/// Forms of a noun, the first of which stands for the rest.
const IRREGULAR: [&str; 11] = [
    "foot feet",
    "tooth teeth",
    "hoof hooves",
    "leaf leaves",
    "mouse mice",
    "goose geese",
    "vertex vertices",
    "antenna antennae",
    "vertebra vertebrae",
    "human people person",
    "tyre tire tires",
];

/// A word in lower case, packed into a number. Its last letter is the lowest byte.
pub type Key = u128;

pub fn with_byte(key: Key, byte: u8) -> Key {
    key.rotate_left(8) ^ Key::from(byte)
}

#[inline(always)]
pub fn key(word: &str) -> Key {
    word.bytes().fold(0, with_byte)
}

/// Equal for a noun's singular and its plural.
fn regular_stem(mut key: Key) -> Key {
    for endings in [*b"ss", *b"ee", *b"iy", *b"ss"] {
        if key >> 16 != 0 && endings.contains(&(key as u8)) {
            key >>= 8;
        }
    }
    key
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub classes: Classes,
    pub value: f64,
    pub stem: Key,
}

impl Entry {
    fn plain(key: Key) -> Self {
        Self {
            classes: PLAIN,
            value: 0.0,
            stem: regular_stem(key),
        }
    }
}

pub fn look_up(key: Key) -> Entry {
    static LEXICON: LazyLock<HashMap<Key, Entry>> = LazyLock::new(entries);
    LEXICON
        .get(&key)
        .copied()
        .unwrap_or_else(|| Entry::plain(key))
}

pub fn words_of(classes: Classes) -> impl Iterator<Item = &'static str> {
    let lists = LISTS.iter().filter(move |(class, _)| class & classes != 0);
    lists.flat_map(|(_, words)| words.split_whitespace())
}

fn entries() -> HashMap<Key, Entry> {
    let mut entries = HashMap::default();
    let mut edit = |words: &str, change: &dyn Fn(&mut Entry, f64)| {
        for (word, position) in words.split_whitespace().map(key).zip(0..) {
            let entry = entries.entry(word).or_insert(Entry::plain(word));
            change(entry, f64::from(position));
            if entry.classes & !(TOPICS | PLAIN) != 0 {
                entry.classes &= !PLAIN;
            }
        }
    };
    for (class, words) in LISTS {
        edit(words, &|entry, _| entry.classes |= class);
    }
    edit(UNITS, &|entry, i| {
        (entry.classes, entry.value) = (NUMBER, i)
    });
    edit(TENS, &|entry, i| {
        (entry.classes, entry.value) = (NUMBER, 20.0 + 10.0 * i)
    });
    edit("single", &|entry, _| {
        (entry.classes, entry.value) = (NUMBER, 1.0)
    });
    for (words, value) in SCALES {
        edit(words, &|entry, _| {
            (entry.classes, entry.value) = (NUMBER | SCALE, value)
        });
    }
    for forms in IRREGULAR {
        let first = forms.split(' ').next().unwrap_or(forms);
        edit(forms, &|entry, _| entry.stem = regular_stem(key(first)));
    }
    entries
}
