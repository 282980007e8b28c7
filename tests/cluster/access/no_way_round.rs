//! Tries every route and every gRPC call with credentials that must get nowhere.
//!
//! The routes come from discovery and the calls from the protos, so one that is added later is tried too. The store, the
//! gateway and the dashboard are processes of their own, so that identities really travel between them.

use std::{collections::BTreeMap, fs};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use futures_util::{future::join_all, stream};
use muster_client::{Client, StoreClient};
use muster_cluster::Kubeconfig;
use muster_credentials::Credentials;
use muster_model::{Json, Time};
use muster_proto::{write::Request, write_result::Outcome, *};
use muster_testkit::objects::config_map;
use prost::Message;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::{
    admin_of, certificate_from,
    https::{Https, Login},
    token_of,
};
use crate::harness::{Folder, eventually, reserve_port};

const SERVICES: [&str; 3] = ["store", "gateway", "dashboard"];
const OTHER_PATHS: [&str; 7] =
    ["/", "/metrics", "/logs", "/debug/pprof", "/readyz/store", "/healthz/../api/v1/secrets", "/nowhere"];
/// What Kubernetes' built-in bindings give to every user who has logged in.
const DISCOVERY: [&str; 6] = ["/api", "/api/v1", "/apis", "/apis/apps/v1", "/openapi/v2", "/openapi/v3"];
const PUBLIC: [&str; 4] = ["/healthz", "/livez", "/readyz", "/version"];

struct Intruder {
    what: &'static str,
    login: Login,
    /// 401 for credentials that are no good, and 403 for a user without rights.
    code: u16,
}

#[tokio::test]
async fn no_route_and_no_call_lets_an_intruder_in_and_no_secret_is_logged() {
    let folder = Folder::new();
    let [(_a, store), (_b, gateway), (_c, dashboard)] = [(); 3].map(|()| reserve_port().unwrap());
    assert_eq!(folder.run(&format!("init --store {store} --gateway {gateway}")).await.code, Some(0));
    let listening = [("--grpc-listen", &store), ("--listen", &gateway), ("--dashboard-listen", &dashboard)];
    let mut processes = Vec::new();
    for (service, (flag, address)) in SERVICES.into_iter().zip(listening) {
        let arguments = format!("serve {service} {flag} {address} --store {store} --log-level trace");
        processes.push(folder.spawn_in_shell(&format!("exec >{service}.log 2>&1"), &arguments));
        eventually(async || TcpStream::connect(address).await.is_ok(), true).await;
    }
    let cluster = Kubeconfig::read(folder.path(".muster/kubeconfig")).unwrap();
    let credentials = Credentials::load(folder.path(".muster")).unwrap();
    let admin = admin_of(&cluster).await;
    eventually(async || admin.code("GET", "/readyz").await, 200).await;

    let intruders = intruders(&admin, &credentials).await;
    let routes = routes(&admin).await;
    assert!(routes.len() > 600 && routes.iter().any(|(_, path)| path.ends_with("/pods/x/log")), "{}", routes.len());
    let revision = async || admin.get("/api/v1/namespaces").await["metadata"]["resourceVersion"].clone();
    let before = revision().await;

    for intruder in &intruders {
        try_routes(intruder, &cluster, &routes).await;
        try_calls(intruder, &cluster).await;
        try_dashboard(intruder, &dashboard).await;
    }
    assert_eq!(revision().await, before);

    for process in processes {
        assert_eq!(process.signal("TERM").await.code, Some(0));
    }
    let logs = SERVICES.map(|service| fs::read_to_string(folder.path(format!("{service}.log"))).unwrap()).concat();
    assert!(logs.contains("a token is refused") && logs.contains("/muster.v1.Store/Snapshot"));
    let keys = [&credentials.signing_pem, &credentials.key_pem].into_iter().flat_map(|pem| pem.lines());
    let tokens = intruders.iter().filter_map(|intruder| token_in(&intruder.login)).flat_map(|token| token.split('.'));
    for secret in keys.chain(tokens).chain([cluster.token.as_str()]).filter(|secret| secret.len() > 30) {
        assert!(!logs.contains(secret), "{secret} is in a log");
    }
}

