//! The verdicts that a reader of the OpenAPI specification would not expect, and that Kubernetes gives.

use muster_kinds::Rules;
use muster_model::field::Errors;
use serde_json::{Value, json};

use crate::{CustomKind, DefinitionRules, Pruning};

fn definition(field: Value) -> Value {
    let root = json!({"type": "object", "properties": {"f": field}});
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": root}});
    let names = json!({"plural": "toys", "kind": "Toy"});
    let spec = json!({"group": "example.com", "scope": "Cluster", "names": names, "versions": [version]});
    let mut definition = json!({"metadata": {"name": "toys.example.com"}, "spec": spec});
    DefinitionRules.set_defaults(&mut definition);
    definition
}

fn kind(field: Value) -> CustomKind {
    let spec = &definition(field)["spec"];
    CustomKind::of_each_version(spec).remove(0)
}

fn toy(field: Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Toy", "metadata": {"name": "a"}, "f": field})
}

fn passes(rules: &dyn Rules, object: &Value, old: Option<&Value>) -> bool {
    let mut errors = Errors::default();
    rules.validate(object, old, &mut errors);
    errors.is_empty()
}

#[test]
fn values_are_compared_as_go_compares_them() {
    for (schema, value, is_taken) in [
        (json!({"type": "number", "minimum": 0.5}), json!(0), true),
        (json!({"type": "number", "minimum": 0.5}), json!(0.0), false),
        (json!({"type": "number", "multipleOf": 0.1}), json!(2), false),
        (json!({"type": "number", "enum": [1]}), json!(1.5), true),
        (json!({"type": "integer"}), json!(2.0), true),
        (json!({"type": "integer", "maximum": i64::MAX}), json!(1), false),
        (json!({"type": "string", "nullable": true, "enum": ["a", null]}), json!(null), false),
        (json!({"type": "string", "format": "date"}), json!([]), true),
        (json!({"type": "string", "format": "k8s-short-name"}), json!("Not One"), true),
        (json!({"type": "object", "additionalProperties": false}), json!({"a": 1}), false),
    ] {
        assert_eq!(passes(&kind(schema.clone()), &toy(value.clone()), None), is_taken, "{value} for {schema}");
    }
}

#[test]
fn only_what_the_schema_can_follow_counts_as_unchanged() {
    let item = json!({"type": "object", "properties": {"k": {"type": "string"}}});
    let keyed = kind(json!({
        "type": "array", "maxItems": 1, "items": item,
        "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["k"],
    }));
    let old = toy(json!([{"k": "a"}, {"k": "b"}]));
    assert!(passes(&keyed, &toy(json!([{"k": "b"}, {"k": "a"}])), Some(&old)));
    assert!(!passes(&keyed, &toy(json!([{"k": "a"}, {"k": "c"}])), Some(&old)));

    let open = kind(json!({"type": "object", "maxProperties": 0, "x-kubernetes-preserve-unknown-fields": true}));
    let old = toy(json!({"a": 1}));
    assert!(!passes(&open, &old, Some(&old)));
}

#[test]
fn an_applied_object_is_validated_before_it_is_pruned() {
    let kind = kind(json!({"type": "object", "maxProperties": 0}));
    for (pruning, is_taken) in [(Pruning::AsItIsRead, true), (Pruning::AsItIsStored, false)] {
        let mut object = toy(json!({"unknown": 1}));
        kind.conform(&mut object, pruning).unwrap();
        assert_eq!(passes(&kind, &object, None), is_taken);
    }
}

#[test]
fn a_stored_definition_that_is_no_longer_sound_can_still_lose_its_finalizers() {
    let unsound = definition(json!({"type": "string", "not": {"x-kubernetes-int-or-string": true}}));
    assert!(!passes(&DefinitionRules, &unsound, None));
    let mut held = unsound.clone();
    held["metadata"]["finalizers"] = json!(["example.com/hold"]);
    assert!(passes(&DefinitionRules, &unsound, Some(&held)));
}

#[test]
fn a_brief_validation_gives_the_full_verdict_or_none() {
    let unique = json!([{"rule": "self.all(a, self.exists_one(b, a == b))"}]);
    let kind = kind(json!({"type": "array", "items": {"type": "integer"}, "x-kubernetes-validations": unique}));
    let briefly = |numbers: Value| kind.validate_briefly(&toy(numbers), None, false).map(|errors| errors.is_empty());

    assert_eq!(briefly(json!([1, 2])), None, "the rule has yet to be compiled");
    assert!(passes(&kind, &toy(json!([1, 2])), None));
    assert_eq!(briefly(json!([1, 2])), Some(true));
    assert_eq!(briefly(json!([1, 1])), Some(false));

    let many: Value = (0..200).collect();
    assert_eq!(briefly(many.clone()), None);
    assert!(passes(&kind, &toy(many), None));
}
