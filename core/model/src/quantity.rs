//! Resource quantities, such as `500m` and `1Gi`.

use std::{cmp::Ordering, fmt, iter::Sum, ops, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const NANOS: i128 = 1_000_000_000;
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// From 10^-9 to 10^18.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// Arithmetic holds larger amounts at 10^27, far above anything that an `int64` reader can tell apart.
const MAX_NANOS: i128 = 10_i128.pow(36);
const HUGE_DIGITS: usize = 19;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Decimal,
    Binary,
    Exponent,
}

/// An exact amount, which prints in the canonical form of its kind of suffix.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quantity {
    nanos: i128,
    format: Format,
    /// How many digits an amount above [`MAX_NANOS`] has before its point, so that it still compares and prints as
    /// itself. For any other amount this is zero.
    huge_length: i32,
    /// Its first [`HUGE_DIGITS`] digits.
    huge_digits: u64,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    #[error("quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'")]
    Format,
    #[error("unable to parse quantity's suffix")]
    Suffix,
}

impl Quantity {
    pub const ZERO: Self = Self { nanos: 0, format: Format::Decimal, huge_length: 0, huge_digits: 0 };

    pub fn new(value: i64, format: Format) -> Self {
        Self { nanos: i128::from(value) * NANOS, format, ..Self::ZERO }
    }

    pub fn from_millis(millis: i64, format: Format) -> Self {
        Self { nanos: i128::from(millis) * (NANOS / 1000), format, ..Self::ZERO }
    }

    /// In whole units, rounded away from zero.
    pub fn value(self) -> i64 {
        saturate(divide_up(self.nanos, NANOS))
    }

    /// In billionths, which is exact.
    pub fn nanos(self) -> i128 {
        self.nanos
    }

    /// In thousandths, rounded away from zero.
    pub fn millis(self) -> i64 {
        saturate(divide_up(self.nanos, NANOS / 1000))
    }

    /// Rounded away from zero to a thousandth, as resource lists are stored.
    #[must_use]
    pub fn rounded_to_millis(self) -> Self {
        Self { nanos: divide_up(self.nanos, NANOS / 1000) * (NANOS / 1000), ..self }
    }

    pub fn is_zero(self) -> bool {
        self.nanos == 0
    }

    pub fn is_negative(self) -> bool {
        self.nanos < 0
    }

    pub fn is_whole(self) -> bool {
        self.nanos % NANOS == 0
    }

    /// The quantity in a stored object's field; zero if there is none.
    pub fn of(value: &serde_json::Value) -> Self {
        value.as_str().and_then(|text| text.parse().ok()).unwrap_or_default()
    }
}

/// Whether Kubernetes stores a valid quantity as it was written. It takes `1.125` and `+1` for canonical, though
/// `1.25` becomes `1250m`.
pub fn keeps_spelling(text: &str) -> bool {
    let (whole, fraction, suffix) = parts(text);
    let whole = whole.trim_start_matches('0');
    let digits = [whole, fraction].concat();
    match unit(suffix) {
        Ok((Format::Binary, _, twos)) => {
            let is_short = whole.len() as i64 + twos * 3 / 10 <= 14;
            fraction.is_empty() && is_short && whole.parse::<u64>().is_ok_and(|amount| amount % 8 != 0)
        }
        Ok((_, tens, _)) if !whole.is_empty() && digits.len() <= 18 => {
            let scale = tens - fraction.len() as i64;
            scale >= -9 && scale % 3 == 0 && !digits.ends_with("000")
        }
        _ => false,
    }
}

fn leading_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The digits before the point, those after it, and the suffix.
fn parts(text: &str) -> (&str, &str, &str) {
    let (whole, rest) = leading_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
    let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), leading_digits);
    (whole, fraction, suffix)
}

/// A suffix's format, and the powers of ten and of two that it stands for.
fn unit(suffix: &str) -> Result<(Format, i64, i64), ParseError> {
    let position = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix).map(|at| at as i64);
    Ok(match (position(&DECIMAL_SUFFIXES), position(&BINARY_SUFFIXES)) {
        (Some(at), _) => (Format::Decimal, at * 3 - 9, 0),
        (_, Some(at)) => (Format::Binary, 0, at * 10),
        _ => {
            let exponent = suffix.strip_prefix(['e', 'E']).and_then(|digits| digits.parse::<i32>().ok());
            (Format::Exponent, exponent.ok_or(ParseError::Suffix)?.into(), 0)
        }
    })
}

fn divide_up(amount: i128, unit: i128) -> i128 {
    amount / unit + (amount % unit).signum()
}

fn saturate(amount: i128) -> i64 {
    amount.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

impl FromStr for Quantity {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (whole, fraction, suffix) = parts(text);
        let power = suffix.trim_start_matches(|letter| "eEinumkKMGTP".contains(letter));
        if text.is_empty() || !leading_digits(power.strip_prefix(['+', '-']).unwrap_or(power)).1.is_empty() {
            return Err(ParseError::Format);
        }
        let (format, tens, twos) = unit(suffix)?;
        let digits = whole.bytes().chain(fraction.bytes()).map(|digit| digit - b'0');
        let mut nanos = scale(digits, twos, tens + 9 - fraction.len() as i64);
        if format == Format::Binary {
            nanos = nanos.min(i128::from(i64::MAX) * NANOS);
        }
        let mut quantity = Self { nanos: if text.starts_with('-') { -nanos } else { nanos }, format, ..Self::ZERO };
        if nanos >= MAX_NANOS {
            let digits = [whole, fraction].concat();
            let digits = digits.trim_start_matches('0');
            let length = digits.len() as i64 + tens - fraction.len() as i64;
            quantity.huge_length = length.try_into().unwrap_or(i32::MAX);
            quantity.huge_digits = format!("{digits:0<HUGE_DIGITS$.HUGE_DIGITS$}").parse().unwrap_or_default();
        }
        Ok(quantity)
    }
}

