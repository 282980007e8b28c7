//! The rights that reads need. Each is judged by the resource that its name stands for, however that is spelled.

use muster_model::Status;
use muster_proto::{DeleteRequest, GetRequest, Source};
use muster_rbac::{Action, User, selected_name};

use super::action_on;
use crate::Published;

impl Published {
    pub fn authorize_get(&self, user: &User, request: &GetRequest) -> Result<(), Status> {
        let resource = self.registry().named(&request.resource)?;
        let action = action_on("get", resource, resource.namespace_for(&request.namespace), &request.name);
        self.policy().authorize(user, &Action { subresource: &request.subresource, ..action })
    }

    /// `verb` is `list` or `watch`.
    pub fn authorize_collection(
        &self,
        user: &User,
        verb: &str,
        resource: &str,
        namespace: &str,
        field_selector: &str,
    ) -> Result<(), Status> {
        let collection = action_on(verb, self.registry().named(resource)?, namespace, "");
        self.policy().authorize(user, &Action { name: &selected_name(field_selector), ..collection })
    }

    /// Following a source is listing it and then watching it.
    pub fn authorize_follow(&self, user: &User, source: &Source) -> Result<(), Status> {
        ["list", "watch"].into_iter().try_for_each(|verb| match source.resource.as_str() {
            "*" => self.policy().authorize(user, &Action::on(verb, "*", "*")),
            resource => self.authorize_collection(user, verb, resource, &source.namespace, &source.field_selector),
        })
    }

    pub fn authorize_delete_collection(&self, user: &User, each: &DeleteRequest) -> Result<(), Status> {
        let resource = self.registry().named(&each.resource)?;
        let namespace = resource.namespace_for(&each.namespace);
        self.policy().authorize(user, &action_on("deletecollection", resource, namespace, ""))
    }
}
