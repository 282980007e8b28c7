//! The object that a command is about, named as in kubectl.

use anyhow::{Context, bail, ensure};
use muster_client::Client;
use muster_explain::{Snapshot, Target};
use muster_grpc::from_grpc;
use muster_manifest::suggestion;
use muster_model::quote;
use muster_proto::{DiscoverRequest, Resource};

use crate::find::ClusterFlags;

#[derive(clap::Args)]
pub struct Place {
    /// The namespace [default: that of the kubeconfig's context]
    #[arg(short, long)]
    namespace: Option<String>,
    #[command(flatten)]
    cluster: ClusterFlags,
}

impl Place {
    /// The cluster, and the namespace in it.
    pub fn find(&self) -> anyhow::Result<(Client, String)> {
        let kubeconfig = self.cluster.find()?;
        let client = Client::for_cluster(&kubeconfig)?;
        Ok((client, self.namespace.clone().filter(|name| !name.is_empty()).unwrap_or(kubeconfig.namespace)))
    }
}

/// The kind and the name in `KIND/NAME`, `KIND NAME` or `KIND`.
pub fn split(words: &[String]) -> anyhow::Result<(&str, Option<&str>)> {
    let parts: Vec<_> = words.iter().flat_map(|word| word.split('/')).collect();
    match parts[..] {
        [kind] if !kind.is_empty() => Ok((kind, None)),
        [kind, name] if !kind.is_empty() && !name.is_empty() => Ok((kind, Some(name))),
        _ => bail!("{} is not KIND/NAME, such as deploy/web", quote(&words.join(" "))),
    }
}

pub async fn resolve(client: &Client, kind: &str, namespace: &str, name: &str) -> anyhow::Result<Target> {
    let served = client.store().discover(DiscoverRequest {}).await.map_err(|error| from_grpc(&error))?.into_inner();
    let resource = named(&served.resources, kind)?;
    Ok(Target::new(&resource.kind, if resource.namespaced { namespace } else { "" }, name).in_group(&resource.group))
}

/// Where names clash, a plural comes before any other name, and then the earlier group wins.
fn named<'a>(resources: &'a [Resource], given: &str) -> anyhow::Result<&'a Resource> {
    let lowercase = given.to_lowercase();
    let (name, qualifier) = lowercase.split_once('.').unwrap_or((&lowercase, ""));
    let in_group = || {
        let is_meant = |it: &&Resource| ["", &it.group, &format!("{}.{}", it.version, it.group)].contains(&qualifier);
        resources.iter().filter(is_meant)
    };
    let is_alias = |it: &&Resource| {
        it.kind.eq_ignore_ascii_case(name) || it.singular == name || it.short_names.iter().any(|short| short == name)
    };
    in_group().find(|it| it.plural == name).or_else(|| in_group().find(is_alias)).with_context(|| {
        let names = resources.iter().flat_map(|it| [&it.singular, &it.plural].into_iter().chain(&it.short_names));
        format!("the cluster has no kind {}{}", quote(given), suggestion(given, names.map(String::as_str)))
    })
}

pub fn check_namespace(snapshot: &Snapshot, namespace: &str) -> anyhow::Result<()> {
    let exists = namespace.is_empty() || snapshot.find(&Target::new("Namespace", "", namespace)).is_some();
    ensure!(exists, "the namespace {} was not found", quote(namespace));
    Ok(())
}

/// The error for an object that is not there, with what may have been meant.
pub fn not_found(snapshot: &Snapshot, target: &Target) -> anyhow::Error {
    if let Err(error) = check_namespace(snapshot, &target.namespace) {
        return error.context(format!("{target} was not found"));
    }
    let of_its_kind = || snapshot.of_kind(&target.kind).map(|object| &object.meta);
    let neighbours = of_its_kind().filter(|meta| meta.namespace == target.namespace).map(|meta| meta.name.as_str());
    let hint = match of_its_kind().find(|meta| meta.name == target.name && meta.namespace != target.namespace) {
        Some(elsewhere) => format!("; there is one with -n {}", elsewhere.namespace),
        None => suggestion(&target.name, neighbours),
    };
    let place = if target.namespace.is_empty() { String::new() } else { format!(" in namespace {}", target.namespace) };
    anyhow::anyhow!("{target} was not found{place}{hint}")
}
