//! The resources that a CustomResourceDefinition adds.
//!
//! The rules see an object in the version that was asked for. It is stored in the definition's storage version.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_custom_resources::CustomKind;
use muster_model::{
    Json, Name, Revision, Status,
    schema::{self, table},
};
use muster_proto::Subresource;
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

use super::{Resource, ScalePaths, Versions, resource::Definition};
use crate::{object::Object, webhooks::ConversionWebhook};

const VERBS: [&str; 8] = ["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"];

pub struct Custom {
    pub served: Arc<CustomKind>,
    pub versions: Arc<Versions>,
    /// An object written before this may lack defaults that the schema has since gained.
    pub defined_at: Revision,
}

/// All of a definition that its resources depend on: its spec, with the names that it was granted.
/// `None` until it is established.
pub fn essence(definition: &Object) -> Option<Value> {
    let mut definition = definition.value_or_log()?;
    let mut conditions = definition["status"]["conditions"].items().iter();
    conditions.find(|condition| condition["type"] == "Established" && condition["status"] == "True")?;
    let mut spec = definition.unset("spec");
    spec.set("names", definition.field("status").unset("acceptedNames"));
    Some(spec)
}

pub fn resources(table: &str, spec: &Value, defined_at: Revision) -> Vec<Resource> {
    let api_version = |version: &Value| Name::from(format!("{}/{}", spec["group"].str(), version["name"].str()));
    let kinds: Vec<_> =
        spec["versions"].items().iter().zip(CustomKind::of_each_version(spec).into_iter().map(Arc::new)).collect();
    let Some((storage, _)) = kinds.iter().find(|(version, _)| version["storage"].is_true()) else {
        return Vec::new();
    };
    let versions = Arc::new(Versions {
        kinds: kinds.iter().map(|(version, kind)| (api_version(version), kind.clone())).collect(),
        stored: api_version(storage),
        webhook: ConversionWebhook::of(table, &spec["conversion"]),
    });
    let resource = |(version, served): &(&Value, Arc<CustomKind>)| Resource {
        api: muster_proto::Resource {
            storage_version_hash: storage_version_hash(spec, storage),
            ..discovery_entry(spec, version, served)
        },
        api_version: api_version(version),
        table: table.into(),
        scale: version["subresources"].get("scale").map(|scale| ScalePaths {
            wanted: scale["specReplicasPath"].str().into(),
            present: scale["statusReplicasPath"].str().into(),
            selector: scale["labelSelectorPath"].str().into(),
        }),
        definition: Definition::Custom(Custom { served: served.clone(), versions: versions.clone(), defined_at }),
    };
    kinds.iter().filter(|(version, _)| version["served"].is_true()).map(resource).collect()
}

/// Lets a client tell that the storage version has changed. It is the start of a SHA-256, as in Kubernetes.
fn storage_version_hash(spec: &Value, storage: &Value) -> String {
    let name = [&spec["group"], &storage["name"], &spec["names"]["kind"]].map(Json::str).join("/");
    BASE64_STANDARD.encode(&digest(&SHA256, name.as_bytes()).as_ref()[..8])
}

fn discovery_entry(spec: &Value, version: &Value, served: &CustomKind) -> muster_proto::Resource {
    let names = &spec["names"];
    let texts = |list: &Value| list.items().iter().map(|text| text.str().to_owned()).collect();
    let own = [spec["group"].str(), version["name"].str(), names["kind"].str()];
    let subresources = [("status", own), ("scale", ["autoscaling", "v1", "Scale"])].into_iter();
    let subresources = subresources.filter(|(name, _)| version["subresources"][name].is_set()).map(|(name, of)| {
        let [group, version, kind] = of.map(String::from);
        Subresource {
            name: name.into(),
            group,
            version,
            kind,
            verbs: ["get", "patch", "update"].map(String::from).into(),
        }
    });
    let [group, version, kind] = own.map(String::from);
    muster_proto::Resource {
        group,
        version,
        kind,
        plural: names["plural"].str().into(),
        singular: names["singular"].str().into(),
        namespaced: spec["scope"] == "Namespaced",
        verbs: VERBS.map(String::from).into(),
        short_names: texts(&names["shortNames"]),
        categories: texts(&names["categories"]),
        subresources: subresources.collect(),
        list_kind: names["listKind"].str().into(),
        deprecation_warning: served.deprecation.clone().unwrap_or_default(),
        ..muster_proto::Resource::default()
    }
}

impl Custom {
    /// Whether the stored text has the pruning and the defaults that its own version now asks for.
    pub fn is_settled(&self, object: &Object) -> bool {
        object.is_converted || object.meta.revision > self.defined_at
    }

    /// A stored object, in the version that it is stored in.
    pub fn load(&self, object: &Object) -> Result<Value, Status> {
        let mut value = object.value()?;
        if !self.is_settled(object) {
            self.versions.settle(&mut value);
        }
        Ok(value)
    }
}

/// Canonical text: `kind`, `apiVersion` and `metadata` as a built-in object has them, and the rest sorted.
pub fn encode(object: &Value, out: &mut Vec<u8>) {
    const HEAD: [&str; 3] = ["kind", "apiVersion", "metadata"];
    out.extend(br#"{"kind":"#);
    schema::encode_untyped(&object["kind"], out);
    out.extend(br#","apiVersion":"#);
    schema::encode_untyped(&object["apiVersion"], out);
    out.extend(br#","metadata":"#);
    match table().named("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta") {
        Some(metadata) => schema::encode(&object["metadata"], metadata, out),
        None => schema::encode_untyped(&object["metadata"], out),
    }
    let mut rest: Vec<_> = object.entries().filter(|(name, _)| !HEAD.contains(&name.as_str())).collect();
    rest.sort_unstable_by_key(|(name, _)| *name);
    for (name, value) in rest {
        out.extend(format!(",{}:", json!(name)).bytes());
        schema::encode_untyped(value, out);
    }
    out.push(b'}');
}
