//! Whatever `baseline.txt` says of the protos must stay true, or a client that was built on them breaks.
//!
//! After adding to the protos, `MUSTER_EXTEND_BASELINE=1 cargo test -p muster-proto` promises the additions too.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::{collections::BTreeSet, fs};

use prost::Message;
use prost_types::{
    DescriptorProto, EnumDescriptorProto, FieldDescriptorProto, FileDescriptorProto, FileDescriptorSet,
    field_descriptor_proto::{Label, Type},
};

const BASELINE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/baseline.txt");

fn files() -> Vec<FileDescriptorProto> {
    let all = FileDescriptorSet::decode(muster_proto::DESCRIPTORS).unwrap().file;
    all.into_iter().filter(|file| file.package().starts_with("muster.")).collect()
}

/// One line for each thing that a client can depend on, in binary or in JSON.
fn facts(files: &[FileDescriptorProto]) -> BTreeSet<String> {
    let mut facts = BTreeSet::new();
    for file in files {
        describe_types(file.package(), &file.message_type, &file.enum_type, &mut facts);
        for (service, method) in
            file.service.iter().flat_map(|service| service.method.iter().map(move |it| (service, it)))
        {
            let [sends, gets] =
                [method.client_streaming(), method.server_streaming()].map(|is| if is { "stream " } else { "" });
            let name = format!("{}.{}/{}", file.package(), service.name(), method.name());
            facts.insert(format!(
                "{name}: rpc ({sends}{}) returns ({gets}{})",
                method.input_type(),
                method.output_type()
            ));
        }
    }
    facts
}

fn describe_types(
    scope: &str,
    messages: &[DescriptorProto],
    enums: &[EnumDescriptorProto],
    facts: &mut BTreeSet<String>,
) {
    for message in messages {
        let name = format!("{scope}.{}", message.name());
        facts.extend(message.field.iter().map(|field| format!("{name}.{}", describe_field(field, message))));
        describe_types(&name, &message.nested_type, &message.enum_type, facts);
        facts.insert(format!("{name}: message"));
    }
    for choice in enums {
        facts
            .extend(choice.value.iter().map(|it| format!("{scope}.{}.{} = {}", choice.name(), it.name(), it.number())));
    }
}

fn describe_field(field: &FieldDescriptorProto, message: &DescriptorProto) -> String {
    let label = match field.oneof_index {
        _ if field.proto3_optional() => "optional ".into(),
        Some(index) => format!("oneof {} ", message.oneof_decl[index as usize].name()),
        None if field.label() == Label::Repeated => "repeated ".into(),
        None => String::new(),
    };
    let kind = field.r#type().as_str_name().trim_start_matches("TYPE_").to_lowercase();
    let kind = format!("{label}{kind} {}", field.type_name());
    format!("{} = {}: {}, in JSON {}", field.name(), field.number(), kind.trim_end(), field.json_name())
}

fn breaks(baseline: &str, files: &[FileDescriptorProto]) -> Vec<String> {
    let facts = facts(files);
    baseline.lines().filter(|line| !facts.contains(*line)).map(String::from).collect()
}

fn as_baseline(files: &[FileDescriptorProto]) -> String {
    facts(files).into_iter().map(|fact| fact + "\n").collect()
}

#[test]
fn the_protos_keep_all_that_the_baseline_promises() {
    let (baseline, files) = (fs::read_to_string(BASELINE).unwrap(), files());
    let breaks = breaks(&baseline, &files);
    assert!(breaks.is_empty(), "clients depend on these, which have changed or gone: {breaks:#?}");
    if std::env::var_os("MUSTER_EXTEND_BASELINE").is_some() {
        fs::write(BASELINE, as_baseline(&files)).unwrap();
    }
    assert!(fs::read_to_string(BASELINE).unwrap().contains("muster.v1.Store/Get:"), "the baseline has been emptied");
}

fn message<'a>(file: &'a mut FileDescriptorProto, name: &str) -> &'a mut DescriptorProto {
    file.message_type.iter_mut().find(|message| message.name() == name).unwrap()
}

type Edit = fn(&mut FileDescriptorProto);

fn breaks_after(change: Edit) -> Vec<String> {
    let mut changed = files();
    change(changed.iter_mut().find(|file| file.name() == "muster/v1/store.proto").unwrap());
    breaks(&as_baseline(&files()), &changed)
}

#[test]
fn each_kind_of_break_is_caught() {
    let changes: [(&str, Edit); 16] = [
        ("GetRequest.resource", |file| drop(message(file, "GetRequest").field.remove(0))),
        ("GetRequest.resource", |file| message(file, "GetRequest").field[0].number = Some(99)),
        ("GetRequest.resource", |file| message(file, "GetRequest").field[0].name = Some("kind".into())),
        ("GetRequest.resource", |file| message(file, "GetRequest").field[0].json_name = Some("kind".into())),
        ("GetRequest.resource", |file| message(file, "GetRequest").field[0].set_type(Type::Bytes)),
        ("GetRequest.resource", |file| message(file, "GetRequest").field[0].set_label(Label::Repeated)),
        ("GetRequest.resource", |file| message(file, "GetRequest").field[0].proto3_optional = Some(true)),
        ("Write.create", |file| message(file, "Write").field[0].oneof_index = None),
        ("Write.create", |file| message(file, "Write").field[0].type_name = Some(".muster.v1.Item".into())),
        ("DiscoverRequest", |file| message(file, "DiscoverRequest").name = Some("Empty".into())),
        ("Encoding.BYTES", |file| file.enum_type[0].value[1].number = Some(9)),
        ("Encoding.BYTES", |file| file.enum_type[0].value[1].name = Some("TEXT".into())),
        ("Store/Get", |file| drop(file.service[0].method.remove(0))),
        ("Store/Get", |file| file.service[0].method[0].server_streaming = Some(true)),
        ("Store/Get", |file| file.service[0].method[0].input_type = Some(".muster.v1.Item".into())),
        ("Store/Get", |file| file.package = Some("muster.v2".into())),
    ];
    for (position, (name, change)) in changes.into_iter().enumerate() {
        assert!(breaks_after(change).iter().any(|line| line.contains(name)), "change {position} went unnoticed");
    }
}

#[test]
fn an_addition_is_no_break() {
    let breaks = breaks_after(|file| {
        let field = FieldDescriptorProto { name: Some("more".into()), number: Some(99), ..Default::default() };
        message(file, "GetRequest").field.push(field);
        file.message_type.push(DescriptorProto { name: Some("Novelty".into()), ..Default::default() });
    });
    assert_eq!(breaks, [""; 0]);
}
