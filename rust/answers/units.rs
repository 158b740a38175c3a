//! The text of the unit after a number. The Python side says what each such text is worth.

use super::enclosures::within;
use super::lexicon::*;
use super::sentences::Sentence;
use foldhash::HashMap;
use regex::Regex;
use std::sync::LazyLock;

/// A value in this unit is `value * factor + offset` in the unit that was asked for.
#[derive(Clone, Copy, PartialEq)]
pub struct Conversion {
    pub factor: f64,
    pub offset: f64,
}

pub struct Units {
    /// False for a plain number, such as a population.
    pub is_asked: bool,
    /// None for a unit of another dimension. Text that is absent is no unit.
    pub by_text: HashMap<String, Option<Conversion>>,
}

const MARKUP: &str = r"[*$~{}]|\\[,;! ]|\\(?:textbf|text|mathrm|mathbf|rm)";

static UNIT: LazyLock<Regex> = LazyLock::new(|| {
    let gap = format!("(?:[ \u{a0}\u{202f}\u{2009}]|{MARKUP})*");
    let prefix = r"(?i-u:square|sq\.?|cubic|cu\.?|degrees?|deg|metric|light|nautical|astronomical|earth|solar|short|long)[ -]";
    let degree = r"(?:°|º|\^\{?\\circ)";
    let power = r"(?:\}*(?:²|³|\^\{?[23]|[23](?-u:\b)|<sup>[23]| squared| cubed))?";
    let term = format!("(?:{prefix}|{degree}{gap})?[a-zA-Zµμ℃℉Å]+{power}");
    Regex::new(&format!(
        "^{gap}-?({term}(?:(?:/| per ){term})?|['′’][ ]?[0-9]|[′″\"”]|'')"
    ))
    .expect("the pattern is valid")
});
static NOISE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("{MARKUP}|<sup>")).expect("the pattern is valid"));

/// The text that may be the unit of the number at `i`, and the position of the word after it.
pub fn text_after(sentence: &Sentence, i: usize) -> Option<(String, usize)> {
    let number = &sentence.words[i];
    let found = UNIT
        .captures(within(&sentence.text[number.end..], 80))?
        .get(1)?;
    let text = found.as_str();
    if matches!(text, "st" | "nd" | "rd" | "th") {
        return None;
    }
    if text.starts_with(['\'', '′', '’']) && text != "''" {
        return Some(("ft".into(), i + 1));
    }
    if text.starts_with(['″', '"', '”', '\'']) {
        // Any other quotation mark just closes a quotation.
        let follows_feet = sentence.text[..number.start]
            .trim_end()
            .ends_with(['\'', '′', '’']);
        return (follows_feet || text == "″").then(|| ("in".into(), i + 1));
    }
    let end = (i + 1..sentence.len())
        .find(|&i| sentence.words[i].start >= number.end + found.end())
        .unwrap_or(sentence.len());
    let first = sentence.skip(i + 1, HYPHEN);
    let is_inches = text == "in" && (sentence.breaks_at(end) || sentence.is(end, SIZE | OR));
    let may_be_unit = sentence.is(first, PLAIN | TIME | NAME)
        || text.len() > sentence.text_of(first).len() && !text.contains(" per ")
        || text == "C";
    (is_inches || (may_be_unit && !sentence.is(first, PEOPLE)))
        .then(|| (NOISE.replace_all(text, "").replace("^\\circ", "°"), end))
}
