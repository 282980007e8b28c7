//! The Secret with a Database's password. Its name is generated, so creating it twice gives two.

use k8s_openapi::api::core::v1::Secret;
use kube::{
    ResourceExt,
    api::{ListParams, PostParams},
    core::ObjectMeta,
};

use crate::{LABEL, Outcome, bug::Bug, random_text, reconcile::Reconcile};

/// Every password begins with this, so that a test can search a report for one.
pub const PASSWORD_PREFIX: &str = "generated-pw";

impl Reconcile<'_> {
    /// Gives the name of the Secret, if there is one.
    pub async fn find_password(&self) -> Outcome<Option<String>> {
        let is_ours =
            |secret: &Secret| secret.owner_references().iter().any(|it| Some(&it.uid) == self.database.uid().as_ref());
        let cached = self.operator.secrets.find(is_ours).map(|secret| secret.name_any());
        if cached.is_some() || self.operator.has(Bug::TrustsCache) {
            return Ok(cached);
        }
        // The cache may not yet have the Secret that the last reconcile created.
        let labelled = ListParams::default().labels(&format!("{LABEL}={}", self.name));
        Ok(self.api::<Secret>().list(&labelled).await?.into_iter().find(is_ours).map(|secret| secret.name_any()))
    }

    /// Gives the name of the new Secret.
    pub async fn create_password(&self) -> Outcome<String> {
        let secret = Secret {
            metadata: ObjectMeta { generate_name: Some(format!("{}-password-", self.name)), ..self.child_metadata() },
            string_data: Some([("password".to_owned(), format!("{PASSWORD_PREFIX}{}", random_text()?))].into()),
            ..Secret::default()
        };
        let mut created = self.api().create(&PostParams::default(), &secret).await;
        if created.is_err() && self.operator.has(Bug::RepeatsCreate) {
            created = self.api().create(&PostParams::default(), &secret).await;
        }
        Ok(created?.name_any())
    }
}
