//! Numbers in digits and in words.

use super::lexicon::{SCALES, Tag, key};
use super::words::{Word, tag_at};

/// Reads the number that starts at `start`, and returns it with the position after it.
/// A negative, fractional or absurdly large number has no value.
pub fn read(text: &str, words: &[Word], start: usize) -> (Option<i64>, usize) {
    let (value, end) = match words[start].tag {
        Tag::Digits => in_digits(text, words, start),
        _ => in_words(words, start),
    };
    let rest = &text[words[end - 1].start + words[end - 1].len as usize..];
    let adds_half = words[end..].first_chunk().is_some_and(|[and, a, half]| {
        (and.tag, a.tag, half.key) == (Tag::And, Tag::Article, key("half"))
    });
    let is_whole = !adds_half && !rest.starts_with(['%', '½']);
    let is_count = is_whole && !is_negative(text, words, start);
    (value.filter(|_| is_count), end)
}

fn is_negative(text: &str, words: &[Word], start: usize) -> bool {
    let mut before = text[..words[start].start].chars().rev();
    let has_sign = matches!(before.next(), Some('-' | '−'));
    let word_before = start.checked_sub(1).map(|i| words[i].key);
    (has_sign && !before.next().is_some_and(char::is_alphanumeric))
        || word_before.is_some_and(|word| word == key("minus") || word == key("negative"))
}

fn in_digits(text: &str, words: &[Word], start: usize) -> (Option<i64>, usize) {
    let (scale, end) = match words.get(start + 1) {
        Some(word) if word.tag == Tag::Scale => (SCALES[usize::from(word.value)], start + 2),
        _ => (1, start + 1),
    };
    (scaled(words[start].text(text), scale), end)
}

fn scaled(digits: &str, scale: i64) -> Option<i64> {
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let fraction = fraction.trim_end_matches('0');
    let mut digits = whole.bytes().chain(fraction.bytes()).filter(|&b| b != b',');
    let append = |value: i64, digit: u8| value.checked_mul(10)?.checked_add((digit - b'0').into());
    let value = digits.try_fold(0, append)?.checked_mul(scale)?;
    let divisor = 10i64.checked_pow(fraction.len().try_into().ok()?)?;
    (value % divisor == 0).then_some(value / divisor)
}

/// `twenty-one`, `a dozen`, `two hundred and six`.
fn in_words(words: &[Word], start: usize) -> (Option<i64>, usize) {
    let (mut total, mut group, mut end) = (0, 0, start);
    // The next numeral must be below `room`, and the next large scale below `last_scale`.
    let (mut room, mut last_scale) = (100, i64::MAX);
    loop {
        let follows_scale = end > start && words[end - 1].tag == Tag::Scale;
        let joint = match tag_at(words, end) {
            Some(Tag::Dash) => 1,
            Some(Tag::And) if follows_scale => 1,
            _ => 0,
        };
        let Some(word) = words.get(end + joint) else {
            break;
        };
        let value = i64::from(word.value);
        match word.tag {
            Tag::Numeral if value < room => {
                group += value;
                room = if value >= 20 { 10 } else { 0 };
            }
            Tag::Scale => {
                let scale = SCALES[value as usize];
                if scale < 1000 && group < 100 {
                    group = group.max(1) * scale;
                } else if (1000..last_scale).contains(&scale) {
                    total += std::mem::take(&mut group).max(1) * scale;
                    last_scale = scale;
                } else {
                    break;
                }
                room = if scale == 12 { 0 } else { 100 };
            }
            _ => break,
        }
        end += joint + 1;
    }
    (Some(total + group), end)
}
