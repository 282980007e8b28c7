//! CEL expressions, run on values that a schema types.

use muster_cel::{Budget, Mode, OldSelf, Role, RuleExpression, RuleInput, RuleScope};
use muster_model::field::Errors;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Schema;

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

fn compile(schema: &Schema, source: &str, mode: Mode) -> Result<RuleExpression, String> {
    RuleScope { schema, is_old_optional: false }.compile(source, Role::Rule, mode)
}

/// Gives the verdict and what it cost.
fn run_in(mode: Mode, source: &str) -> Result<(bool, u64), String> {
    let (schema, value, old) = (schema(), object(), json!({"count": 2, "tags": ["b", "a"]}));
    let input = RuleInput { schema: &schema, value: &value, old: OldSelf::Plain(Some(&old)) };
    let budget = Budget::new(u64::MAX);
    let holds = compile(&schema, source, mode)?.holds(&input, &budget).map_err(|fault| fault.to_string())?;
    Ok((holds, u64::MAX - budget.cost_left()))
}

fn run(source: &str) -> Result<bool, String> {
    run_in(Mode::Stored, source).map(|(holds, _)| holds)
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
    "quantity('1Gi').isGreaterThan(quantity('1G')) && quantity('1k').add(1).asInteger() == 1001 && !quantity('1000m').isInteger() && !isQuantity('1x')",
    "self.wait < duration('2m') && self.when + self.wait > timestamp('2024-02-29T23:31:00Z') && self.when.getMonth('Europe/Paris') == 2",
    "url('https://u@example.com:8443/a b?c').getPort() == '8443' && !isURL('example.com') && cidr('10.0.0.0/8').containsIP('10.1.1.1')",
    "ip('::1').family() == 6 && !isIP('01.1.1.1') && ['::1'].all(ip, ip.startsWith(':')) && int('12') == 12 && string(1e6) == '1e+06'",
    "semver('1.0.0-rc.2').isLessThan(semver('1.0.0-rc.10')) && semver('v01.2', true) == semver('1.2.0+b') && !isSemver('1.2')",
    "format.dns1123Label().validate('a.b').value() == ['must not contain dots'] && format.named('uuid').hasValue()",
    "url('//h/a b?q=1&q=%41#f').getQuery() == {'q': ['1', 'A']} && url('/a b').getEscapedPath() == '/a%20b' && ip('ff02::1').isLinkLocalMulticast()",
    "size(self.tags + ['a', 'c']) == 3 && size(['a', 'c'] + self.tags) == 4 && google.protobuf.Duration{seconds: 90} == self.wait",
    "'%f %e'.format([1234.5, 0.00012]) == '1,234.500000 1.200000×10⁻⁰⁴' && string(timestamp('9999-12-31T23:59:59Z')).size() == 20",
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
        ("timestamp('2016-12-31T23:59:60Z') > self.when", "<input>:1:11: invalid timestamp argument"),
        ("1 / 0 > 0", "division by zero"),
        ("self.port > 0", "no such overload"),
        ("self.users.all(u, u.nmae == '')", "<input>:1:20: undefined field 'nmae'"),
        ("self.count == 'a'", "found no matching overload for '_==_' applied to '(int, string)'"),
        ("self.count", "cel expression must evaluate to a bool"),
        ("self.name.frob()", "undeclared reference to 'frob' (in container '')"),
        ("(self.count > 1", "Syntax error: missing ')' at '<EOF>'"),
        ("[1, 'a'] == []", "expected type 'int' but found 'string'"),
        ("'%d'.format(['a']) == ''", "decimal clause can only be used on integers, was given string"),
        ("self.name.find('(') == ''", "program instantiation failed: error parsing regexp: missing closing ): `(`"),
    ] {
        let error = run(source).unwrap_err();
        assert!(error.contains(why), "{source}: {error}");
    }
}

#[test]
fn a_stored_rule_may_do_what_a_new_one_may_not() {
    for (source, first_mode) in [
        ("[2, 1].sort() == [1, 2]", Mode::Stored),
        ("self.name != null && size(self) > 0 && 'name' in self && [1, 'a'][1] == 'a'", Mode::Running),
    ] {
        for mode in [Mode::New, Mode::Stored, Mode::Running] {
            let verdict = run_in(mode, source).ok().map(|(holds, _)| holds);
            assert_eq!(verdict, (mode as u8 >= first_mode as u8).then_some(true), "{source} in {mode:?}");
        }
    }
}

