//! A problem names the file, the line and the field.

use crate::{load, load_valid};

const POD: &str = "\
# A first document, so that lines count from the start of the file.
---
apiVersion: v1
kind: Pod
metadata:
  name: a
  labels:
    app.kubernetes.io/version: v1
spec:
  containers:
  - name: a
    image: a
  - name: b
    image: b
";

#[test]
fn each_kind_of_mistake_is_placed_and_explained() {
    for (right, wrong, expected) in [
        ("image: b", "imgae: b", r#"14: Pod "a": spec.containers[1].imgae: unknown field; did you mean "image"?"#),
        ("image: b", "zzz: b", r#"14: Pod "a": spec.containers[1].zzz: unknown field"#),
        ("image: b", "args: b", r#"14: Pod "a": spec.containers[1].args: expected a list, found text"#),
        (
            "version: v1",
            "version: 1.0",
            r#"8: Pod "a": metadata.labels[app.kubernetes.io/version]: expected text, found a number; put it in quotes"#,
        ),
        ("kind: Pod", "kind: pod", r#"4: pod "a": kind: there is no such kind in "v1"; did you mean "Pod"?"#),
        ("Version: v1", "Version: v2", r#"3: Pod "a": apiVersion: the kind is not served in "v2"; did you mean "v1"?"#),
        ("apiVersion", "apiversion", r#"3: apiversion: unknown field; did you mean "apiVersion"?"#),
        ("kind: Pod\n", "", "3: kind: required"),
        ("  name: a\n  labels", "  name: 7\n  labels", "6: metadata.name: must be text; put it in quotes"),
        ("spec:", "apiVersion: v1\nspec:", "9: a second apiVersion in one document; is a --- missing?"),
        ("image: b", "image: {{ .Values.image }}", "14: a key is a map; is this a template that was not rendered?"),
        ("image: b", r#""\e[2J": b"#, r#"14: Pod "a": spec.containers[1].\x1b[2J: unknown field"#),
    ] {
        assert_eq!(load(POD.replace(right, wrong)).1.to_string(), format!("app.yaml:{expected}"));
    }
}

#[test]
fn lines_are_found_in_json_and_in_lists() {
    let item = "{\"apiVersion\": \"v1\", \"kind\": \"Secret\", \"metadata\": {\"name\": \"a\"},\n\t\"typ\": \"x\"}";
    let report = load(format!("{{\"kind\": \"List\"}}\n{{\"kind\": \"List\", \"items\": [\n{item}]}}")).1;
    assert_eq!(report.to_string(), r#"app.yaml:4: Secret "a": typ: unknown field; did you mean "type"?"#);
}

#[test]
fn every_documents_problem_is_reported_up_to_twenty() {
    let report = load("a: [\n---\n".repeat(22)).1.to_string();
    assert_eq!((report.lines().count(), report.lines().last()), (21, Some("and 2 more")));
}

#[test]
fn text_in_another_encoding_is_refused() {
    assert_eq!(load(*b"a: b\nc: gr\xfc\xdf\n").1.to_string(), "app.yaml:2: the text is not valid UTF-8");
}

#[test]
fn what_is_given_twice_is_noted() {
    let twice = format!("{POD}{}", POD.replace("image: b", "image: b\n    image: c"));
    assert_eq!(load_valid(&*twice)[0].manifest.object["spec"]["containers"][1]["image"], "c");
    assert_eq!(
        load(twice).1.take_notes(),
        [
            r#"app.yaml:29: "image" is given twice; the last one counts"#,
            r#"app.yaml: Pod "a": skipped, because the input has it again further on"#,
        ]
    );
}
