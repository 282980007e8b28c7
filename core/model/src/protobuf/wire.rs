//! The protobuf wire format, read in place.

use super::DecodeError;

#[derive(Clone, Copy, Debug)]
pub enum Wire<'a> {
    Varint(u64),
    Fixed64(u64),
    Fixed32(u32),
    Bytes(&'a [u8]),
}

/// A run of records that is known to be well formed. Looking a field up scans it again, which keeps
/// memory flat however many records there are.
#[derive(Clone, Copy, Default)]
pub struct Message<'a>(&'a [u8]);

impl<'a> Message<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        let mut rest = bytes;
        while !rest.is_empty() {
            record(&mut rest).ok_or(DecodeError::Malformed)?;
        }
        Ok(Self(bytes))
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// Each record with its field's number.
    pub fn records(self) -> impl Iterator<Item = (u64, Wire<'a>)> {
        let mut rest = self.0;
        std::iter::from_fn(move || record(&mut rest))
    }

    pub fn all(self, number: u32) -> impl Iterator<Item = Wire<'a>> {
        self.records().filter_map(move |(found, value)| (found == u64::from(number)).then_some(value))
    }

    pub fn last(self, number: u32) -> Option<Wire<'a>> {
        self.all(number).last()
    }

    /// The field's bytes; none if it is absent.
    pub fn bytes(self, number: u32) -> Result<&'a [u8], DecodeError> {
        bytes(self.last(number))
    }

    /// The field's integer; zero if it is absent.
    pub fn integer(self, number: u32) -> Result<i64, DecodeError> {
        integer(self.last(number))
    }
}

pub fn bytes(value: Option<Wire<'_>>) -> Result<&[u8], DecodeError> {
    match value {
        None => Ok(&[]),
        Some(Wire::Bytes(bytes)) => Ok(bytes),
        Some(_) => Err(DecodeError::WrongWireType),
    }
}

pub fn integer(value: Option<Wire>) -> Result<i64, DecodeError> {
    match value {
        None => Ok(0),
        Some(Wire::Varint(number)) => Ok(number.cast_signed()),
        Some(_) => Err(DecodeError::WrongWireType),
    }
}

pub fn double(value: Option<Wire>) -> Result<f64, DecodeError> {
    match value {
        None => Ok(0.0),
        Some(Wire::Fixed64(bits)) => Ok(f64::from_bits(bits)),
        Some(_) => Err(DecodeError::WrongWireType),
    }
}

fn record<'a>(rest: &mut &'a [u8]) -> Option<(u64, Wire<'a>)> {
    let tag = varint(rest).filter(|tag| tag >> 3 != 0)?;
    let value = match tag & 7 {
        0 => Wire::Varint(varint(rest)?),
        1 => Wire::Fixed64(u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?)),
        2 => {
            let length = usize::try_from(varint(rest)?).ok()?;
            Wire::Bytes(rest.split_off(..length)?)
        }
        5 => Wire::Fixed32(u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?)),
        _ => return None,
    };
    Some((tag >> 3, value))
}

pub fn varint(rest: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *rest.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}