async fn intruders(admin: &Https, own: &Credentials) -> Vec<Intruder> {
    // The bad tokens are of an account that may do everything, so that nothing but their fault keeps them out.
    let good = token_of(admin, "root", json!({})).await;
    let binding = json!({
        "metadata": {"name": "root"},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "root"}],
    });
    admin.create(&format!("{}/clusterrolebindings", super::RBAC), binding).await;
    let powerless = token_of(admin, "nobody", json!({})).await;
    let for_another = token_of(admin, "root", json!({"audiences": ["vault"]})).await;

    let other = Credentials::generate(&[]).unwrap();
    let claims = own.token_keys().unwrap().verify(&good).unwrap();
    let signed_with = |signer: &Credentials, claim: &str, value: Value| {
        let mut claims = claims.clone();
        claims.set(claim, value);
        Login::Token(signer.token_keys().unwrap().sign(&claims).unwrap())
    };
    let part = |token: &str, index| token.split('.').nth(index).unwrap().to_owned();
    let spliced = [part(&powerless, 0), part(&good, 1), part(&powerless, 2)].join(".");
    let unsigned = format!("{}.{}.", URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#), part(&good, 1));
    let now = Time::wall_clock().seconds();
    let tomorrow = now as u64 + 86_400;

    let intruder = |what, login, code| Intruder { what, login, code };
    vec![
        intruder("no credentials", Login::Anonymous, 403),
        intruder("an account without rights", Login::Token(powerless), 403),
        intruder("a certificate without rights", certificate_from(own, "visitors", tomorrow), 403),
        intruder("an expired token", signed_with(own, "exp", json!(now - 120)), 401),
        intruder("a token of another issuer", signed_with(own, "iss", json!("https://other.test")), 401),
        intruder("a token for another audience", Login::Token(for_another), 401),
        intruder("a token signed with another key", signed_with(&other, "iat", json!(now)), 401),
        intruder("a token with another's claims", Login::Token(spliced), 401),
        intruder("an unsigned token", Login::Token(unsigned), 401),
        intruder("a certificate of another authority", certificate_from(&other, "system:masters", tomorrow), 401),
        intruder("an expired certificate", certificate_from(own, "system:masters", now as u64 - 1), 401),
    ]
}

fn token_in(login: &Login) -> Option<&str> {
    if let Login::Token(token) = login { Some(token) } else { None }
}

/// The method and path of each verb of each resource and subresource.
async fn routes(admin: &Https) -> Vec<(&'static str, String)> {
    let groups = admin.get("/apis").await;
    let versions = groups["groups"].items().iter().flat_map(|group| group["versions"].items());
    let bases = versions.map(|version| format!("/apis/{}", version["groupVersion"].str()));
    let mut routes = Vec::from(OTHER_PATHS.map(|path| ("GET", path.to_owned())));
    for base in bases.chain(["/api/v1".to_owned()]) {
        for resource in admin.get(&base).await["resources"].items() {
            let (plural, subresource) = resource["name"].str().split_once('/').unwrap_or((resource["name"].str(), ""));
            let scope = if resource["namespaced"].is_true() { "/namespaces/default" } else { "" };
            let collection = format!("{base}{scope}/{plural}");
            let object = format!("{collection}/x/{subresource}").trim_end_matches('/').to_owned();
            for verb in resource["verbs"].items() {
                routes.extend(match verb.str() {
                    "get" => vec![("GET", object.clone())],
                    "list" => vec![("GET", collection.clone()), ("GET", format!("{base}/{plural}"))],
                    "watch" => {
                        vec![("GET", format!("{collection}?watch=1")), ("GET", format!("{base}/watch/{plural}"))]
                    }
                    "create" if subresource.is_empty() => vec![("POST", collection.clone())],
                    "create" => vec![("POST", object.clone())],
                    "update" => vec![("PUT", object.clone())],
                    "patch" => vec![("PATCH", object.clone())],
                    "delete" => vec![("DELETE", object.clone())],
                    "deletecollection" => vec![("DELETE", collection.clone())],
                    other => panic!("{other} is a verb that this test does not try"),
                });
            }
        }
    }
    routes
}

async fn try_routes(intruder: &Intruder, cluster: &Kubeconfig, routes: &[(&str, String)]) {
    let Intruder { what, login, code } = intruder;
    let https = Https::connect(cluster, login).await;
    let is_logged_in = *code == 403 && !matches!(login, Login::Anonymous);
    let guarded: Vec<_> = routes.iter().filter(|(_, path)| !(is_logged_in && path.contains("/selfsubject"))).collect();
    for some in guarded.chunks(32) {
        let codes = join_all(some.iter().map(|(method, path)| https.code(method, path))).await;
        for (route, found) in some.iter().zip(codes) {
            assert_eq!(found, *code, "{what}: {route:?}");
        }
    }
    for path in DISCOVERY {
        assert_eq!(https.code("GET", path).await, if is_logged_in { 200 } else { *code }, "{what}: {path}");
    }
    for path in PUBLIC {
        assert_eq!(https.code("GET", path).await, if *code == 401 { 401 } else { 200 }, "{what}: {path}");
    }

    let master = json!({"username": "admin", "groups": ["system:masters"]}).to_string();
    for disguised in [
        https.with_header("impersonate-user", "admin").with_header("impersonate-group", "system:masters"),
        https.with_header(USER, &base64::engine::general_purpose::STANDARD.encode(master)),
        https.with_header("x-remote-user", "admin").with_header("x-remote-group", "system:masters"),
    ] {
        assert_eq!(disguised.code("GET", "/api/v1/secrets").await, *code, "{what}");
    }
}

