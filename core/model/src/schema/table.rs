//! `schema/kubernetes-1.34.json` and `schema/muster.json`, loaded. `schema/README.md` explains each key.

use std::{collections::BTreeMap, sync::LazyLock};

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    Table::load(include_str!("../../schema/kubernetes-1.34.json"), include_str!("../../schema/muster.json"))
        .expect("the built-in field table is well formed")
});

pub fn table() -> &'static Table {
    &TABLE
}

type Text = &'static str;

pub struct Table {
    /// The Kubernetes version, such as `v1.34.3`.
    pub kubernetes: Text,
    pub groups: Vec<Group>,
    pub resources: Vec<Resource>,
    kinds: BTreeMap<Text, Text>,
    /// Sorted by name.
    types: Vec<Type>,
}

#[derive(Debug, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct Group {
    pub name: Text,
    /// The preferred one first.
    pub versions: Vec<Text>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'static"))]
pub struct Resource {
    pub group: Text,
    pub version: Text,
    pub kind: Text,
    pub plural: Text,
    pub singular: Text,
    pub namespaced: bool,
    pub verbs: Vec<Text>,
    #[serde(default)]
    pub short_names: Vec<Text>,
    #[serde(default)]
    pub categories: Vec<Text>,
    #[serde(default)]
    pub storage_version_hash: Text,
    pub subresources: Vec<Subresource>,
}

#[derive(Debug, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct Subresource {
    pub name: Text,
    pub group: Text,
    pub version: Text,
    pub kind: Text,
    pub verbs: Vec<Text>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'static"))]
pub struct Type {
    /// The OpenAPI name, such as `io.k8s.api.core.v1.Pod`.
    #[serde(skip)]
    pub name: Text,
    /// The fields as JSON has them, in output order.
    pub fields: Vec<Field>,
    pub wrapper: Option<Wrapper>,
    /// Only Muster's own types have one.
    #[serde(default)]
    pub description: Text,
    #[serde(default)]
    pub map_type: Text,
    pub unions: Option<Value>,
    /// Only where it differs from `fields`.
    #[serde(skip)]
    declared: Option<Vec<Field>>,
    #[serde(skip)]
    positions: FxHashMap<Text, usize>,
    /// The positions of the fields that JSON has even when they are unset.
    #[serde(skip)]
    pub(super) ever_present: Vec<usize>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'static"))]
pub struct Field {
    pub name: Text,
    /// The protobuf number; zero for `TypeMeta` and its fields.
    pub number: u32,
    #[serde(rename = "type")]
    pub type_name: Text,
    pub shape: Shape,
    pub zero: Zero,
    pub inline: bool,
    pub stamped: bool,
    pub required: bool,
    #[serde(rename = "enum")]
    pub allowed: Vec<Text>,
    /// OpenAPI's default, which is not the server's defaulting.
    pub default: Option<&'static RawValue>,
    pub description: Text,
    pub patch_strategy: Text,
    pub patch_merge_key: Text,
    pub list_type: Text,
    pub list_map_keys: Vec<Text>,
    pub map_type: Text,
    #[serde(skip)]
    resolved: Resolved,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Shape {
    #[default]
    Single,
    List,
    Map,
}

/// What JSON does with a field's zero value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Zero {
    /// Leaves it out.
    #[default]
    Omit,
    /// Keeps it, and leaves the field out only when unset.
    Keep,
    /// Keeps it, and gives it when the field is unset.
    Always,
    /// Keeps it, and gives `null` when the field is unset.
    Null,
}

/// A type that is a message in protobuf and something else in JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Wrapper {
    Time,
    MicroTime,
    Quantity,
    Duration,
    IntOrString,
    Json,
    List,
    SchemaOrList,
    SchemaOrBool,
}

/// The type of a field, or of each element of a list or map.
#[derive(Clone, Copy, Debug)]
pub enum ValueType {
    String,
    Bytes,
    Bool,
    Int32,
    Int64,
    Double,
    Message(&'static Type),
}

#[derive(Clone, Copy, Debug)]
enum Resolved {
    Scalar(ValueType),
    Message(usize),
}

impl Default for Resolved {
    fn default() -> Self {
        Self::Scalar(ValueType::String)
    }
}

impl Field {
    pub fn value_type(&self) -> ValueType {
        match self.resolved {
            Resolved::Scalar(scalar) => scalar,
            Resolved::Message(position) => ValueType::Message(&table().types[position]),
        }
    }

