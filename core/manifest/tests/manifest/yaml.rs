use muster_manifest::{MAX_ALIAS_BYTES, yaml_to_json};
use muster_model::schema::MAX_DEPTH;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::Value;

/// Each line is YAML, and what kubectl 1.34 makes of it.
const MEANINGS: &str = r##"
[yes, No, y, ON, oN, "yes"]                => [true, false, true, true, "oN", "yes"]
[~, Null, 0644, 0o17, 0x1F, -0x1f, 0b101]  => [null, null, 420, 15, 31, -31, 5]
[08, 09.5, 1_000, 1e3, 1E-2, 1.0, 1.10]    => [8, 9.5, 1000, 1000, 0.01, 1, 1.1]
[.5, -.5, +1, 1., ._5, -0, -0.0, 1e21]     => [0.5, -0.5, 1, 1, "._5", 0, 0, 1e21]
[1e400, 1:30, 2001-12-14, 1.2.3, 0x, -inf] => ["1e400", "1:30", "2001-12-14", "1.2.3", "0x", "-inf"]
[=, <<, -9223372036854775808]              => ["=", "<<", -9223372036854775808]
[!!str 1, !!int "3", !!binary aGk=, !x 1]  => ["1", 3, "hi", "1"]
{1: a, yes: b, 0x10: c, 1e3: d}            => {"1": "a", "true": "b", "16": "c", "1000": "d"}
{a: 1, <<: {a: 2, b: 2}, b: 3}             => {"a": 2, "b": 3}
{<<: [{a: 1}, {a: 2, b: 2}], "<<": 3}      => {"a": 1, "b": 2, "<<": 3}
[-, {a: -}, "\\/", '\/']#c                 => ["-", {"a": "-"}, "\\/", "\\/"]
a: "b"#c                                   => {"a": "b"}
"##;

#[test]
fn scalars_and_merges_mean_what_they_mean_to_kubectl() {
    for (yaml, json) in MEANINGS.lines().filter_map(|line| line.split_once("=>")) {
        assert_eq!(yaml_to_json(yaml.as_bytes()), Ok(serde_json::from_str(json).unwrap()), "{yaml}");
    }
}

#[test]
fn text_is_taken_and_refused_as_by_kubectl_where_that_departs_from_the_specification() {
    for (yaml, json) in [
        ("a: \"x\"#c\nb: [x]#c\nc: {d: 'e'}#c", r#"{"a": "x", "b": ["x"], "c": {"d": "e"}}"#),
        ("a: [-, b, -]\nc: a-,\"#", r##"{"a": ["-", "b", "-"], "c": "a-,\"#"}"##),
        ("a:\tb\t# c\n \nd: \"\\\\/\"\t\ne: '\\/'", r#"{"a": "b", "d": "\\/", "e": "\\/"}"#),
        ("a: b\n \t\nc: [d,\n\t\n e]", r#"{"a": "b", "c": ["d", "e"]}"#),
        ("a: |\n  \tb\n  \t\n  c\nd: # -\te\n- f\t\n- # g\th\n  - i", r#"{"a": "\tb\n\t\nc\n", "d": ["f", ["i"]]}"#),
    ] {
        assert_eq!(yaml_to_json(yaml.as_bytes()), Ok(serde_json::from_str(json).unwrap()), "{yaml}");
    }
    for yaml in ["a: b\nc: \"\\/\"", "a: b\n\t\nc: d", "a: 'b'\n \t\nc: d", "a:\n-\tb", "a: b\n\t# c\nd: e", "a: b\n\t"]
    {
        assert_eq!(yaml_to_json(yaml.as_bytes()).map_err(|error| error.line), Err(2), "{yaml}");
    }
}

#[test]
fn what_json_cannot_hold_is_refused() {
    for yaml in ["a: .inf", "a: !!int x", "~: a", "{{ .Values.a }}", "a: &a [*a]", "a: *b", "<<: 1", "a: \0"] {
        assert_eq!(yaml_to_json(format!("\n{yaml}").as_bytes()).map_err(|error| error.line), Err(2), "{yaml}");
    }
}

#[test]
fn nesting_is_limited_through_aliases_too() {
    let nested = |depth: usize, inner: &str| ["[".repeat(depth), inner.into(), "]".repeat(depth)].concat();
    let aliased = |depth: usize| format!("[&a {}, {}]", nested(50, ""), nested(depth - 51, "*a"));
    for yaml in [nested(MAX_DEPTH, ""), aliased(MAX_DEPTH), "- ".repeat(MAX_DEPTH)] {
        assert!(yaml_to_json(yaml.as_bytes()).is_ok());
    }
    for yaml in [nested(MAX_DEPTH + 1, ""), aliased(MAX_DEPTH + 1), "- ".repeat(100_000)] {
        assert_eq!(
            yaml_to_json(yaml.as_bytes()).unwrap_err().message,
            "nesting is deeper than the limit of 100 levels"
        );
    }
    assert!(yaml_to_json(nested(100_000, "").as_bytes()).is_err());
}

#[test]
fn alias_expansion_is_limited() {
    let aliased =
        |bytes: usize| yaml_to_json(format!("[&a {}{}]", "x".repeat(bytes - 64), ", *a".repeat(1024)).as_bytes());
    assert!(aliased(MAX_ALIAS_BYTES / 1024).is_ok());
    assert_eq!(aliased(MAX_ALIAS_BYTES / 1024 + 1).unwrap_err().message, "aliases expand past the limit of 16 MiB");

    let doubling: Vec<_> = (1..80).map(|level| format!("- &n{level} [*n{0}, *n{0}]", level - 1)).collect();
    let error = yaml_to_json(format!("- &n0 x\n{}", doubling.join("\n")).as_bytes()).unwrap_err();
    assert!(error.message.starts_with("aliases expand"));
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn whatever_is_read_reads_the_same_again_as_json_in_yaml(
        text in r#"([a1é\[\]{},:"'|>!%#?\\\t\r\n ]|: |- |&a |\*a|<<|---\n|\.\.\.\n|\n  ){0,16}"#,
    ) {
        drop(crate::load(&*text).1.to_string());
        if let Ok(value) = yaml_to_json(text.as_bytes()) {
            prop_assert_eq!(yaml_to_json(format!("- {value}").as_bytes()), Ok(Value::from([value])));
        }
    }
}
