//! The ways of stating a measure: `2.1 million people`, `8848m`, `6 ft 2 in`, `430 m below sea level`.

use super::amounts::{Amount, Noun};
use super::candidate::Reading;
use super::lexicon::*;
use super::names::ELEMENTS;
use super::numbers::rounded;
use super::probe::Probe;
use super::sentences::Sentence;
use super::units::{self, Conversion, Units};
use super::year;

pub fn at(sentence: &Sentence, i: usize, probe: &Probe, units: &Units) -> Option<Amount> {
    if !sentence.is(i, NUMBER) || year::is_day(sentence, i) {
        return None;
    }
    let mut value = sentence.words[i].value;
    // The unit of `8849 ± 1 m` follows its margin.
    let has_margin = matches!(sentence.text_of(i + 1), "±" | "\\pm") && sentence.is(i + 2, NUMBER);
    let i = if has_margin { i + 2 } else { i };
    let unit = units::text_after(sentence, i);
    let scale = unit
        .as_ref()
        .filter(|_| !units.is_asked)
        .and_then(|(text, _)| scale_of(text));
    let known = unit.and_then(|(text, end)| Some((*units.by_text.get(&text)?, end)));
    let (mut end, noun) = match (scale, known) {
        (Some(scale), _) => {
            value *= scale;
            (i + 2, noun_after(sentence, i + 2, probe))
        }
        (_, Some((Some(unit), end))) => {
            let (smaller, end) = smaller_part(sentence, end, unit, units).unwrap_or((0.0, end));
            value = value * unit.factor + unit.offset + smaller.copysign(value);
            let is_asked = unit
                == Conversion {
                    factor: 1.0,
                    offset: 0.0,
                };
            (
                end,
                if is_asked {
                    Noun::Asked
                } else {
                    Noun::Converted
                },
            )
        }
        (_, Some((None, _))) => return None,
        _ if sentence.is(i, GLUED) || is_date(sentence, i) => return None,
        _ => (i + 1, noun_after(sentence, i + 1, probe)),
    };
    // Past the same measure in other units: `430 m (1,412 ft) below sea level`.
    let closed = (end..end + 8)
        .find(|&i| sentence.is(i, CLOSE))
        .filter(|_| sentence.is(end, OPEN | CLOSE));
    let below = closed.map_or(end, |close| close + 1);

    if sentence.spells(below, &["below", "beneath", "under"])
        && (sentence.spells(sentence.skip(below + 1, THE), &["sea", "mean"])
            || sentence.text_of(below + 1) == "zero")
        && !probe.has_any(&["deep", "depth", "below"])
    {
        value = -value.abs();
        end = if closed.is_none() {
            sentence.skip(end + 2, PLAIN).min(sentence.len())
        } else {
            end
        };
    }
    let noun = if is_of_other_extent(sentence, end, probe) {
        Noun::Other
    } else {
        noun
    };
    let reading = if value.is_finite() {
        Reading::Value(rounded(value))
    } else {
        Reading::Nothing
    };
    Some(Amount { reading, end, noun })
}

/// Where no unit is asked for, the `m` of `2.1m` is a million.
fn scale_of(text: &str) -> Option<f64> {
    match text {
        "k" | "K" => Some(1e3),
        "m" | "M" => Some(1e6),
        "b" | "B" => Some(1e9),
        _ => None,
    }
}

/// The `2 in` of `6 ft 2 in`, in the unit asked for, and the position after it.
fn smaller_part(
    sentence: &Sentence,
    from: usize,
    larger: Conversion,
    units: &Units,
) -> Option<(f64, usize)> {
    let i = sentence.skip(from, AND | COMMA | HYPHEN);
    let value = sentence.words.get(i).filter(|word| word.is(NUMBER))?.value;
    let known = units::text_after(sentence, i)
        .and_then(|(text, end)| Some((*units.by_text.get(&text)?, end)));
    let (factor, end) = match known {
        Some((unit, end)) => (unit?.factor, end),
        // `6 foot 2`
        None if i == from
            && (sentence.spells(from - 1, &["foot", "feet", "ft"])
                || sentence.follows(from, NUMBER)) =>
        {
            (larger.factor / 12.0, i + 1)
        }
        None => return None,
    };
    // `1 mile, 1,609 m` says the same twice.
    (factor < larger.factor && value * factor < 0.99 * larger.factor)
        .then_some((value * factor, end))
}

