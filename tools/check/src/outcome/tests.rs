//! Learning from made-up clean runs, and comparing another with them.

use serde_json::{Value, json};

use super::*;
use crate::{record::Recording, secrets::Secrets, trouble::Symptom};

/// A run in which the operator has created these ConfigMaps, each given as its metadata and its data.
fn run(objects: &[(Value, Value)]) -> Snapshot {
    let object = |(metadata, data): &(Value, Value)| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
    Recording::of_created(objects.iter().map(object)).snapshot()
}

fn named(name: &str, data: Value) -> (Value, Value) {
    (json!({"name": name}), data)
}

fn compare(clean: &[Snapshot], other: &Snapshot) -> Vec<(Symptom, String, String)> {
    let names = Names::learn(&clean.iter().collect::<Vec<_>>());
    let outcome = |snapshot| Outcome::of(snapshot, &names, &[]);
    let mut masks = Masks::default();
    let expected = Expected::learn(&clean.iter().map(outcome).collect::<Vec<_>>(), &mut masks);
    let differences = expected.differences(&outcome(other), Comparison::Whole, &masks, &Secrets::default());
    differences.iter().map(crate::Difference::place).collect()
}

fn place(symptom: Symptom, name: &str, field: &str) -> (Symptom, String, String) {
    (symptom, format!("ConfigMap {name}"), field.into())
}

#[test]
fn names_that_the_server_or_the_operator_makes_up_are_matched_and_a_duplicate_is_seen() {
    for generate_name in [json!("db-"), Value::Null] {
        let child = |name: &str| (json!({"name": name, "generateName": generate_name}), json!({}));
        let with = |name: &str| vec![child(name), named("index", json!({"url": format!("http://{name}.shop:80")}))];
        let clean = [run(&with("db-x7k2p")), run(&with("db-x9qd4"))];
        assert_eq!(compare(&clean, &run(&with("db-bbbbb"))), []);
        let twice = [with("db-bbbbb"), vec![child("db-ccccc")]].concat();
        assert_eq!(compare(&clean, &run(&twice)), [place(Symptom::Extra, "db-*", "")]);
    }
}

#[test]
fn times_are_masked_even_if_the_clean_runs_agree_on_them() {
    let at = |time: &str| run(&[named("a", json!({"note": format!("seen at {time}, twice")}))]);
    let clean = [at("2026-01-02T03:04:05Z"), at("2026-01-02T03:04:05Z")];
    assert_eq!(compare(&clean, &at("2027-01-02 03:04:06.5+01:00")), []);
    assert_eq!(compare(&clean, &at("noon")), [place(Symptom::FieldDiffers, "a", "data.note")]);
}

#[test]
fn a_field_that_varies_may_have_any_value_but_must_be_there() {
    let with = |data: Value| run(&[named("a", data)]);
    let clean = [with(json!({"seed": "1", "size": "3"})), with(json!({"seed": "2", "size": "3"}))];
    assert_eq!(compare(&clean, &with(json!({"seed": "9", "size": "3"}))), []);
    let expected = [place(Symptom::FieldDiffers, "a", "data.seed"), place(Symptom::FieldDiffers, "a", "data.size")];
    assert_eq!(compare(&clean, &with(json!({"size": "4"}))), expected);
}

#[test]
fn a_count_that_varies_may_be_left_out_with_its_item() {
    let with = |data: Value| run(&[named("a", data)]);
    let counted = |count: u32| with(json!({"done": [{"name": "main", "count": count}], "tries": count, "size": 3}));
    assert_eq!(compare(&[counted(1), counted(2)], &with(json!({}))), [place(Symptom::FieldDiffers, "a", "data.size")]);
}

#[test]
fn keys_that_are_made_up_are_masked() {
    let with = |key: &str| run(&[named("a", json!({key: "x"}))]);
    assert_eq!(compare(&[with("run-17"), with("run-28")], &with("run-39")), []);
}

#[test]
fn random_values_that_are_equal_in_every_clean_run_must_stay_equal() {
    let with = |one: &str, other: &str| run(&[named("a", json!({"key": one})), named("b", json!({"key": other}))]);
    let clean = [with("aaaaaaaa", "aaaaaaaa"), with("bbbbbbbb", "bbbbbbbb")];
    assert_eq!(compare(&clean, &with("cccccccc", "cccccccc")), []);
    assert_eq!(compare(&clean, &with("cccccccc", "dddddddd")), [place(Symptom::OutOfStep, "a", "data.key")]);
}

#[test]
fn an_object_that_only_some_clean_runs_have_may_be_missing() {
    let [a, b] = ["a", "b"].map(|name| named(name, json!({})));
    let clean = [run(&[a.clone(), b.clone()]), run(std::slice::from_ref(&a))];
    assert_eq!(compare(&clean, &run(&[a])), []);
    assert_eq!(compare(&clean, &run(&[b])), [place(Symptom::Missing, "a", "")]);
}
