//! From a file's bytes to its text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use crate::Error;

/// UTF-8, or UTF-16 with a byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let (text, is_malformed) = encoding.decode_without_bom_handling(&bytes[mark..]);
    let line_of =
        |character| text.chars().take_while(|&next| next != character).filter(|&next| next == '\n').count() + 1;
    if is_malformed {
        let message = format!("the text is not valid {}", encoding.name());
        return Err(Error::new(line_of(char::REPLACEMENT_CHARACTER), message));
    }
    // The YAML parser would take this for the end of the text.
    if text.contains('\0') {
        return Err(Error::new(line_of('\0'), "the text has a NUL byte; save it as UTF-8"));
    }
    Ok(text)
}