/// `digits` × 2^`twos` × 10^`tens`, rounded up. Long multiplication keeps any number of digits exact.
fn scale(digits: impl DoubleEndedIterator<Item = u8>, twos: i64, tens: i64) -> i128 {
    let mut digits = digits.rev();
    let mut carry = 0_u128;
    let mut place = tens;
    let mut total = 0_i128;
    let mut has_remainder = false;
    while let Some(digit) = digits.next().or((carry > 0).then_some(0)) {
        carry += u128::from(digit) << twos;
        match (carry % 10) as i128 {
            0 => {}
            _ if place < 0 => has_remainder = true,
            _ if place >= 36 => return MAX_NANOS,
            digit => total += digit * 10_i128.pow(place as u32),
        }
        (carry, place) = (carry / 10, place + 1);
    }
    total + i128::from(has_remainder)
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn reduce(mut amount: i128, base: i128, most: usize) -> (i128, usize) {
            let mut steps = 0;
            while steps < most && amount % base == 0 {
                (amount, steps) = (amount / base, steps + 1);
            }
            (amount, steps)
        }
        match self.format {
            _ if self.nanos == 0 => f.write_str("0"),
            _ if self.huge_length > 0 => {
                let (digits, zeros) = reduce(i128::from(self.huge_digits) * self.nanos.signum(), 10, usize::MAX);
                let tens = i64::from(self.huge_length) - (HUGE_DIGITS - zeros) as i64;
                write!(f, "{}e{}", digits * 10_i128.pow((tens % 3) as u32), tens - tens % 3)
            }
            Format::Binary if self.is_whole() && self.nanos.abs() >= 1024 * NANOS => {
                let (amount, steps) = reduce(self.nanos / NANOS, 1024, BINARY_SUFFIXES.len() - 1);
                write!(f, "{amount}{}", BINARY_SUFFIXES[steps])
            }
            Format::Exponent => match reduce(self.nanos, 1000, usize::MAX) {
                (amount, 3) => write!(f, "{amount}"),
                (amount, steps) => write!(f, "{amount}e{}", steps as i64 * 3 - 9),
            },
            Format::Decimal | Format::Binary => {
                let (amount, steps) = reduce(self.nanos, 1000, DECIMAL_SUFFIXES.len() - 1);
                write!(f, "{amount}{}", DECIMAL_SUFFIXES[steps])
            }
        }
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos).then_with(|| {
            let by_size = (self.huge_length, self.huge_digits).cmp(&(other.huge_length, other.huge_digits));
            if self.is_negative() { by_size.reverse() } else { by_size }
        })
    }
}

/// A sum has the format of its first term that is not zero.
impl ops::Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        if self.is_zero() {
            return other;
        }
        Self { nanos: (self.nanos + other.nanos).clamp(-MAX_NANOS, MAX_NANOS), format: self.format, ..Self::ZERO }
    }
}

impl ops::Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + Self { nanos: -other.nanos, ..other }
    }
}

impl Sum for Quantity {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, ops::Add::add)
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::Name::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl From<Quantity> for serde_json::Value {
    fn from(quantity: Quantity) -> Self {
        quantity.to_string().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_print_in_canonical_form() {
        let cases = "0.1=100m 1.5=1500m 2000m=2 0.0001=100u 1000=1k 1500k=1500k 1.5Gi=1536Mi 0.5Mi=512Ki 2048Ki=2Mi \
                     1000Mi=1000Mi 1000M=1G 12e6=12e6 1e4=10e3 1048576=1048576 0.5Ki=512 -1.5=-1500m 1e-20=1e-9 0Gi=0 \
                     100Ei=9223372036854775807 1e28=10e27 -0.012345e46=-123450e39";
        for (written, canonical) in cases.split_whitespace().filter_map(|case| case.split_once('=')) {
            assert_eq!(written.parse::<Quantity>().unwrap().to_string(), canonical, "{written}");
        }
    }

    #[test]
    fn huge_quantities_keep_their_order() {
        let rising = ["-2e30", "-1e30", "9e26", "1e28", "1.5e28", "20000000000E", "1e300"];
        assert!(rising.map(|text| text.parse::<Quantity>().unwrap()).is_sorted_by(|lower, upper| lower < upper));
    }

    #[test]
    fn what_looks_canonical_keeps_its_spelling() {
        for text in "+1 01 1. 1E3 1e+3 1500e0 1.500 100.001 0001k 12.345k 1e30 1023Ki".split(' ') {
            assert!(keeps_spelling(text), "{text}");
        }
        for text in "1.5 1.000 .5 0.125 1000m 1.5e3 1024Ki 1.1Gi 0 -0 0.1n 10000000000000000000".split(' ') {
            assert!(!keeps_spelling(text), "{text}");
        }
    }

    #[test]
    fn malformed_quantities_are_told_apart() {
        assert_eq!("512MB".parse::<Quantity>(), Err(ParseError::Format));
        assert_eq!("".parse::<Quantity>(), Err(ParseError::Format));
        assert_eq!("1K".parse::<Quantity>(), Err(ParseError::Suffix));
    }
}