/// `as of 2021`, `the 2020 census`, `(2019)`.
fn is_date(sentence: &Sentence, i: usize) -> bool {
    let is_year = year::looks_like_year(sentence, i);
    let before = sentence.skip_back(i, ADVERB);
    let is_stated = (before == 0
        || sentence.follows(before, IS | HAVE | COLON | EQUALS)
        || sentence.follows(before, OF) && sentence.follows(before - 1, PEOPLE | SIZE))
        && (i + 1 == sentence.len() || sentence.is(i + 1, COMMA | OPEN | AS | PREPOSITION));
    let is_stated = is_stated && !(before > 1 && sentence.follows(before - 1, TIME));
    let counts_people = sentence.is(i + 1, PEOPLE) && !sentence.spells(i + 1, &["population"]);
    (is_year && !is_stated && !counts_people) || sentence.is(i + 1, BEFORE_CHRIST | ANNO_DOMINI)
}

fn noun_after(sentence: &Sentence, end: usize, probe: &Probe) -> Noun {
    let noun = end..sentence.skip(end, PLAIN | NAME | HYPHEN | TIME);
    let is_plural = noun
        .clone()
        .any(|i| sentence.text_of(i).ends_with('s') && !sentence.is(i, CAPITAL));
    let counts_people = probe.mentions(PEOPLE) || probe.known & ELEMENTS == 0;
    match () {
        _ if sentence.is(noun.end, EACH) || sentence.is(noun.end, SLASH) && noun.end > end => {
            Noun::Other
        }
        _ if sentence.names_in(noun.clone()) & ELEMENTS != 0 => Noun::Asked,
        _ if sentence.any(noun.clone(), PEOPLE) => {
            if counts_people {
                Noun::Asked
            } else {
                Noun::Other
            }
        }
        _ if is_plural
            || sentence.is(end, HYPHEN) && !sentence.is(end + 1, NUMBER)
            || sentence.is(end, MULTIPLE) =>
        {
            Noun::Other
        }
        _ => Noun::Unsaid,
    }
}

/// `50 km away`, `20 km north of`, or `60 m wide` when the height was asked for.
fn is_of_other_extent(sentence: &Sentence, end: usize, probe: &Probe) -> bool {
    let is_away = sentence.spells(end, &["away", "east", "west", "off"])
        || ["north", "south"]
            .iter()
            .any(|way| sentence.text_of(end).starts_with(way));
    let is_across = sentence.spells(end, &["wide", "long", "thick"]);
    (is_away && !probe.has_any(&["far", "distance"]))
        || (is_across && probe.has_any(&["height", "tall", "high", "elevation"]))
}

/// Whether two measures differ only by their rounding.
pub fn agree(first: Reading, second: Reading) -> bool {
    matches!((first, second), (Reading::Value(a), Reading::Value(b)) if (a - b).abs() <= 0.06 * a.abs().max(b.abs()))
}

/// `just over 2 million` and `over 1.4 billion` give a value, but `over a million` does not.
pub fn is_near(sentence: &Sentence, bound: usize, reading: Reading) -> bool {
    let Reading::Value(value) = reading else {
        return false;
    };
    let has_two_digits = format!("{value:e}").contains('.');
    sentence.spells_before(bound, &["just", "slightly", "little", "bit"])
        || (has_two_digits && sentence.spells(bound, &["over", "more", "above"]))
}
