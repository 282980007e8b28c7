//! Durations as Go's `time.ParseDuration` reads them: a sign, then numbers with units, in any order.

/// The nanoseconds of a duration such as `-1.5h30m`. Go's durations are 64 bits wide, and a longer one is none.
pub fn parse_signed_duration(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total: u64 = 0;
    loop {
        let (nanos, after) = term(rest)?;
        total = total.checked_add(nanos)?;
        rest = after;
        if rest.is_empty() {
            break;
        }
    }
    if text.starts_with('-') { 0_i64.checked_sub_unsigned(total) } else { i64::try_from(total).ok() }
}

/// Reads one number with its unit, and gives its nanoseconds and the text after it.
fn term(text: &str) -> Option<(u64, &str)> {
    let (whole, rest) = split_digits(text);
    let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), split_digits);
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let unit_end = rest.find(|character: char| character == '.' || character.is_ascii_digit());
    let (unit, rest) = rest.split_at(unit_end.unwrap_or(rest.len()));
    let unit: u64 = match unit {
        "ns" => 1,
        // Both the micro sign and the Greek letter are taken.
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        "m" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => return None,
    };
    let whole: u64 = if whole.is_empty() { 0 } else { whole.parse().ok()? };
    Some((whole.checked_mul(unit)?.checked_add(fraction_of(unit, fraction))?, rest))
}

/// Go keeps the digits that fit in 63 bits and scales them as floats, so the rounding here is its own.
fn fraction_of(unit: u64, digits: &str) -> u64 {
    let mut numerator: i64 = 0;
    let mut scale = 1.0;
    for digit in digits.bytes() {
        let Some(next) = numerator.checked_mul(10).and_then(|tens| tens.checked_add((digit - b'0').into())) else {
            break;
        };
        numerator = next;
        scale *= 10.0;
    }
    (numerator as f64 * (unit as f64 / scale)) as u64
}

pub(super) fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_come_in_any_order_and_each_may_have_a_fraction() {
        const SECOND: i64 = 1_000_000_000;
        for (text, nanos) in [
            ("-0", 0),
            ("30s1m", 90 * SECOND),
            ("1.5h30m", 7200 * SECOND),
            (".5s", SECOND / 2),
            ("+1.s", SECOND),
            ("1μs1µs", 2000),
            ("0.3333333333333333333h", 1200 * SECOND),
            ("9223372036854775807ns", i64::MAX),
            ("-9223372036854775808ns", i64::MIN),
        ] {
            assert_eq!(parse_signed_duration(text), Some(nanos), "{text}");
        }
        for text in ["", "-", "1", "s", ".s", "1d", "1s ", "1h-1m", "9223372036854775808ns", "2562048h"] {
            assert_eq!(parse_signed_duration(text), None, "{text}");
        }
    }
}