#[test]
fn a_stored_rule_with_an_unknown_function_is_not_skipped() {
    let schema = json!({"type": "object", "x-kubernetes-validations": [{"rule": "frob(self)"}]});
    let mut errors = Errors::default();
    Schema::deserialize(schema).unwrap().run_rules(&json!({}), None, &mut errors);
    assert!(errors.to_string().contains("rule compile error: compilation failed"), "{errors}");
}

#[test]
fn a_run_costs_what_it_costs_in_kubernetes() {
    for (source, cost) in [
        ("self.count > 0", 3),
        ("has(self.labels.app)", 2),
        ("self.name in ['a', 'b']", 2),
        ("self.tags[self.count - 3] == 'a'", 7),
        ("self.tags.all(tag, tag != '')", 11),
        ("self.tags.map(tag, tag).size() == 2", 31),
    ] {
        assert_eq!(run_in(Mode::New, source).unwrap().1, cost, "{source}");
    }
}

#[test]
fn the_estimate_follows_the_limits_in_the_schema() {
    let texts = |count: u32| json!({"type": "array", "maxItems": count, "items": {"type": "string", "maxLength": 5}});
    let item = json!({"type": "object", "properties": {"few": texts(2), "many": texts(100)}});
    let properties = json!({"names": texts(10), "open": {"type": "string"}, "items": {"type": "array", "maxItems": 1, "items": item}});
    let schema = Schema::deserialize(json!({"type": "object", "properties": properties})).unwrap();
    for (source, cost) in [
        ("self.names.all(x, x == 'abc')", 53),
        ("self.open.contains('a')", 314_575),
        ("self.names.map(x, x).exists(x, x in self.names)", 314),
        ("self.items.all(x, x.few.all(y, has(x.many)))", 17),
        // The inner loop is counted by the limit of `many`, which is the last field of `x` that is read.
        ("self.items.all(x, x.few.all(y, size(x.many) > 0))", 709),
    ] {
        assert_eq!(compile(&schema, source, Mode::New).unwrap().max_cost, cost, "{source}");
    }
}

#[test]
fn time_and_memory_are_bounded() {
    assert_eq!(run("lists.range(300).all(a, lists.range(300).all(b, a + b >= 0))"), Ok(true));
    let doubling = |start: &str| format!("[{start}]{}.size() > 0", ".map(s, s + s)".repeat(60));
    for (source, why) in [
        ("lists.range(2000).all(a, lists.range(2000).all(b, true))".to_owned(), "actual cost limit exceeded"),
        ("size(lists.range(9000000000)) > 0".to_owned(), "actual cost limit exceeded"),
        (doubling("'0123456789'"), "actual cost limit exceeded"),
        (doubling("[1]"), "more time or memory than Muster allows"),
        (format!("[1]{}.size() > 0", ".map(a, {a: a})".repeat(60)), "too large to check"),
        (format!("self.?name{}.hasValue()", ".optMap(a, a)".repeat(60)), "too many calls of optMap()"),
    ] {
        assert!(run(&source).is_err_and(|error| error.contains(why)), "{source}");
    }
}

#[test]
fn length_and_depth_have_the_limits_of_kubernetes() {
    let check = || {
        let nested = |open: &str, depth: usize| format!("{}true{}", open.repeat(depth), ")".repeat(depth));
        let padded = |length: usize| " ".repeat(length - 4) + "true";
        for source in [nested("(", 249), nested("[1].all(x, ", 248), padded(100_000), ["true"; 10_000].join("&&")] {
            assert_eq!(run(&source), Ok(true));
        }
        for (source, why) in [
            (nested("(", 250), "expression recursion limit exceeded: 250"),
            ("1+".repeat(5000) + "1", "max recursion depth exceeded"),
            (padded(100_001), "expression code point size exceeds limit: size: 100001, limit 100000"),
        ] {
            assert!(run(&source).unwrap_err().ends_with(why), "{why}");
        }
    };
    // The store's threads have this much stack.
    std::thread::Builder::new().stack_size(16 << 20).spawn(check).unwrap().join().unwrap();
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