async fn try_calls(intruder: &Intruder, cluster: &Kubeconfig) {
    let token = token_in(&intruder.login);
    // gRPC takes neither certificates nor anonymous users.
    let expected = if token.is_some() { intruder.code } else { 401 };
    let client = Client::new(&cluster.store, token.unwrap_or_default()).unwrap();
    let master = tonic::metadata::MetadataValue::from_bytes(br#"{"username":"admin","groups":["system:masters"]}"#);
    let posing_as_a_gateway = client.store_for_request("id".parse().unwrap(), Some(master));

    let files = prost_types::FileDescriptorSet::decode(DESCRIPTORS).unwrap().file;
    let services = files.iter().filter(|file| file.package() == "muster.v1").flat_map(|file| &file.service);
    let mut declared: Vec<_> = services.flat_map(|service| &service.method).map(|method| method.name()).collect();
    declared.sort_unstable();
    for (store, user) in [(client.store(), ""), (client.store(), "system:kube-scheduler"), (posing_as_a_gateway, "")] {
        let mut codes = call_everything(store, user).await;
        assert_eq!(Vec::from_iter(codes.keys().copied()), declared);
        // Every user who has logged in may discover.
        codes.retain(|call, code| !(*call == "Discover" && expected == 403 && *code == 200));
        // A signed token is told that it is no gateway before anything else about it is looked at.
        codes.retain(|_, code| *code != expected && !(token.is_some() && *code == 403));
        assert_eq!(codes, BTreeMap::new(), "{}", intruder.what);
    }
}

/// The HTTP code of each call. A batch counts by its one write, which it makes as `user`.
async fn call_everything(mut store: StoreClient, user: &str) -> BTreeMap<&'static str, u16> {
    fn code<T>(result: tonic::Result<T>) -> u16 {
        result.map_or_else(|error| muster_grpc::from_grpc(&error).code, |_| 200)
    }
    fn batch_code(result: tonic::Result<BatchResponse>) -> u16 {
        match result.as_ref().map(|response| &response.results[0].outcome) {
            Ok(Some(Outcome::Failed(failure))) => failure.code.try_into().unwrap(),
            _ => code(result),
        }
    }
    let resource = || "configmaps".to_owned();
    let name = || "kube-root-ca.crt".to_owned();
    let create = CreateRequest { json: config_map("new").to_string().into(), ..Default::default() };
    let update = UpdateRequest { json: config_map(&name()).to_string().into(), ..Default::default() };
    let patch = PatchRequest { resource: resource(), name: name(), json: "{}".into(), ..Default::default() };
    let delete = DeleteRequest { resource: resource(), name: name(), ..Default::default() };
    let collection = DeleteCollectionRequest { each: Some(delete.clone()), ..Default::default() };
    let list = ListRequest { resource: resource(), ..Default::default() };
    let follow =
        FollowRequest { sources: vec![Source { resource: "*".into(), ..Default::default() }], ..Default::default() };
    let write = Write { request: Some(Request::Create(create.clone())), ..Default::default() };
    let batch = BatchRequest { writes: vec![write], user: user.into(), ..Default::default() };
    let review =
        ReviewRequest { json: "{}".into(), kind: "TokenRequest".into(), name: "root".into(), ..Default::default() };
    let streamed = match store.stream_batches(stream::iter([batch.clone()])).await {
        Ok(responses) => responses.into_inner().message().await.map(Option::unwrap),
        Err(refusal) => Err(refusal),
    };
    BTreeMap::from([
        ("Get", code(store.get(GetRequest { resource: resource(), name: name(), ..Default::default() }).await)),
        ("List", code(store.list(list.clone()).await)),
        ("StreamList", code(store.stream_list(list).await)),
        ("Watch", code(store.watch(WatchRequest { resource: resource(), ..Default::default() }).await)),
        ("Follow", code(store.follow(follow).await)),
        ("Create", code(store.create(create).await)),
        ("Update", code(store.update(update).await)),
        ("Patch", code(store.patch(patch).await)),
        ("Delete", code(store.delete(delete).await)),
        ("DeleteCollection", code(store.delete_collection(collection).await)),
        ("Batch", batch_code(store.batch(batch.clone()).await.map(tonic::Response::into_inner))),
        ("StreamBatches", batch_code(streamed)),
        ("DryRun", batch_code(store.dry_run(stream::iter([batch])).await.map(tonic::Response::into_inner))),
        ("Discover", code(store.discover(DiscoverRequest {}).await)),
        ("Describe", code(store.describe(muster_proto::DescribeRequest {}).await)),
        ("Snapshot", code(store.snapshot(SnapshotRequest {}).await)),
        ("Review", code(store.review(review).await)),
        ("Authorize", code(store.authorize(AuthorizeRequest::default()).await)),
    ])
}

async fn try_dashboard(intruder: &Intruder, address: &str) {
    let token = token_in(&intruder.login).unwrap_or_default();
    for route in ["GET /api/view", "POST /api/actions"] {
        let headers = format!("host: {address}\r\nauthorization: Bearer {token}\r\ncontent-length: 0");
        let mut socket = TcpStream::connect(address).await.unwrap();
        socket.write_all(format!("{route} HTTP/1.1\r\n{headers}\r\n\r\n").as_bytes()).await.unwrap();
        let mut status = [0; 12];
        socket.read_exact(&mut status).await.unwrap();
        assert_eq!(String::from_utf8_lossy(&status), "HTTP/1.1 401", "{}: {route}", intruder.what);
    }
}
