//! ConfigMaps and Secrets.

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_model::Json;
use serde_json::{Map, Value};

use crate::{
    Column,
    check::{Field, is_blank},
    kind::Kind,
    syntax,
    table::{AGE, NAME, age, row},
};

const MAX_DATA_BYTES: usize = 1 << 20;
const DATA: Column = Column::text("Data", "How many keys it holds.");

pub static CONFIG_MAP: Kind = Kind {
    validate: validate_config_map,
    columns: &[NAME, DATA, AGE],
    cells: |map, now| row![map, map["data"].entries().count() + map["binaryData"].entries().count(), age(map, now)],
    ..Kind::PLAIN
};

pub static SECRET: Kind = Kind {
    defaults: default_secret,
    validate: validate_secret,
    selectable_fields: &["type"],
    columns: &[NAME, Column::text("Type", "What sort of secret it is."), DATA, AGE],
    cells: |secret, now| row![secret, secret["type"].str(), secret["data"].entries().count(), age(secret, now)],
    ..Kind::PLAIN
};

fn validate_config_map(map: Field, old: Option<&Value>) {
    validate_frozen(map, old, &["data", "binaryData"]);
    let data = map.at("data");
    let binary = map.at("binaryData");
    let mut bytes = 0;
    for (key, text) in data.entries() {
        data.key(key).syntax_of(key, syntax::data_key);
        if binary[key].is_set() {
            data.key(key).invalid_as(key, "duplicate of key present in binaryData");
        }
        bytes += text.str().len();
    }
    if bytes + validate_binary(binary) > MAX_DATA_BYTES {
        map.renamed("[]").too_long(MAX_DATA_BYTES);
    }
}

/// Checks the keys of a map of base64 texts, and returns how many bytes it holds.
fn validate_binary(data: Field) -> usize {
    data.entries().for_each(|(key, _)| data.key(key).syntax_of(key, syntax::data_key));
    data.entries().map(|(_, encoded)| encoded.str().trim_end_matches('=').len() * 3 / 4).sum()
}

fn validate_frozen(object: Field, old: Option<&Value>, contents: &[&str]) {
    let Some(old) = old.filter(|old| old["immutable"].is_true()) else { return };
    for name in ["immutable"].iter().chain(contents).filter(|name| object[name] != old[name]) {
        object.at(name).forbidden("field is immutable when `immutable` is set");
    }
}

fn default_secret(secret: &mut Value) {
    secret.set_default("type", "Opaque");
    for (key, text) in secret.unset("stringData").entries() {
        secret.field("data").set(key, BASE64_STANDARD.encode(text.str()));
    }
}

fn validate_secret(secret: Field, old: Option<&Value>) {
    if let Some(old) = old {
        secret.at("type").immutable(&old["type"]);
    }
    validate_frozen(secret, old, &["data"]);
    let data = secret.at("data");
    if validate_binary(data) > MAX_DATA_BYTES {
        data.too_long(MAX_DATA_BYTES);
    }
    let need_keys =
        |keys: &[&str]| keys.iter().filter(|key| data[key].is_null()).for_each(|key| data.key(key).required(""));
    match secret["type"].str() {
        "kubernetes.io/service-account-token" => {
            secret.at("metadata.annotations").key("kubernetes.io/service-account.name").need();
        }
        "kubernetes.io/dockercfg" => validate_json(data.key(".dockercfg")),
        "kubernetes.io/dockerconfigjson" => validate_json(data.key(".dockerconfigjson")),
        "kubernetes.io/basic-auth" if data["username"].is_null() && data["password"].is_null() => {
            need_keys(&["username", "password"]);
        }
        "kubernetes.io/ssh-auth" if is_blank(&data["ssh-privatekey"]) => data.key("ssh-privatekey").required(""),
        "kubernetes.io/tls" => need_keys(&["tls.crt", "tls.key"]),
        _ => {}
    }
}

fn validate_json(entry: Field) {
    if entry.is_null() {
        return entry.required("");
    }
    let bytes = BASE64_STANDARD.decode(entry.str()).unwrap_or_default();
    // The parser's own message can quote the secret.
    if serde_json::from_slice::<Option<Map<String, Value>>>(&bytes).is_err() {
        entry.invalid_as("<secret contents redacted>", "must be a JSON object");
    }
}
