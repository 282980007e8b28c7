//! URLs, as Go's `net/url` reads them. One must be absolute, or an absolute path.

use std::{collections::BTreeMap, sync::Arc};

use muster_model::{formats::RequestUri, quote};
use percent_encoding::{percent_decode_str, percent_encode_byte};

use super::{Arguments, Code, Library, Price, names};
use crate::{
    Fault,
    types::Type,
    value::{Map, Outcome, Val},
};

const URL: Type = Type::Library(names::URL);
const TEXT: Type = Type::String;

/// A URL's parts, each in the form in which Go would write it back. So two are equal if their text would be.
#[derive(PartialEq)]
pub struct Url {
    scheme: String,
    user: Option<String>,
    /// With its port. There is none in `file:/a`, and an empty one in `file:///a`.
    host: Option<String>,
    /// With its escapes.
    path: String,
    opaque: String,
    query: Option<String>,
    fragment: String,
}

pub(super) fn declare(library: &mut Library) {
    library.function("url", &[TEXT], URL, parse).priced(Price::Copy);
    library.function("isURL", &[TEXT], Type::Bool, |call| {
        // This costs only 1, however long the text is.
        call.budget.visit_values(call.text(0)?.len() / 4)?;
        Ok(RequestUri::parse(call.text(0)?).is_ok().into())
    });
    let parts: [(&str, Code); 5] = [
        ("getScheme", |call| call.new_text(&url(call)?.scheme)),
        ("getHost", |call| call.new_text(url(call)?.host.as_deref().unwrap_or_default())),
        ("getHostname", |call| call.new_text(url(call)?.hostname_and_port().0)),
        ("getPort", |call| call.new_text(url(call)?.hostname_and_port().1)),
        ("getEscapedPath", |call| call.new_text(&url(call)?.path)),
    ];
    for (name, code) in parts {
        library.method(name, &[URL], TEXT, code);
    }
    library.method("getQuery", &[URL], Type::map(TEXT, Type::list(TEXT)), query);
}

fn url<'c>(call: &'c Arguments) -> Result<&'c Url, Fault> {
    if let Val::Url(url) = call.value(0)? { Ok(url) } else { Err(Fault::no_overload()) }
}

fn parse<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let url = Url::parse(call.text(0)?)
        .map_err(|why| Fault::new(format!("URL parse error during conversion from string: {why}")))?;
    call.budget.allocate_bytes(size_of::<Url>() + url.bytes())?;
    Ok(Val::Url(Arc::new(url)))
}

impl Url {
    /// Kubernetes checks the text as the target of a request, and then reads it as a link. Only in a link does `#` start
    /// a fragment, and `//` a host when there is no scheme.
    fn parse(text: &str) -> Result<Self, String> {
        RequestUri::parse(text)?;
        let (target, fragment) = text.split_once('#').unwrap_or((text, ""));
        let lacks_scheme = target.starts_with("//") && !target.starts_with("///");
        let with_scheme = format!("{}{target}", if lacks_scheme { "any:" } else { "" });
        let uri =
            RequestUri::parse(&with_scheme).map_err(|why| why.replacen(&quote(&with_scheme), &quote(target), 1))?;
        if let Some(escape) = bad_escape(fragment) {
            return Err(format!("parse {}: invalid URL escape {}", quote(text), quote(&escape)));
        }
        let has_host = !uri.scheme.is_empty() && with_scheme[uri.scheme.len()..].starts_with("://");
        Ok(Self {
            scheme: if lacks_scheme { String::new() } else { uri.scheme.to_ascii_lowercase() },
            user: uri.user.map(decoded),
            host: has_host.then(|| decoded(uri.host)),
            path: escaped_path(uri.path),
            opaque: uri.opaque.to_owned(),
            query: uri.query.map(str::to_owned),
            fragment: fragment.to_owned(),
        })
    }

    pub fn bytes(&self) -> usize {
        let optional = [&self.user, &self.host, &self.query].into_iter().flatten();
        optional.chain([&self.scheme, &self.path, &self.opaque, &self.fragment]).map(String::len).sum()
    }

    fn hostname_and_port(&self) -> (&str, &str) {
        let host = self.host.as_deref().unwrap_or_default();
        let with_port = host.rsplit_once(':').filter(|(_, port)| port.bytes().all(|digit| digit.is_ascii_digit()));
        let (name, port) = with_port.unwrap_or((host, ""));
        (name.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).unwrap_or(name), port)
    }
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// The first `%` that two hexadecimal digits do not follow, with what does.
fn bad_escape(text: &str) -> Option<String> {
    let mut escapes = text.match_indices('%').map(|(start, _)| text[start..].chars().take(3).collect::<String>());
    escapes.find(|escape| escape.chars().filter(char::is_ascii_hexdigit).count() < 2)
}

/// A path that is validly escaped stays as it was written. Any other is escaped afresh.
fn escaped_path(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~$&+,/:;=@".contains(&byte);
    if path.bytes().all(|byte| is_plain(byte) || b"!'()*[]%".contains(&byte)) {
        return path.to_owned();
    }
    let mut escaped = String::new();
    for byte in percent_decode_str(path) {
        if is_plain(byte) { escaped.push(byte.into()) } else { escaped.push_str(percent_encode_byte(byte)) }
    }
    escaped
}

/// A pair with a semicolon or a wrong escape is left out.
fn query<'a>(call: &mut Arguments<'_, 'a>) -> Outcome<'a> {
    let text = url(call)?.query.as_deref().unwrap_or_default().replace('+', " ");
    call.budget.allocate_bytes(text.len())?;
    let mut parameters = BTreeMap::<_, Vec<_>>::new();
    for pair in text.split('&').filter(|pair| !pair.is_empty() && !pair.contains(';') && bad_escape(pair).is_none()) {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        parameters.entry(decoded(name)).or_default().push(decoded(value));
    }
    let mut map = Map::new();
    for (name, values) in parameters {
        map.set(Val::text(name), Some(call.new_texts(values.iter().map(String::as_str))?), call.budget)?;
    }
    Ok(Val::Map(map))
}