    /// The field's type if JSON has it as an object with named fields.
    pub fn struct_type(&self) -> Option<&'static Type> {
        match self.value_type() {
            ValueType::Message(message) if message.wrapper.is_none() => Some(message),
            _ => None,
        }
    }
}

impl Type {
    /// The fields as protobuf has them, with inline messages as one field each.
    pub fn declared(&self) -> &[Field] {
        self.declared.as_ref().unwrap_or(&self.fields)
    }

    /// The JSON field of this name.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.position(name).map(|position| &self.fields[position])
    }

    /// The name without its package, such as `Pod`.
    pub fn short_name(&self) -> Text {
        self.name.rsplit('.').next().unwrap_or(self.name)
    }

    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }
}

impl Table {
    fn load(of_kubernetes: Text, of_muster: Text) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(bound(deserialize = "'de: 'static"))]
        struct File {
            #[serde(default)]
            kubernetes: Text,
            groups: Vec<Group>,
            resources: Vec<Resource>,
            kinds: BTreeMap<Text, Text>,
            types: BTreeMap<Text, Type>,
        }

        let File { kubernetes, mut groups, mut resources, mut kinds, mut types } =
            serde_json::from_str(of_kubernetes).ok()?;
        let own: File = serde_json::from_str(of_muster).ok()?;
        groups.extend(own.groups);
        resources.extend(own.resources);
        kinds.extend(own.kinds);
        types.extend(own.types);
        let positions: FxHashMap<Text, usize> = types.keys().copied().zip(0..).collect();
        let mut types: Vec<Type> = types.into_iter().map(|(name, message)| Type { name, ..message }).collect();
        for field in types.iter_mut().flat_map(|message| &mut message.fields) {
            field.resolved = match field.type_name {
                "string" => Resolved::Scalar(ValueType::String),
                "bytes" => Resolved::Scalar(ValueType::Bytes),
                "bool" => Resolved::Scalar(ValueType::Bool),
                "int32" => Resolved::Scalar(ValueType::Int32),
                "int64" => Resolved::Scalar(ValueType::Int64),
                "double" => Resolved::Scalar(ValueType::Double),
                name => Resolved::Message(*positions.get(name)?),
            };
        }
        for position in 0..types.len() {
            if types[position].fields.iter().any(|field| field.inline) {
                let flat = flatten(&types, position);
                types[position].declared = Some(std::mem::replace(&mut types[position].fields, flat));
            }
            let message = &mut types[position];
            let fields = &message.fields;
            message.positions = fields.iter().map(|field| field.name).zip(0..).collect();
            message.ever_present =
                (0..fields.len()).filter(|&at| matches!(fields[at].zero, Zero::Always | Zero::Null)).collect();
        }
        Some(Self { kubernetes, groups, resources, kinds, types })
    }

    pub fn types(&self) -> &[Type] {
        &self.types
    }

    /// The type with this OpenAPI name.
    pub fn named(&self, name: &str) -> Option<&Type> {
        self.types.binary_search_by(|message| message.name.cmp(name)).ok().map(|position| &self.types[position])
    }

    pub fn kind(&self, api_version: &str, kind: &str) -> Option<&Type> {
        self.named(self.kinds.get([api_version, "/", kind].concat().as_str())?)
    }

    /// Each `apiVersion/Kind` with the name of its type.
    pub fn kinds(&self) -> impl Iterator<Item = (Text, Text)> {
        self.kinds.iter().map(|(kind, name)| (*kind, *name))
    }
}

fn flatten(types: &[Type], position: usize) -> Vec<Field> {
    let mut fields = Vec::with_capacity(types[position].fields.len());
    for field in &types[position].fields {
        match field.resolved {
            Resolved::Message(inner) if field.inline => fields.extend(flatten(types, inner)),
            _ => fields.push(field.clone()),
        }
    }
    fields
}
