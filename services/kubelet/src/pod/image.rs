//! Whether an image's name can be read, as `[DOMAIN/]PATH[:TAG][@DIGEST]`.
//!
//! The API server takes any text, so a template that leaves a tag empty shows its mistake only on a node. The grammar and
//! the errors are those of the `distribution/reference` library, which kubelets use.

const INVALID: &str = "invalid reference format";
const MAX_PATH_BYTES: usize = 255;
const MAX_TAG_BYTES: usize = 128;
const MIN_DIGEST_DIGITS: usize = 32;

/// The error says what is wrong with the name.
pub fn check(image: &str) -> Result<(), String> {
    if image.len() == 64 && image.bytes().all(is_lowercase_hex) {
        return Err(format!("invalid repository name ({image}), cannot specify 64-byte hexadecimal strings"));
    }
    let (domain, rest) = split_domain(image);
    let prefix = if domain == "docker.io" && !rest.contains('/') { "library/" } else { "" };
    let repository = rest.split_once(':').map_or(rest, |(repository, _)| repository);
    if repository.chars().any(char::is_uppercase) {
        return Err(format!("{INVALID}: repository name ({prefix}{repository}) must be lowercase"));
    }
    let (tagged, digest) = split_off(rest, '@');
    let (path, tag) = split_off(tagged, ':');
    let is_well_formed = (is_domain(domain) || is_path_component(domain))
        && path.split('/').all(is_path_component)
        && tag.is_none_or(is_tag)
        && digest.is_none_or(is_digest);
    if !is_well_formed {
        return Err(INVALID.into());
    }
    if prefix.len() + path.len() > MAX_PATH_BYTES {
        return Err(format!("repository name must not be more than {MAX_PATH_BYTES} characters"));
    }
    digest.map_or(Ok(()), |digest| check_digest(digest).map_err(String::from))
}

fn split_off(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
}

/// The first part is a domain only if it could not be a user's name on Docker Hub.
fn split_domain(image: &str) -> (&str, &str) {
    let looks_like_one =
        |first: &str| first == "localhost" || first.contains(['.', ':']) || first.contains(char::is_uppercase);
    match image.split_once('/') {
        Some(("index.docker.io", rest)) => ("docker.io", rest),
        Some((first, rest)) if looks_like_one(first) => (first, rest),
        _ => ("docker.io", image),
    }
}

fn is_domain(domain: &str) -> bool {
    let is_port = |port: &str| !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
    let host = domain.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(domain, |(host, _)| host);
    if let Some(address) = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        return !address.is_empty() && address.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b':');
    }
    host.split('.').all(|label| {
        let is_plain = label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        is_plain && !label.is_empty() && !label.starts_with('-') && !label.ends_with('-')
    })
}

/// Runs of lowercase letters and digits, with `.`, `_`, `__` or any number of dashes between them.
fn is_path_component(component: &str) -> bool {
    let is_plain = |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
    let is_separator = |run: &str| matches!(run, "." | "_" | "__") || run.bytes().all(|byte| byte == b'-');
    component.starts_with(is_plain) && component.ends_with(is_plain) && component.split(is_plain).all(is_separator)
}

fn is_tag(tag: &str) -> bool {
    let is_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
    tag.len() <= MAX_TAG_BYTES
        && tag.starts_with(is_word)
        && tag.chars().all(|it| is_word(it) || it == '.' || it == '-')
}

fn is_digest(digest: &str) -> bool {
    let Some((algorithm, digits)) = digest.split_once(':') else { return false };
    let is_word = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphabetic()) && word.bytes().all(|it| it.is_ascii_alphanumeric())
    };
    algorithm.split(['-', '_', '+', '.']).all(is_word)
        && digits.len() >= MIN_DIGEST_DIGITS
        && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn check_digest(digest: &str) -> Result<(), &'static str> {
    let (length, digits) = match digest.split_once(':') {
        Some(("sha256", digits)) => (64, digits),
        Some(("sha384", digits)) => (96, digits),
        Some(("sha512", digits)) => (128, digits),
        _ => return Err("unsupported digest algorithm"),
    };
    if digits.len() != length {
        return Err("invalid checksum digest length");
    }
    if digits.bytes().all(is_lowercase_hex) { Ok(()) } else { Err("invalid checksum digest format") }
}

fn is_lowercase_hex(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'a'..=b'f')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_as_charts_write_them_are_read() {
        let pinned = format!("registry.test/team/app:v1.2@sha256:{}", "0a".repeat(32));
        for image in
            ["app", "app:1.2_RC-1", "a__b/c--d.e", "localhost/app", "Registry:5000/app", "[::1]:80/app", &pinned]
        {
            assert_eq!(check(image), Ok(()), "{image}");
        }
    }

    #[test]
    fn each_mistake_has_its_error() {
        let malformed = [
            "app:",
            ":1",
            "/app",
            "a//b",
            "app:1:2",
            "app:1+build",
            "app:%!s(<nil>)",
            "app@",
            "app@sha256:",
            "a..b",
            "ü",
        ];
        for image in malformed.into_iter().chain(["https://registry.test/app", "registry.test/:1", "app :1"]) {
            assert_eq!(check(image).unwrap_err(), INVALID, "{image}");
        }
        for (image, error) in [
            ("App:1".to_owned(), "repository name (library/App) must be lowercase"),
            (format!("app@sha256:{}", "0".repeat(40)), "invalid checksum digest length"),
            (format!("app@sha256:{}", "A".repeat(64)), "invalid checksum digest format"),
            (format!("app@md5:{}", "0".repeat(32)), "unsupported digest algorithm"),
            ("0".repeat(64), "cannot specify 64-byte hexadecimal strings"),
            ("x".repeat(248), "must not be more than 255 characters"),
        ] {
            assert!(check(&image).unwrap_err().ends_with(error), "{image}");
        }
    }
}
