//! The resources that a CustomResourceDefinition adds.
//!
//! The rules see an object in the version that was asked for. It is stored in the definition's storage version.

use std::sync::Arc;

use muster_custom_resources::CustomKind;
use muster_model::{
    Json, Name, Revision, Status,
    schema::{self, table},
};
use muster_proto::Subresource;
use serde_json::{Value, json};

use super::{Resource, ScalePaths, conversion::WebhookConversion, resource::Definition};
use crate::object::Object;

const VERBS: [&str; 8] = ["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"];

pub struct Custom {
    pub served: Arc<CustomKind>,
    stored: Arc<CustomKind>,
    stored_api_version: Name,
    /// An object written before this may lack defaults that the schema has since gained.
    defined_at: Revision,
    /// `None` with the strategy `None`, under which Kubernetes too drops what a version lacks.
    webhook: Option<Arc<WebhookConversion>>,
}

/// All of a definition that its resources depend on: its spec, with the names that it was granted.
/// `None` until it is established.
pub fn essence(definition: &Object) -> Option<Value> {
    let mut definition = definition.value();
    let mut conditions = definition["status"]["conditions"].items().iter();
    conditions.find(|condition| condition["type"] == "Established" && condition["status"] == "True")?;
    let mut spec = definition.unset("spec");
    spec.set("names", definition.field("status").unset("acceptedNames"));
    Some(spec)
}

pub fn resources(table: &str, spec: &Value, defined_at: Revision) -> Vec<Resource> {
    let versions: Vec<_> =
        spec["versions"].items().iter().map(|version| (version, Arc::new(CustomKind::new(spec, version)))).collect();
    let Some((storage, stored)) = versions.iter().find(|(version, _)| version["storage"].is_true()) else {
        return Vec::new();
    };
    let api_version = |version: &Value| Name::from(format!("{}/{}", spec["group"].str(), version["name"].str()));
    let webhook = (spec["conversion"]["strategy"] == "Webhook").then(|| {
        let kinds = versions.iter().map(|(version, kind)| (api_version(version), kind.clone()));
        Arc::new(WebhookConversion(kinds.collect()))
    });
    let resource = |(version, served): &(&Value, Arc<CustomKind>)| Resource {
        api: discovery_entry(spec, version),
        api_version: api_version(version),
        table: table.into(),
        scale: version["subresources"].get("scale").map(|scale| ScalePaths {
            wanted: scale["specReplicasPath"].str().into(),
            present: scale["statusReplicasPath"].str().into(),
            selector: scale["labelSelectorPath"].str().into(),
        }),
        definition: Definition::Custom(Custom {
            served: served.clone(),
            stored: stored.clone(),
            stored_api_version: api_version(storage),
            defined_at,
            webhook: webhook.clone(),
        }),
    };
    versions.iter().filter(|(version, _)| version["served"].is_true()).map(resource).collect()
}

fn discovery_entry(spec: &Value, version: &Value) -> muster_proto::Resource {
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
        ..muster_proto::Resource::default()
    }
}

impl Custom {
    fn is_storage_version(&self) -> bool {
        Arc::ptr_eq(&self.served, &self.stored)
    }

    /// Whether the stored text needs no conversion or defaulting.
    pub fn is_as_served(&self, object: &Object) -> bool {
        self.is_storage_version() && object.meta.revision > self.defined_at
    }

    pub fn is_served_through_webhook(&self) -> bool {
        self.webhook.is_some() && !self.is_storage_version()
    }

    pub fn check_readable(&self, object: &Object, api_version: &str) -> Result<(), Status> {
        match &self.webhook {
            Some(webhook) if !self.is_as_served(object) => webhook.check(&object.value(), api_version),
            _ => Ok(()),
        }
    }

    pub fn check_storable(&self, object: &Value) -> Result<(), Status> {
        self.webhook.as_ref().map_or(Ok(()), |webhook| webhook.check(object, &self.stored_api_version))
    }

    pub fn read(&self, object: &Object, api_version: &str) -> Value {
        let mut value = object.value();
        if !self.is_as_served(object) {
            muster_kinds::Rules::set_defaults(&*self.stored, &mut value);
            convert(&mut value, api_version, &self.served);
        }
        value
    }

    pub fn encode_stored(&self, object: &Value, out: &mut Vec<u8>) {
        if self.is_storage_version() {
            return encode(object, out);
        }
        let mut object = object.clone();
        convert(&mut object, &self.stored_api_version, &self.stored);
        muster_kinds::Rules::set_defaults(&*self.stored, &mut object);
        encode(&object, out);
    }
}

fn convert(object: &mut Value, api_version: &str, into: &CustomKind) {
    object.set("apiVersion", api_version);
    // Only malformed metadata in a newly embedded resource fails, and that is better shown than lost.
    drop(into.prune(object));
}

/// Canonical text: `kind`, `apiVersion` and `metadata` as a built-in object has them, and the rest sorted.
pub fn encode(object: &Value, out: &mut Vec<u8>) {
    const HEAD: [&str; 3] = ["kind", "apiVersion", "metadata"];
    out.extend(format!(r#"{{"kind":{},"apiVersion":{},"metadata":"#, object["kind"], object["apiVersion"]).bytes());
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
