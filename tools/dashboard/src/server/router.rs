//! The routes: the page's files, `GET /api/view` and `POST /api/actions`.

use std::time::Duration;

use http::{Method, Request};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use muster_client::Client;
use muster_listener::Peer;
use muster_model::{Reason, Status};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{
    access::{self, Tokens},
    page,
    reply::{self, Reply},
    stream,
};
use crate::{Config, actions::Order, mirror::Mirrors, view::Query};

const MAX_BODY_BYTES: usize = 16 << 10;
const ACTION_TIME: Duration = Duration::from_secs(30);

pub struct Router {
    tokens: Tokens,
    client: Client,
    mirrors: Mirrors,
}

impl Router {
    pub fn new(config: Config, client: Client, stop: CancellationToken) -> Self {
        Self { tokens: Tokens::of(config.token), mirrors: Mirrors::new(client.clone(), config.linger, stop), client }
    }

    pub async fn answer(&self, request: Request<Incoming>, peer: &Peer) -> Reply {
        self.route(request, peer).await.unwrap_or_else(|status| reply::failure(&status))
    }

    async fn route(&self, request: Request<Incoming>, peer: &Peer) -> Result<Reply, Status> {
        let (head, body) = request.into_parts();
        let unknown = || Status::new(Reason::NotFound, "The dashboard has no such page.");
        access::check_host(&head.headers)?;
        let Some(call) = head.uri.path().strip_prefix("/api/") else {
            // The files hold nothing of the cluster, and a browser fetches them before it can send a token.
            let file = page::file(head.uri.path()).filter(|_| matches!(head.method, Method::GET | Method::HEAD));
            return file.map(|(content_type, text)| reply::whole(content_type, text)).ok_or_else(unknown);
        };
        access::check_origin(&head.headers)?;
        self.tokens.check(&head.headers)?;
        peer.trust();
        match (&head.method, call) {
            (&Method::GET, "view") => {
                Ok(stream::views(self.mirrors.join(), Query::parse(head.uri.query().unwrap_or_default())))
            }
            (&Method::POST, "actions") => timeout(ACTION_TIME, self.act(body)).await.unwrap_or_else(|_| {
                Err(Status::new(Reason::Timeout, "The store did not answer in time. The change may still happen."))
            }),
            _ => Err(unknown()),
        }
    }

    async fn act(&self, body: Incoming) -> Result<Reply, Status> {
        let unreadable = |why: String| Status::bad_request(format!("The action cannot be read: {why}"));
        let body = Limited::new(body, MAX_BODY_BYTES).collect().await.map_err(|why| unreadable(why.to_string()))?;
        let order: Order = serde_json::from_slice(&body.to_bytes()).map_err(|why| unreadable(why.to_string()))?;
        Ok(reply::message(&order.carry_out(&self.client).await?))
    }
}
