//! CEL expressions, run on values that a schema types.

use muster_cel::{Fault, Inputs, Patterns, Program, Wanted};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Schema;

fn schema() -> Schema {
    let text = json!({"type": "string"});
    let properties = json!({
        "count": {"type": "integer"}, "share": {"type": "number"}, "name": text, "absent": text, "x-y": text, "namespace": text,
        "port": {"x-kubernetes-int-or-string": true},
        "wait": {"type": "string", "format": "duration"}, "when": {"type": "string", "format": "date-time"},
        "tags": {"type": "array", "x-kubernetes-list-type": "set", "items": text},
        "labels": {"type": "object", "additionalProperties": text},
        "users": {"type": "array", "items": {"type": "object", "properties": {"name": text}}},
    });
    Schema::deserialize(json!({"type": "object", "properties": properties})).unwrap()
}

fn object() -> Value {
    json!({
        "count": 3, "share": 2, "name": "héllo", "x-y": "z", "namespace": "n", "port": "http", "wait": "90s",
        "when": "2024-02-29T23:30:00Z", "tags": ["a", "b"], "labels": {"app": "web"}, "users": [{"name": "a"}, {"name": "b"}],
    })
}

fn run(source: &str) -> Result<bool, String> {
    let (schema, value, old) = (schema(), object(), json!({"count": 2, "tags": ["b", "a"]}));
    let program = Program::parse(source).map_err(|why| why.why)?;
    program.check(&schema, false, Wanted::Truth).map_err(|why| why.why)?;
    program
        .holds(
            &Inputs { schema: &schema, value: &value, old: Some(&old), is_old_optional: false },
            &mut 1_000_000,
            &mut Patterns::default(),
        )
        .map_err(|fault| match fault {
            Fault::Error(why) => why,
            Fault::TooCostly => "too costly".into(),
        })
}

const TRUTHS: &[&str] = &[
    "1 + 2 * 3 == 7 && -7 / 2 == -3 && 7 % 3 == 1 && 0x10 == 16 && 2u < 3u && 1.5e1 > 14 && .5 < 1.0",
    "self.count > oldSelf.count && self.share / 4.0 == 0.5 && self.tags == oldSelf.tags && ['a', 'b'] != ['b', 'a']",
    "has(self.name) && !has(self.absent) && has(self.labels.app) && 'app' in self.labels && 'b' in self.tags",
    "self.x__dash__y == 'z' && self.__namespace__ == self.namespace",
    "(type(self.port) == string ? self.port == 'http' : self.port > 0) // a comment",
    "self.absent == 'x' || true",
    "self.users.all(a, self.users.exists_one(b, a.name == b.name)) && self.labels.exists(k, self.labels[k] == 'web')",
    "self.users.map(u, u.name) == ['a', 'b'] && [1, 2, 3].map(n, n > 1, n * 2) == [4, 6] && [1, 2].filter(n, n > 1) == [2]",
    "self.tags.all(i, t, i < 2 && t != '') && self.labels.transformMap(k, v, v + k) == {'app': 'webapp'}",
    "self.?absent.orValue('d') == 'd' && self.?labels.app.hasValue() && !self.tags[?5].hasValue() && [?self.?absent] == []",
    "self.?name.optMap(n, size(n)).value() == 5 && optional.ofNonZeroValue('') == optional.none()",
    r#"self.name.substring(1, 3) == 'él' && self.name.indexOf('l') == 2 && self.name.lastIndexOf("l") == 3 && self.name.charAt(1) == '\u00e9'"#,
    "' A,b '.trim().lowerAscii().split(',').join('-').replace('-', '+') == 'a+b' && 'a,b,c'.split(',', 2) == ['a', 'b,c']",
    r#"'%s has %d of %.1f: %s'.format(['it', 3, 2.0, ['x']]) == 'it has 3 of 2.0: ["x"]' && r'\d' == '\\d' && size(b'\xff') == 1"#,
    r#"'a12b3'.matches(r"""^a\d+""") && 'a12b3'.find('[0-9]+') == '12' && 'a12b3'.findAll('[0-9]+') == ['12', '3']"#,
    "[1, 2, 2].isSorted() && [1, 2].sum() == 3 && [2, 1].min() == 1 && [1, 2, 1].lastIndexOf(1) == 2 && [[2], [1, 2]].flatten().distinct().sort() == [1, 2]",
    "sets.contains([1, 2], [2]) && sets.equivalent([1, 1], [1]) && !sets.intersects([1], [2]) && [1, 2].sortBy(n, -n) == [2, 1]",
    "quantity('1Gi').isGreaterThan(quantity('1G')) && quantity('500m').add(quantity('0.5')).asInteger() == 1 && !isQuantity('1x')",
    "self.wait < duration('2m') && self.when + self.wait > timestamp('2024-02-29T23:31:00Z') && self.when.getMonth('Europe/Paris') == 2",
    "url('https://u@example.com:8443/a b?c').getPort() == '8443' && !isURL('example.com') && cidr('10.0.0.0/8').containsIP('10.1.1.1')",
    "ip('::1').family() == 6 && !isIP('01.1.1.1') && ['::1'].all(ip, ip.startsWith(':')) && int('12') == 12 && string(1.5) == '1.5'",
];

