//! `samples/` holds objects that Kubernetes 1.34.3 gave in both encodings.

use std::{fs, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    DecodeError,
    encoder::{envelope, integer, record},
    from_json, to_json,
    transcode::go_duration,
};
use crate::{
    Json, Time,
    schema::{self, Field, MAX_DEPTH, Shape, Type, ValueType, Wrapper, conform, table},
};

fn samples() -> Vec<(Vec<u8>, Value)> {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/protobuf/samples")).unwrap();
    let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().unwrap() == "pb");
    paths.sort();
    assert_eq!(paths.len(), 16);
    let json = |path: &Path| serde_json::from_slice(&fs::read(path.with_extension("json")).unwrap()).unwrap();
    paths.iter().map(|path| (fs::read(path).unwrap(), json(path))).collect()
}

fn decode(body: &[u8]) -> Value {
    serde_json::from_slice(&to_json(body).unwrap()).unwrap()
}

#[test]
fn each_sample_decodes_to_exactly_its_json() {
    for (body, expected) in samples() {
        assert_eq!(decode(&body), expected);
    }
}

#[test]
fn each_sample_encodes_to_exactly_its_bytes() {
    for (expected, object) in samples() {
        assert!(from_json(object.to_string().as_bytes()) == Some(expected), "{}", object["kind"]);
    }
    assert_eq!(from_json(br#"{"apiVersion":"example.com/v1","kind":"Pod"}"#), None);
}

#[test]
fn delete_options_are_known_under_any_group() {
    let options = [integer(1, 0), record(4, b"Orphan")].concat();
    let expected = json!({"kind": "DeleteOptions", "apiVersion": "apps/v1", "gracePeriodSeconds": 0, "propagationPolicy": "Orphan"});
    assert_eq!(decode(&envelope("apps/v1", "DeleteOptions", &options)), expected);
}

#[test]
fn unknown_fields_are_skipped_and_packed_lists_are_read() {
    let security_context = record(14, &record(4, &[1, 2, 0xac, 0x02]));
    let pod = decode(&envelope("v1", "Pod", &[record(2, &security_context), record(999, b"new")].concat()));
    assert_eq!(pod["spec"]["securityContext"], json!({"supplementalGroups": [1, 2, 300]}));
}

#[test]
fn bad_bodies_say_what_is_wrong() {
    let unknown = DecodeError::UnknownKind { api_version: "v1".into(), kind: "Gadget".into() };
    for (body, expected) in [
        (b"{}".to_vec(), DecodeError::NoEnvelope),
        (envelope("v1", "Gadget", b""), unknown),
        (envelope("v1", "Pod", &[0x0a, 0xff, 0xff, 0xff, 0xff, 0x0f]), DecodeError::Malformed),
        (envelope("v1", "Pod", &integer(1, 7)), DecodeError::WrongWireType),
        (envelope("apps/v1", "ControllerRevision", &record(2, &record(1, b"1,\"x\":2"))), DecodeError::NotJson),
    ] {
        assert_eq!(to_json(&body), Err(expected));
    }
}

#[test]
fn nesting_stops_at_the_limit() {
    // The definition, its spec, the list of versions, a version, its schema and the root schema are six levels.
    let definition = |levels: usize| {
        let schema = (6..levels).fold(Vec::new(), |inner, _| record(28, &inner));
        let spec = record(2, &record(7, &record(4, &record(1, &schema))));
        envelope("apiextensions.k8s.io/v1", "CustomResourceDefinition", &spec)
    };
    schema::parse(&to_json(&definition(MAX_DEPTH)).unwrap()).unwrap();
    assert_eq!(to_json(&definition(MAX_DEPTH + 1)), Err(DecodeError::TooDeep));
}

#[test]
fn a_small_body_cannot_grow_without_bound() {
    let nodes = |count| envelope("v1", "NodeList", &record(2, b"").repeat(count));
    let each = to_json(&nodes(2)).unwrap().len() - to_json(&nodes(1)).unwrap().len();
    assert!(to_json(&nodes(super::MAX_JSON_BYTES / each - 1)).is_ok());
    assert_eq!(to_json(&nodes(super::MAX_JSON_BYTES / each + 1)), Err(DecodeError::TooLarge));
}

#[test]
fn durations_print_as_in_go() {
    let printed = [0, 5, 1_500, 250_000_000, -90_000_000_000, 3_600_500_000_000].map(go_duration);
    assert_eq!(printed, ["0s", "5ns", "1.5µs", "250ms", "-1m30s", "1h0m0.5s"]);
}

#[test]
fn random_objects_of_every_kind_survive_a_round_trip() {
    let mut rng = Rng::with_seed(1);
    for resource in table().resources.iter().cycle().take(10 * table().resources.len()) {
        let api_version = format!("{}/{}", resource.group, resource.version).trim_start_matches('/').to_owned();
        let of = table().kind(&api_version, resource.kind).unwrap();
        let mut object = random_object(of, 7, &mut rng);
        object.set("apiVersion", api_version);
        object.set("kind", resource.kind);
        conform(&mut object, of).unwrap();
        assert_eq!(decode(&from_json(object.to_string().as_bytes()).unwrap()), object);
    }
}

#[test]
fn damaged_bodies_give_json_or_an_error() {
    let mut rng = Rng::with_seed(2);
    let (mut decoded, mut refused) = (0, 0);
    for (sample, _) in samples() {
        for _ in 0..200 {
            let mut body = sample.clone();
            for _ in 0..rng.usize(1..4) {
                let at = rng.usize(4..body.len());
                match rng.u8(..8) {
                    0 => body.insert(at, rng.u8(..)),
                    1 => body[at..].iter_mut().take(10).for_each(|byte| *byte = 0xff),
                    _ => body[at] = rng.u8(..),
                }
            }
            match to_json(&body) {
                Ok(json) => decoded += usize::from(serde_json::from_slice::<Value>(&json).unwrap().is_object()),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(decoded > 100 && refused > 100, "{decoded} decoded, {refused} refused");
}

fn random_object(of: &Type, depth: u32, rng: &mut Rng) -> Value {
    let mut object = json!({});
    for field in of.fields.iter().filter(|field| field.number != 0 && !field.stamped) {
        if depth > 0 && rng.usize(..of.fields.len()) < 4 {
            object.set(field.name, random_field(field, depth - 1, rng));
        }
    }
    object
}

fn random_field(field: &Field, depth: u32, rng: &mut Rng) -> Value {
    let (count, of) = (rng.usize(1..3), field.value_type());
    match field.shape {
        Shape::Single => random_value(of, depth, rng),
        Shape::List => (0..count).map(|_| random_value(of, depth, rng)).collect(),
        Shape::Map => (0..count).map(|_| (random_text(rng), random_value(of, depth, rng))).collect(),
    }
}

fn random_value(of: ValueType, depth: u32, rng: &mut Rng) -> Value {
    let time = Time::from_micros(rng.i64(-(1 << 50)..1 << 55));
    match of {
        ValueType::String => random_text(rng).into(),
        ValueType::Bytes => BASE64_STANDARD.encode(rng.u64(..).to_le_bytes()).into(),
        ValueType::Bool => rng.bool().into(),
        ValueType::Int32 => (rng.i32(..) >> rng.u32(..32)).into(),
        ValueType::Int64 => (rng.i64(..) >> rng.u32(..64)).into(),
        ValueType::Double => (f64::from(rng.i16(..)) + 0.25).into(),
        ValueType::Message(of) => match of.wrapper {
            None => random_object(of, depth, rng),
            Some(Wrapper::Time) => time.into(),
            Some(Wrapper::MicroTime) => time.to_micro_string().into(),
            Some(Wrapper::Duration) => go_duration(rng.i64(0..)).into(),
            Some(Wrapper::Quantity) => format!("{}m", rng.u16(..)).into(),
            Some(Wrapper::Json) => json!({random_text(rng): [rng.i32(..), null]}),
            Some(Wrapper::IntOrString) => random_field(&of.declared()[rng.usize(1..3)], depth, rng),
            Some(_) => random_field(&of.declared()[rng.usize(..of.declared().len())], depth, rng),
        },
    }
}

fn random_text(rng: &mut Rng) -> String {
    (0..rng.usize(..4)).filter_map(|_| rng.choice(['a', '{', '[', '"', '\\', '\n', 'ü', '😀'])).collect()
}
