//! Decimal numbers, compared exactly: ids of twenty digits are numbers too.

use std::cmp::Ordering;
use std::fmt;

/// 0.`digits` times ten to the `exponent`. The digits neither begin nor end with 0, so zero has none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(in crate::reward) struct Number {
    is_negative: bool,
    exponent: i64,
    digits: String,
}

impl Number {
    /// Reads `250`, `+250.0`, `.5`, `2.5e2` or `1,250`. `007` is a code, and no number.
    pub fn read(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        if !unsigned.starts_with(|char: char| char.is_ascii_digit() || char == '.') {
            return None;
        }
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let is_grouped = whole.split_once(',').is_none_or(|(first, rest)| {
            (1..=3).contains(&first.len()) && rest.split(',').all(|group| group.len() == 3)
        });
        let whole = whole.replace(',', "");
        let all = [&whole, fraction].concat();
        // A short hash may look like `0e1234`.
        let is_hash = mantissa == "0" && exponent.len() > 2;
        if is_hash
            || !is_grouped
            || all.is_empty()
            || !all.bytes().all(|byte| byte.is_ascii_digit())
            || whole.len() > 1 && whole.starts_with('0')
        {
            return None;
        }
        let significant = all.trim_start_matches('0');
        let exponent =
            i64::from(exponent.parse::<i32>().ok()?) + significant.len() as i64 - fraction.len() as i64;
        let digits = significant.trim_end_matches('0').to_owned();
        let number =
            if digits.is_empty() { Self::default() } else { Self { is_negative: false, exponent, digits } };
        Some(number.negated(text.starts_with('-')))
    }

    pub fn negated(self, negate: bool) -> Self {
        Self { is_negative: self.is_negative != negate && !self.digits.is_empty(), ..self }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let sign = |number: &Self| if number.is_negative { -1 } else { i8::from(!number.digits.is_empty()) };
        let sizes = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
        sign(self).cmp(&sign(other)).then(if self.is_negative { sizes.reverse() } else { sizes })
    }
}

/// The space keeps it from equalling any word.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{} e{}", if self.is_negative { "-" } else { "" }, self.digits, self.exponent)
    }
}