#[test]
fn the_language_and_its_libraries_give_what_kubernetes_gives() {
    for source in TRUTHS {
        assert_eq!(run(source), Ok(true), "{source}");
        assert_eq!(run(&format!("!({source}\n)")), Ok(false), "{source}");
    }
}

#[test]
fn faults_are_named() {
    for (source, why) in [
        ("self.absent == 'x'", "no such key: absent"),
        ("self.tags[2] == ''", "index out of bounds: 2"),
        ("9223372036854775807 + 1 > 0", "integer overflow"),
        (
            "timestamp('2016-12-31T23:59:60Z') > self.when",
            "type conversion error from 'string' to 'google.protobuf.Timestamp'",
        ),
        ("1 / 0 > 0", "division by zero"),
        ("self.port > 0", "no such overload"),
        ("self.users.all(u, u.nmae == '')", "undefined field 'nmae'"),
        ("self.count == 'a'", "found no matching overload for '_==_' applied to '(int, string)'"),
        ("self.count", "cel expression must evaluate to a bool"),
        ("other", "undeclared reference to 'other' (in container '')"),
        ("self.count >", "Syntax error: expecting a value"),
    ] {
        assert_eq!(run(source), Err(why.to_owned()), "{source}");
    }
    assert_eq!(Program::parse("isSemver(self)").unwrap().unknown_function(), Some("isSemver"));
}

#[test]
fn work_and_depth_are_bounded() {
    assert_eq!(run("lists.range(300).all(a, lists.range(300).all(b, a + b >= 0))"), Ok(true));
    let doubling = format!("['0123456789']{}.size() > 0", ".map(s, s + s)".repeat(60));
    for source in [
        "lists.range(2000).all(a, lists.range(2000).all(b, true))",
        "size(lists.range(9000000000)) > 0",
        &doubling,
        "lists.range(100).map(n, 'abcdefghij').join().matches('((a?){200}){100}')",
    ] {
        assert_eq!(run(source), Err("too costly".into()), "{source}");
    }
    assert_eq!(run(&format!("{}true{}", "(".repeat(50), ")".repeat(50))), Ok(true));
    for source in ["(".repeat(5000), "!".repeat(5000), "1+".repeat(5000) + "1"] {
        assert_eq!(run(&source), Err("expression recursion limit exceeded: 100".into()));
    }
}

#[test]
fn an_expression_has_a_longest_length() {
    let padded = |bytes: usize| " ".repeat(bytes - 4) + "true";
    assert_eq!(run(&padded(100_000)), Ok(true));
    assert_eq!(run(&padded(100_001)), Err("an expression may have at most 100000 bytes".into()));
}

#[test]
fn no_damage_to_an_expression_panics() {
    let mut rng = fastrand::Rng::with_seed(7);
    let all: Vec<char> = TRUTHS.concat().chars().collect();
    let outcomes = (0..3000).map(|_| {
        let mut source: Vec<char> = TRUTHS[rng.usize(..TRUTHS.len())].chars().collect();
        let at = rng.usize(..source.len());
        source.splice(at..(at + rng.usize(..3)).min(source.len()), rng.bool().then(|| all[rng.usize(..all.len())]));
        run(&String::from_iter(source)).is_ok()
    });
    assert!((100..2900).contains(&outcomes.filter(|ran| *ran).count()), "both outcomes should be common");
}
