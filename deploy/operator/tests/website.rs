//! Each test has a whole cluster of its own, in which Deployments get Pods and owners take their dependents with them.

use std::{error::Error, time::Duration};

use k8s_openapi::{
    api::{
        apps::v1::{Deployment, ReplicaSet},
        core::v1::{ConfigMap, Pod, Service},
    },
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::{
    Api, Client, Config, ResourceExt,
    api::{DeleteParams, ListParams, Patch, PatchParams, PostParams},
    config::{KubeConfigOptions, Kubeconfig},
    runtime::wait::{await_condition, conditions},
};
use muster_cluster::{Cluster, Options};
use serde_json::json;
use tokio::time::{sleep, timeout};
use website_operator::{DIRECTORY, FINALIZER, Phase, TIER, Webhooks, Website};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const PATIENCE: Duration = Duration::from_secs(120);

/// A cluster with the definition installed and the operator running.
struct Fixture {
    client: Client,
    _cluster: Cluster,
}

impl Fixture {
    async fn start(options: Options) -> Outcome<Self> {
        let cluster = Cluster::start_with(options)?;
        let kubeconfig = Kubeconfig::read_from(cluster.kubeconfig_path())?;
        let client =
            Client::try_from(Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?)?;

        let definitions = Api::<CustomResourceDefinition>::all(client.clone());
        let definition = serde_json::from_value(muster_manifest::yaml_to_json(include_bytes!("../crd.yaml"))?)?;
        let name = definitions.create(&PostParams::default(), &definition).await?.name_any();
        timeout(PATIENCE, await_condition(definitions, &name, conditions::is_crd_established())).await??;
        tokio::spawn(website_operator::run(client.clone()));
        Ok(Self { client, _cluster: cluster })
    }

    async fn serve_webhooks(&self) -> Outcome {
        let webhooks = Webhooks::register(&self.client, "127.0.0.1:0".parse()?).await?;
        tokio::spawn(webhooks.serve());
        Ok(())
    }

    fn api<K: kube::Resource<DynamicType = (), Scope = k8s_openapi::NamespaceResourceScope>>(&self) -> Api<K> {
        Api::default_namespaced(self.client.clone())
    }

    /// Applies a Website of two Pods, and waits for the operator to give that spec this phase.
    async fn apply(&self, name: &str, image: &str, phase: Phase) -> Outcome<Website> {
        let spec = json!({"image": image, "replicas": 2});
        let site = json!({"apiVersion": "example.com/v1", "kind": "Website", "metadata": {"name": name}, "spec": spec});
        let applied = self.api::<Website>().patch(name, &PatchParams::apply("test"), &Patch::Apply(site)).await?;
        let reached = |site: Option<&Website>| {
            let status = site.and_then(|site| site.status.as_ref());
            status.is_some_and(|it| it.phase == phase && it.observed_generation == applied.metadata.generation)
        };
        Ok(timeout(PATIENCE, await_condition(self.api(), name, reached)).await??.ok_or("the Website is gone")?)
    }

    async fn names<K>(&self) -> Outcome<Vec<String>>
    where
        K: kube::Resource<DynamicType = (), Scope = k8s_openapi::NamespaceResourceScope>,
        K: Clone + std::fmt::Debug + serde::de::DeserializeOwned,
    {
        Ok(self.api::<K>().list(&ListParams::default()).await?.iter().map(ResourceExt::name_any).collect())
    }

    /// Each Pod's image, with its phase or the reason why it waits.
    async fn pods(&self) -> Outcome<Vec<String>> {
        let describe = |pod: &Pod| {
            let status = pod.status.as_ref()?;
            let container = status.container_statuses.as_ref()?.first()?;
            let waiting = container.state.as_ref()?.waiting.as_ref().and_then(|waiting| waiting.reason.as_ref());
            Some(format!(
                "{} {}",
                pod.spec.as_ref()?.containers.first()?.image.as_ref()?,
                waiting.or(status.phase.as_ref())?
            ))
        };
        let pods = self.api::<Pod>().list(&ListParams::default()).await?;
        let mut pods: Vec<_> = pods.iter().map(|pod| describe(pod).unwrap_or_default()).collect();
        pods.sort();
        Ok(pods)
    }
}

async fn eventually(mut holds: impl AsyncFnMut() -> Outcome<bool>) -> Outcome {
    let wait = async {
        while !holds().await? {
            sleep(Duration::from_millis(20)).await;
        }
        Ok(())
    };
    timeout(PATIENCE, wait).await?
}

#[tokio::test]
async fn a_website_is_ready_once_its_pods_are() -> Outcome {
    let fixture = Fixture::start(Options::default()).await?;
    let site = fixture.apply("shop", "nginx:1.27", Phase::Ready).await?;

    assert_eq!(site.status.map(|status| status.ready_replicas), Some(2));
    assert_eq!(fixture.pods().await?, ["nginx:1.27 Running"; 2]);
    assert_eq!(fixture.api::<Service>().get("shop").await?.owner_references()[0].kind, "Website");
    Ok(())
}

#[tokio::test]
async fn a_failed_rollout_is_reported_while_the_old_pods_serve() -> Outcome {
    // At this speed a Deployment's ten-minute deadline passes in a second.
    let fixture = Fixture::start(Options { speed: 600.0, ..Options::default() }).await?;
    fixture.apply("shop", "nginx:1.27", Phase::Ready).await?;

    fixture.apply("shop", "nginx:not-real", Phase::Failed).await?;
    let stuck = ["nginx:1.27 Running", "nginx:1.27 Running", "nginx:not-real ImagePullBackOff"];
    eventually(async || Ok(fixture.pods().await? == stuck)).await?;

    fixture.apply("shop", "nginx:1.28", Phase::Ready).await?;
    eventually(async || Ok(fixture.pods().await? == ["nginx:1.28 Running"; 2])).await
}

#[tokio::test]
async fn deleting_a_website_removes_all_that_was_its_own_and_nothing_else() -> Outcome {
    let fixture = Fixture::start(Options::default()).await?;
    fixture.apply("blog", "ghost:5", Phase::Ready).await?;
    let shop = fixture.apply("shop", "nginx:1.27", Phase::Ready).await?;
    assert_eq!(shop.finalizers(), [FINALIZER]);

    fixture.api::<Website>().delete("shop", &DeleteParams::default()).await?;
    eventually(async || Ok(fixture.pods().await? == ["ghost:5 Running"; 2])).await?;
    eventually(async || Ok(fixture.names::<Service>().await? == ["blog", "kubernetes"])).await?;
    assert_eq!(fixture.names::<Website>().await?, ["blog"]);
    assert_eq!(fixture.names::<Deployment>().await?, ["blog"]);
    assert_eq!(fixture.names::<ReplicaSet>().await?.len(), 1);
    let directory = fixture.api::<ConfigMap>().get(DIRECTORY).await?.data.unwrap_or_default();
    assert_eq!(directory.into_keys().collect::<Vec<_>>(), ["blog"]);

    fixture.api::<Website>().delete("blog", &DeleteParams::default()).await?;
    eventually(async || Ok(fixture.api::<ConfigMap>().get_opt(DIRECTORY).await?.is_none())).await
}

#[tokio::test]
async fn the_defaulting_webhook_gives_a_tier_to_a_website_that_has_none() -> Outcome {
    let fixture = Fixture::start(Options::default()).await?;
    fixture.serve_webhooks().await?;
    assert_eq!(fixture.apply("shop", "nginx:1.27", Phase::Ready).await?.labels()[TIER], "standard");

    let gold = Patch::Merge(json!({"metadata": {"labels": {TIER: "gold"}}}));
    let site = fixture.api::<Website>().patch("shop", &PatchParams::default(), &gold).await?;
    assert_eq!(site.labels()[TIER], "gold");
    Ok(())
}

#[tokio::test]
async fn the_validating_webhook_refuses_an_unpinned_image_and_lets_an_older_website_go() -> Outcome {
    let fixture = Fixture::start(Options::default()).await?;
    fixture.apply("old", "nginx", Phase::Ready).await?;
    fixture.serve_webhooks().await?;

    for image in ["nginx", "nginx:latest", "localhost:5000/nginx"] {
        let refusal = fixture.apply("shop", image, Phase::Ready).await.err().ok_or("it was allowed")?.to_string();
        assert!(refusal.contains("validate.websites.example.com") && refusal.contains("needs a digest"), "{refusal}");
    }
    fixture.api::<Website>().delete("old", &DeleteParams::default()).await?;
    eventually(async || Ok(fixture.names::<Website>().await?.is_empty())).await
}
