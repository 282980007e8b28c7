//! A request as RBAC sees it.
//!
//! As in Kubernetes, this goes by the shape of the path alone. So a user without rights gets the same 403 whether or not
//! a resource is served, and learns nothing from it.

use http::{Method, request::Parts};
use muster_proto::Action;
use muster_rbac::selected_name;

use super::{Query, decoded_path, segments_of};

pub fn action_of(head: &Parts) -> Action {
    let path = decoded_path(head);
    let (group, rest) = match segments_of(&path).as_slice() {
        ["api", _, rest @ ..] if !rest.is_empty() => (String::new(), rest.to_vec()),
        ["apis", group, _, rest @ ..] if !rest.is_empty() => (group.to_string(), rest.to_vec()),
        _ => {
            return Action { verb: head.method.as_str().to_lowercase(), path: Some(path.clone()), ..Action::default() };
        }
    };
    let (verb, rest) = match (rest.as_slice(), &head.method) {
        (["watch", rest @ ..], _) if !rest.is_empty() => ("watch", rest),
        (rest, &Method::GET | &Method::HEAD) => ("get", rest),
        (rest, &Method::POST) => ("create", rest),
        (rest, &Method::PUT) => ("update", rest),
        (rest, &Method::PATCH) => ("patch", rest),
        (rest, &Method::DELETE) => ("delete", rest),
        (rest, _) => ("", rest),
    };
    let (namespace, parts) = match rest {
        ["namespaces", name] | ["namespaces", name, "status" | "finalize", ..] => (*name, rest),
        ["namespaces", namespace, parts @ ..] => (*namespace, parts),
        _ => ("", rest),
    };
    let part = |index: usize| parts.get(index).copied().unwrap_or_default().to_owned();
    let mut action = Action {
        verb: verb.into(),
        group,
        resource: part(0),
        name: part(1),
        subresource: part(2),
        namespace: namespace.into(),
        path: None,
    };
    if action.name.is_empty() && verb == "get" {
        let query = Query::parse(head.uri.query().unwrap_or_default());
        action.verb = if query.is_on("watch") { "watch" } else { "list" }.into();
        action.name = selected_name(query.text("fieldSelector"));
    }
    if action.name.is_empty() && verb == "delete" {
        action.verb = "deletecollection".into();
    }
    action
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_method_and_a_path_make_one_action() {
        for (line, expected) in [
            ("GET /apis/apps/v1", "get /apis/apps/v1"),
            ("POST /%6detrics", "post /metrics"),
            ("GET /api/v1/pods?watch=1", "watch ,pods,,,"),
            ("GET /api/v1/watch/namespaces/a/pods/b", "watch ,pods,,a,b"),
            ("GET /api/v1/namespaces/a/secrets?fieldSelector=metadata.name%3Db", "list ,secrets,,a,b"),
            ("GET /api/v1/namespaces/a/secrets?fieldSelector=metadata.name!%3Db", "list ,secrets,,a,"),
            ("GET /api/v1/namespaces/a/pods/b%2Flog", "get ,pods,log,a,b"),
            ("GET /api/v1/namespaces/a", "get ,namespaces,,a,a"),
            ("PUT /api/v1/namespaces/a/finalize", "update ,namespaces,finalize,a,a"),
            ("DELETE /apis/apps/v1/namespaces/a/deployments", "deletecollection apps,deployments,,a,"),
        ] {
            let (method, uri) = line.split_once(' ').unwrap();
            let (head, ()) = http::Request::builder().method(method).uri(uri).body(()).unwrap().into_parts();
            let Action { verb, group, resource, subresource, namespace, name, path } = action_of(&head);
            let target = path.unwrap_or([group, resource, subresource, namespace, name].join(","));
            assert_eq!(format!("{verb} {target}"), expected);
        }
    }
}
