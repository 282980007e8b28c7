//! Reading one object, its status or its scale.

use std::sync::Arc;

use muster_model::{Status, Time, quote};
use muster_proto::{GetRequest, ObjectResponse};

use super::{Published, carry, forms};
use crate::{object::Object, registry::Resource};

/// An object that is still to be rendered.
pub struct Found {
    pub resource: Arc<Resource>,
    pub object: Arc<Object>,
}

impl Published {
    pub fn find(&self, request: &GetRequest) -> Result<Found, Status> {
        let resource = self.registry.named(&request.resource)?;
        resource.allow("get", &request.subresource)?;
        if request.name.is_empty() {
            return Err(Status::bad_request("name must be provided"));
        }
        self.reached(&request.resource_version)?;
        let object = self.objects.get(&resource.table, resource.namespace_for(&request.namespace), &request.name);
        let object = object.ok_or_else(|| Status::not_found(resource.name(), &request.name))?;
        Ok(Found { resource: resource.clone(), object: object.clone() })
    }

    /// For a reader that calls no webhook. An object that needs one comes in the version that it is stored in.
    pub fn get(&self, request: &GetRequest, now: Time) -> Result<ObjectResponse, Status> {
        self.find(request)?.render(request, now)
    }
}

impl Found {
    pub fn render(&self, request: &GetRequest, now: Time) -> Result<ObjectResponse, Status> {
        let Self { resource, object } = self;
        let form = request.form();
        let (json, columns) = match (request.subresource.as_str(), &resource.scale) {
            ("scale", Some(paths)) => {
                let value = resource.read(object)?;
                if !resource.has_replicas(&value) {
                    return Err(Status::internal(format!(
                        "the spec replicas field {} does not exist",
                        quote(&paths.wanted)
                    )));
                }
                forms::render_scale(&paths.scale_of(&value), form)
            }
            ("" | "status" | "approval" | "ephemeralcontainers" | "resize", _) => {
                (forms::render(resource, object, form, now)?, forms::columns(resource, form))
            }
            _ => return Err(Resource::method_not_allowed()),
        };
        let (structured, json) = carry(json, request.encoding())?;
        Ok(ObjectResponse {
            object: structured,
            json,
            name: object.meta.name.to_string(),
            uid: object.meta.uid.to_string(),
            revision: object.meta.revision,
            columns,
            ..ObjectResponse::default()
        })
    }
}
