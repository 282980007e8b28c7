//! The files of `page/`, built into the program.

macro_rules! files {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../../page/", $name))),)*]
    };
}

const FILES: &[(&str, &str)] = files![
    "actions.js",
    "contents.js",
    "detail.js",
    "details.css",
    "dom.js",
    "events.js",
    "graph.js",
    "groups.js",
    "header.js",
    "icon.svg",
    "index.html",
    "layout.css",
    "live.js",
    "main.js",
    "nodes.js",
    "panels.css",
    "parts.js",
    "place.js",
    "rollout.js",
    "session.js",
    "sign-in.js",
    "theme.css",
];

/// The content type and text of the file at a URL's path.
pub fn file(path: &str) -> Option<(&'static str, &'static str)> {
    let wanted = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
    let (name, text) = FILES.iter().find(|(name, _)| *name == wanted)?;
    let content_type = match name.rsplit_once('.')?.1 {
        "css" => "text/css; charset=utf-8",
        "js" => "text/javascript; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    Some((content_type, text))
}
