//! The resources that are served: the store's, and the few that the gateway answers itself.

use std::{sync::Arc, time::Duration};

use muster_client::StoreClient;
use muster_model::{Status, schema};
use muster_proto::{DiscoverRequest, Resource, Subresource};
use parking_lot::RwLock;
use tokio::time::Instant;

use crate::{
    reply::errors::from_store,
    resources::{components, metrics},
};

pub const REVIEW_GROUPS: [&str; 2] = ["authentication.k8s.io", "authorization.k8s.io"];
/// The subresources that would reach into a container.
pub const CONNECTIONS: [&str; 4] = ["attach", "exec", "portforward", "proxy"];

/// In the order of discovery: built-in groups first, and within a group the preferred version first.
#[derive(Default)]
pub struct Catalog(Vec<Resource>);

impl Catalog {
    pub fn new(mut resources: Vec<Resource>) -> Self {
        for known in &schema::table().resources {
            let is_it = |served: &Resource| {
                served.plural == known.plural && served.group == known.group && served.version == known.version
            };
            match resources.iter().position(is_it) {
                Some(at) => add_own_subresources(&mut resources[at], known),
                None if REVIEW_GROUPS.contains(&known.group)
                    || ["bindings", components::PLURAL].contains(&known.plural) =>
                {
                    resources.push(own(known))
                }
                None => {}
            }
        }
        resources.retain(|served| served.group != metrics::GROUP);
        resources.extend(metrics::resources());
        let groups = &schema::table().groups;
        resources.sort_by_cached_key(|resource| {
            let rank = groups.iter().position(|group| group.name == resource.group);
            (rank.unwrap_or(groups.len()), resource.group.clone())
        });
        Self(resources)
    }

    pub fn all(&self) -> &[Resource] {
        &self.0
    }

    pub fn find(&self, (group, version): (&str, &str), plural: &str) -> Option<&Resource> {
        self.0
            .iter()
            .find(|resource| resource.plural == plural && resource.group == group && resource.version == version)
    }

    /// Each group with its versions.
    pub fn groups(&self) -> impl Iterator<Item = (&str, Vec<&str>)> {
        self.0.chunk_by(|one, next| one.group == next.group).map(|resources| {
            let mut versions = Vec::new();
            for resource in resources {
                if !versions.contains(&resource.version.as_str()) {
                    versions.push(resource.version.as_str());
                }
            }
            (resources[0].group.as_str(), versions)
        })
    }

    /// The resources of one group version, by name.
    pub fn resources(&self, group: &str, version: &str) -> Vec<&Resource> {
        let mut found: Vec<_> = self.0.iter().filter(|it| it.group == group && it.version == version).collect();
        found.sort_by_key(|resource| &resource.plural);
        found
    }
}

fn add_own_subresources(resource: &mut Resource, known: &schema::Resource) {
    for own in
        known.subresources.iter().filter(|own| matches!(own.name, "log" | "token") || CONNECTIONS.contains(&own.name))
    {
        resource.subresources.push(Subresource {
            name: own.name.into(),
            group: own.group.into(),
            version: own.version.into(),
            kind: own.kind.into(),
            verbs: own.verbs.iter().map(ToString::to_string).collect(),
        });
    }
    resource.subresources.sort_by(|one, other| one.name.cmp(&other.name));
    resource.subresources.dedup_by(|one, other| one.name == other.name);
}

fn own(known: &schema::Resource) -> Resource {
    Resource {
        group: known.group.into(),
        version: known.version.into(),
        kind: known.kind.into(),
        plural: known.plural.into(),
        singular: known.singular.into(),
        namespaced: known.namespaced,
        verbs: known.verbs.iter().map(ToString::to_string).collect(),
        short_names: known.short_names.iter().map(ToString::to_string).collect(),
        list_kind: format!("{}List", known.kind),
        ..Resource::default()
    }
}

/// Such as `v1` or `apps/v1`.
pub fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") }
}

/// Such as `api/v1` or `apis/apps/v1`.
pub fn api_path(group: &str, version: &str) -> String {
    if group.is_empty() { format!("api/{version}") } else { format!("apis/{group}/{version}") }
}

/// Whether a definition made the resource.
pub fn is_custom(resource: &Resource) -> bool {
    resource.group.contains('.') && resource.group != metrics::GROUP && built_in_type(resource).is_none()
}

/// The resource's type in the field table. A custom resource has none.
pub fn built_in_type(resource: &Resource) -> Option<&'static schema::Type> {
    schema::table().kind(&api_version(&resource.group, &resource.version), &resource.kind)
}

/// How long what is known of a custom resource is trusted. Its definition can change over gRPC or through another gateway,
/// and Kubernetes too takes a moment to notice.
const CUSTOM_LIFETIME: Duration = Duration::from_secs(1);

/// The catalog as it was last read. Routing tries that first, and reads it again before it refuses anything.
pub struct CatalogCache {
    last: RwLock<Reading>,
    has_metrics: bool,
}

#[derive(Default)]
struct Reading {
    /// What the store said, from which the catalog was made.
    resources: Vec<Resource>,
    catalog: Arc<Catalog>,
    began: Option<Instant>,
    /// When a definition was last written through this gateway.
    outdated: Option<Instant>,
}

impl CatalogCache {
    pub fn new(has_metrics: bool) -> Self {
        Self { last: RwLock::default(), has_metrics }
    }

    /// The catalog, and whether it can be trusted for custom resources too.
    pub fn last(&self) -> (Arc<Catalog>, bool) {
        let last = self.last.read();
        let is_fresh = last.began > last.outdated && last.began.is_some_and(|began| began.elapsed() < CUSTOM_LIFETIME);
        (last.catalog.clone(), is_fresh)
    }

    pub fn note_written_definition(&self) {
        self.last.write().outdated = Some(Instant::now());
    }

    /// Gives the very same catalog for as long as nothing has changed, so what is made from it can be kept.
    pub async fn refresh(&self, mut store: StoreClient) -> Result<Arc<Catalog>, Status> {
        let began = Some(Instant::now());
        let discovered = store.discover(DiscoverRequest::default()).await.map_err(from_store)?;
        let resources = discovered.into_inner().resources;
        let mut last = self.last.write();
        // A reading that began later may have come back first.
        if began < last.began {
            return Ok(last.catalog.clone());
        }
        last.began = began;
        if last.resources != resources {
            let mut catalog = Catalog::new(resources.clone());
            if !self.has_metrics {
                catalog.0.retain(|served| served.group != metrics::GROUP);
            }
            last.catalog = Arc::new(catalog);
            last.resources = resources;
        }
        Ok(last.catalog.clone())
    }
}
