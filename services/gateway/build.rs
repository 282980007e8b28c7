//! Gathers the descriptions of Kubernetes' types and fields, which `kubectl explain` shows.
//!
//! They are Kubernetes' own text, so the repository holds no copy. They come from the source of the `k8s-openapi` crate,
//! which the workspace's lock file pins. That source is only read: compiling it would lengthen every cold build.

use std::{
    env,
    error::Error,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const CRATE: &str = "k8s-openapi";
/// The crate's folder for the version of Kubernetes that Muster follows.
const FOLDER: &str = "src/v1_34";
/// How far the crate's generated schemas indent the description of a type, the name of a field, and its description.
const TYPE_INDENT: usize = 12;
const FIELD_INDENT: usize = 16;
const FIELD_DESCRIPTION_INDENT: usize = 20;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=../../Cargo.lock");
    let mut records = Vec::new();
    gather(&source_of_crate()?.join(FOLDER), &mut records)?;
    if records.is_empty() {
        return Err(format!("{CRATE} has no descriptions where they were expected").into());
    }
    records.sort();
    fs::write(Path::new(&env::var("OUT_DIR")?).join("descriptions"), records.concat())?;
    Ok(())
}

/// Cargo downloads the crate if it has not yet.
fn source_of_crate() -> Result<PathBuf> {
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args(["metadata", "--locked", "--format-version", "1", "--filter-platform", &env::var("HOST")?]);
    let output = cargo.output()?;
    if !output.status.success() {
        return Err(format!("cannot find {CRATE}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    let metadata: Value = serde_json::from_slice(&output.stdout)?;
    let package = metadata["packages"].as_array().into_iter().flatten().find(|package| package["name"] == CRATE);
    let folder = package.and_then(|package| Path::new(package["manifest_path"].as_str()?).parent());
    Ok(folder.ok_or(format!("no member of the workspace depends on {CRATE}"))?.to_owned())
}

fn gather(folder: &Path, records: &mut Vec<String>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            gather(&path, records)?;
        } else if path.extension() == Some(OsStr::new("rs")) {
            read_type(&fs::read_to_string(&path)?, records)?;
        }
    }
    Ok(())
}

/// Adds `TYPE`, or `TYPE.FIELD`, and its description, each ended by a zero byte.
fn read_type(source: &str, records: &mut Vec<String>) -> Result<()> {
    let name = source.lines().next().and_then(|line| line.strip_prefix("// Generated from definition "));
    let schema = source.split_once("json_schema!(").map(|(_, schema)| schema);
    let (Some(name), Some(schema)) = (name, schema) else { return Ok(()) };
    let mut field = "";
    for line in schema.lines() {
        let code = line.trim_start();
        match (line.len() - code.len(), description_literal(code)) {
            (FIELD_INDENT, _) => field = code.split('"').nth(1).unwrap_or_default(),
            (TYPE_INDENT, Some(literal)) => records.push(record(name, literal)?),
            (FIELD_DESCRIPTION_INDENT, Some(literal)) => records.push(record(&format!("{name}.{field}"), literal)?),
            _ => {}
        }
    }
    Ok(())
}

/// A field whose type has a schema of its own gets its description in a call.
fn description_literal(code: &str) -> Option<&str> {
    let in_object = code.strip_prefix(r#""description": "#).and_then(|rest| rest.strip_suffix(','));
    let in_call = || code.split_once(r#"insert("description".into(), "#)?.1.strip_suffix(".into());");
    in_object.or_else(in_call)
}

fn record(name: &str, literal: &str) -> Result<String> {
    let description: String = serde_json::from_str(literal)?;
    Ok(format!("{name}\0{description}\0"))
}
