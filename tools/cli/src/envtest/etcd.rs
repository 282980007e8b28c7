//! The stand-in for etcd, and how the one for kube-apiserver finds its storage through it.
//!
//! envtest only checks etcd's health, and gives it the data folder. So this serves `/health`, and that folder's path. The
//! objects are kept there by Muster's own store, and so last exactly as long as they would with etcd.

use std::{
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{self, PathBuf},
    time::Duration,
};

use anyhow::{Context, bail};
use axum::{Router, body::Body, routing::get};
use http::{StatusCode, Uri, header::CONTENT_TYPE};
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use muster_listener::{Listener, Port};
use tokio::time::timeout;

use super::{arguments::Arguments, variables};
use crate::{flags, signals, terminal};

pub const HELP: &str = "\
Muster's stand-in for etcd. It does not speak etcd's protocol, and serves only Muster's kube-apiserver.

  --data-dir DIR              Where kube-apiserver is to keep the objects
  --listen-client-urls URLS   Where to answer GET /health

Flags that tune etcd are accepted, and have no effect.";

const FOLDER_PATH: &str = "/muster/data-dir";
const CONNECTIONS: usize = 64;
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_PATH_BYTES: usize = 16 << 10;

pub async fn run(mut arguments: Arguments) -> anyhow::Result<()> {
    let interrupted = signals::interrupted()?;
    let folder = path::absolute(arguments.take("data-dir").unwrap_or_else(|| "default.etcd".into()))?;
    if folder.join("member").exists() {
        arguments.object("data-dir", &folder.to_string_lossy(), "it has a real etcd's data, which Muster cannot read");
    }
    if let Some(file) = arguments.take("config-file") {
        arguments.object("config-file", &file, "the stand-in reads only flags");
    }
    let mut urls = arguments.take_list("listen-client-urls");
    if urls.is_empty() {
        urls.push("http://localhost:2379".into());
    }
    variables::settle_objections(arguments)?;

    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let folder = folder.into_os_string().into_encoded_bytes();
    let health = async || ([(CONTENT_TYPE, "application/json")], r#"{"health":"true","reason":""}"#);
    let routes = Router::new().route("/health", get(health)).route(FOLDER_PATH, get(async move || folder));
    for url in urls {
        let Some(address) = url.strip_prefix("http://") else {
            bail!("--listen-client-urls={url}: the stand-in for etcd serves only http://");
        };
        let address = flags::address(address.trim_end_matches('/')).context("--listen-client-urls")?;
        let socket = flags::bind("--listen-client-urls", address).await?;
        tokio::spawn(Listener::new(socket, Port::Health, CONNECTIONS).serve_http(routes.clone(), PATIENCE));
    }
    terminal::complain("ready to serve client requests");
    interrupted.await;
    Ok(())
}

/// The data folder of the stand-in at this URL, or `None` if a real etcd is there.
pub async fn data_folder(url: &str) -> anyhow::Result<Option<PathBuf>> {
    if url.starts_with("https://") {
        return Ok(None);
    }
    let ask = async {
        let uri: Uri = format!("{}{FOLDER_PATH}", url.trim_end_matches('/')).parse()?;
        let reply = Client::builder(TokioExecutor::new()).build_http::<Body>().get(uri).await?;
        if reply.status() != StatusCode::OK {
            return Ok(None);
        }
        let path = axum::body::to_bytes(Body::new(reply.into_body()), MAX_PATH_BYTES).await?;
        anyhow::Ok(Some(PathBuf::from(OsStr::from_bytes(&path))))
    };
    let answer = timeout(PATIENCE, ask).await.context("it does not answer").and_then(|answer| answer);
    answer.with_context(|| format!("cannot reach etcd at {url}"))
}
