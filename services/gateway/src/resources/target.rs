//! What a method and a path ask for.

use http::Method;
use muster_model::{Status, quote};
use muster_proto::Resource;

use crate::{
    catalog::{Catalog, is_custom},
    reply::errors::{no_such_path, wrong_method},
    request::Call,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Get,
    List,
    Watch,
    Create,
    Update,
    Patch,
    Delete,
    DeleteCollection,
}

impl Verb {
    pub fn is_write(self) -> bool {
        !matches!(self, Self::Get | Self::List | Self::Watch)
    }

    /// As discovery has it.
    fn name(self) -> &'static str {
        ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"][self as usize]
    }
}

/// The parts that the path does not have are empty.
#[derive(Debug)]
pub struct Target<'a> {
    pub verb: Verb,
    pub resource: &'a Resource,
    pub namespace: &'a str,
    pub name: &'a str,
    pub subresource: &'a str,
    /// The kind of what is read and written, which for a subresource may not be the resource's.
    pub kind: &'a str,
}

impl<'a> Target<'a> {
    /// `path` is what follows the group version.
    pub fn find(
        catalog: &'a Catalog,
        call: &Call,
        group_version: (&str, &str),
        path: &[&'a str],
    ) -> Result<Self, Status> {
        let (is_watch_path, path) = match path {
            ["watch", rest @ ..] if !rest.is_empty() => (true, rest),
            _ => (false, path),
        };
        let namespaced = |plural| catalog.find(group_version, plural).filter(|resource| resource.namespaced);
        let (resource, namespace, rest) = match path {
            ["namespaces", namespace, plural, rest @ ..] if namespaced(plural).is_some() => {
                (namespaced(plural), *namespace, rest)
            }
            [plural, rest @ ..] => (catalog.find(group_version, plural), "", rest),
            [] => (None, "", path),
        };
        let resource = resource.ok_or_else(no_such_path)?;
        let (name, subresource) = match *rest {
            [] => ("", ""),
            _ if rest[0].is_empty() || (resource.namespaced && namespace.is_empty()) => return Err(no_such_path()),
            [name] => (name, ""),
            [name, subresource] | [name, subresource @ "proxy", ..] if !is_watch_path => (name, subresource),
            _ => return Err(no_such_path()),
        };
        let (kind, verbs) = match resource.subresources.iter().find(|part| part.name == subresource) {
            Some(part) => (&part.kind, &part.verbs),
            None if subresource.is_empty() => (&resource.kind, &resource.verbs),
            None => return Err(no_such_path()),
        };

        let is_collection = name.is_empty();
        let spans_namespaces = resource.namespaced && namespace.is_empty();
        let verb = match call.head.method {
            Method::GET if is_watch_path || (is_collection && call.query.is_on("watch")) => Verb::Watch,
            Method::GET if is_collection => Verb::List,
            Method::GET => Verb::Get,
            _ if spans_namespaces && is_custom(resource) => return Err(no_such_path()),
            _ if is_watch_path || spans_namespaces => return Err(wrong_method()),
            Method::POST if is_collection || !subresource.is_empty() => Verb::Create,
            Method::PUT if !is_collection => Verb::Update,
            Method::PATCH if !is_collection => Verb::Patch,
            Method::DELETE if is_collection => Verb::DeleteCollection,
            Method::DELETE => Verb::Delete,
            _ => return Err(wrong_method()),
        };
        if !verbs.iter().any(|served| served == verb.name()) {
            return Err(wrong_method());
        }
        check_name(name)?;
        Ok(Self { verb, resource, namespace, name, subresource, kind })
    }

    /// The resource as the store names it, such as `deployments.v1.apps`.
    pub fn store_resource(&self) -> String {
        format!("{}.{}.{}", self.resource.plural, self.resource.version, self.resource.group)
    }
}

fn check_name(name: &str) -> Result<(), Status> {
    let problem = match name {
        "." | ".." => format!("may not be '{name}'"),
        _ if name.contains('%') => "may not contain '%'".into(),
        _ => return Ok(()),
    };
    Err(Status::bad_request(format!("Name parameter invalid: {}: {problem}", quote(name))))
}

#[cfg(test)]
mod tests {
    use muster_proto::Subresource;

    use super::*;
    use crate::request::{Caller, RequestId};

    fn catalog() -> Catalog {
        let words = |text: &str| text.split(' ').map(String::from).collect::<Vec<_>>();
        let resource = |plural: &str, namespaced, verbs, part: &str, part_verbs| Resource {
            version: "v1".into(),
            plural: plural.into(),
            namespaced,
            verbs: words(verbs),
            subresources: vec![Subresource { name: part.into(), verbs: words(part_verbs), ..Subresource::default() }],
            ..Resource::default()
        };
        Catalog::new(vec![
            resource("namespaces", false, "get list watch create delete", "finalize", "update"),
            resource("pods", true, "get list watch create update patch delete deletecollection", "eviction", "create"),
        ])
    }

    #[test]
    fn a_method_and_a_path_name_one_target_or_none() {
        let catalog = catalog();
        for (line, expected) in [
            ("GET pods", "List pods///"),
            ("GET namespaces/web/pods?watch", "Watch pods/web//"),
            ("GET namespaces/web/pods/a?watch=1", "Get pods/web/a/"),
            ("GET watch/namespaces/web/pods/a", "Watch pods/web/a/"),
            ("DELETE namespaces/web/pods", "DeleteCollection pods/web//"),
            ("POST namespaces/web/pods/a/eviction", "Create pods/web/a/eviction"),
            ("GET namespaces/web/pods/a/proxy/any/path", "Get pods/web/a/proxy"),
            ("GET namespaces/pods", "Get namespaces//pods/"),
            ("PUT namespaces/web/finalize", "Update namespaces//web/finalize"),
            ("GET pods/a", "404"),
            ("GET namespaces/web/namespaces", "404"),
            ("GET namespaces/web/pods/a/scale", "404"),
            ("GET namespaces/web/pods/a/log/more", "404"),
            ("DELETE namespaces/web/pods//log", "404"),
            ("DELETE pods", "405"),
            ("DELETE namespaces//pods", "405"),
            ("DELETE namespaces", "405"),
            ("DELETE watch/namespaces/web/pods/a", "405"),
            ("POST namespaces/web/pods/a", "405"),
            ("PUT namespaces/web/pods", "405"),
            ("GET namespaces/web/finalize", "405"),
            ("GET namespaces/web/pods/..", "400"),
        ] {
            let (method, uri) = line.split_once(' ').unwrap();
            let request = http::Request::builder().method(method).uri(format!("/{uri}")).body(()).unwrap();
            let call = Call::parse(RequestId::of(request.headers()), Caller::Admin, request.into_parts().0);
            let path: Vec<_> = call.head.uri.path().split('/').skip(1).collect();
            let found = match Target::find(&catalog, &call, ("", "v1"), &path) {
                Ok(it) => {
                    format!("{:?} {}/{}/{}/{}", it.verb, it.resource.plural, it.namespace, it.name, it.subresource)
                }
                Err(status) => status.code.to_string(),
            };
            assert_eq!(found, expected, "{line}");
        }
    }
}
