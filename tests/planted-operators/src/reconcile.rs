//! The order of one reconcile, the finalizer and the status.

use k8s_openapi::{
    NamespaceResourceScope,
    api::{
        apps::v1::Deployment,
        core::v1::{ConfigMap, Event},
    },
    apimachinery::pkg::apis::meta::v1::{Condition, Time},
    jiff::Timestamp,
};
use kube::{
    Api, Resource, ResourceExt,
    api::{Patch, PatchParams, PostParams},
    core::ObjectMeta,
};
use serde_json::json;

use crate::{
    HOME, LABEL, Operator, Outcome,
    bug::Bug,
    children::{apply, delete},
    database::{Database, Status},
    now,
};

const FINALIZER: &str = "example.com/registration";

pub struct Reconcile<'a> {
    pub operator: &'a Operator,
    pub database: Database,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl<'a> Reconcile<'a> {
    pub async fn run(operator: &'a Operator, namespace: &'a str, name: &'a str) -> Outcome {
        // With a cached Database, a race would decide whether a swallowed error is tried again.
        let Some(database) = Api::namespaced(operator.client.clone(), namespace).get_opt(name).await? else {
            return Ok(());
        };
        let reconcile = Self { operator, database, namespace, name };
        let is_deleted = reconcile.database.metadata.deletion_timestamp.is_some();
        let has_finalizer = reconcile.database.finalizers().iter().any(|it| it == FINALIZER);
        match (is_deleted, has_finalizer) {
            (false, false) => reconcile.set_finalizer(true).await,
            (false, true) => reconcile.provide().await,
            (true, true) => reconcile.clean_up().await,
            (true, false) => Ok(()),
        }
    }

    async fn provide(&self) -> Outcome {
        let existing = self.find_password().await?;
        let is_new = existing.is_none();
        let secret_name = match existing {
            Some(name) => name,
            None => self.create_password().await?,
        };
        let is_changed = self.database.status.observed_generation != self.database.metadata.generation;
        let must_register = if self.operator.has(Bug::RegistersOnlyWithNewSecret) { is_new } else { is_changed };
        if must_register {
            self.register().await?;
        }
        if is_changed {
            self.write_settings().await?;
            self.write_service().await?;
        }
        let deployment = self.write_deployment(&secret_name).await?;
        self.write_status(&deployment, secret_name).await
    }

    async fn clean_up(&self) -> Outcome {
        if !self.operator.has(Bug::LeavesRegistration) {
            delete(&self.registrations(), &self.registration_name()).await?;
        }
        match self.record_event("Unregistered").await {
            Err(error) if self.operator.has(Bug::InsistsOnEvent) => return Err(error.into()),
            Err(error) => eprintln!("cannot record an Event: {error}"),
            Ok(_) => {}
        }
        self.set_finalizer(false).await
    }

    /// The registration is in another namespace, where the Database cannot own it. That is why there is a finalizer.
    async fn register(&self) -> Outcome {
        let registration = json!({"data": {"host": format!("{}.{}", self.name, self.namespace)}});
        apply(&self.registrations(), &self.registration_name(), registration).await?;
        if let Err(error) = self.record_event("Registered").await {
            eprintln!("cannot record an Event: {error}");
        }
        Ok(())
    }

    fn registrations(&self) -> Api<ConfigMap> {
        Api::namespaced(self.operator.client.clone(), HOME)
    }

    fn registration_name(&self) -> String {
        format!("{}.{}", self.namespace, self.name)
    }

    async fn set_finalizer(&self, is_wanted: bool) -> Outcome {
        let mut finalizers = self.database.finalizers().to_vec();
        finalizers.retain(|it| it != FINALIZER);
        if is_wanted {
            finalizers.push(FINALIZER.to_owned());
        }
        let metadata = json!({"resourceVersion": self.database.resource_version(), "finalizers": finalizers});
        let patch = Patch::Merge(json!({"metadata": metadata}));
        self.api::<Database>().patch(self.name, &PatchParams::default(), &patch).await?;
        Ok(())
    }

    async fn write_status(&self, deployment: &Deployment, secret_name: String) -> Outcome {
        let old = &self.database.status;
        let mut status = Status {
            observed_generation: self.database.metadata.generation,
            secret_name,
            conditions: vec![self.ready_condition(deployment)?],
            reconciles: None,
        };
        if self.operator.has(Bug::CountsReconciles) {
            status.reconciles = Some(old.reconciles.unwrap_or(0) + 1);
        }
        if status != *old {
            let patch = Patch::Merge(json!({"status": status}));
            self.api::<Database>().patch_status(self.name, &PatchParams::default(), &patch).await?;
        }
        Ok(())
    }

    fn ready_condition(&self, deployment: &Deployment) -> Outcome<Condition> {
        let seen = deployment.status.clone().unwrap_or_default();
        let is_ready = seen.observed_generation == deployment.metadata.generation
            && [seen.replicas, seen.updated_replicas, seen.available_replicas] == [Some(1); 3];
        let (status, reason) = if is_ready { ("True", "Available") } else { ("False", "RollingOut") };
        let last_transition_time = match self.database.status.conditions.first() {
            Some(old) if old.status == status && !self.operator.has(Bug::StampsEveryPoll) => {
                old.last_transition_time.clone()
            }
            _ => Time(Timestamp::from_second(now().as_second())?),
        };
        Ok(Condition {
            type_: "Ready".to_owned(),
            status: status.to_owned(),
            reason: reason.to_owned(),
            message: format!("version {}", self.database.spec.version),
            last_transition_time,
            observed_generation: None,
        })
    }

    async fn record_event(&self, reason: &str) -> kube::Result<Event> {
        let event = Event {
            metadata: ObjectMeta { generate_name: Some(format!("{}-", self.name)), ..ObjectMeta::default() },
            involved_object: self.database.object_ref(&()),
            reason: Some(reason.to_owned()),
            type_: Some("Normal".to_owned()),
            ..Event::default()
        };
        self.api().create(&PostParams::default(), &event).await
    }

    /// The label and the owner that each child has.
    pub fn child_metadata(&self) -> ObjectMeta {
        ObjectMeta {
            labels: Some([(LABEL.to_owned(), self.name.to_owned())].into()),
            owner_references: Some(self.database.controller_owner_ref(&()).into_iter().collect()),
            ..ObjectMeta::default()
        }
    }

    /// The objects of one kind in the Database's namespace.
    pub fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(&self) -> Api<K> {
        Api::namespaced(self.operator.client.clone(), self.namespace)
    }
}
