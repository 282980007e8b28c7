//! Serves the process's Prometheus metrics over HTTP.

use std::{convert::Infallible, time::Duration};

use hyper::{
    Request, Response, StatusCode,
    body::Incoming,
    header::{CONTENT_TYPE, HeaderValue},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use tokio::{
    net::TcpListener,
    task::JoinSet,
    time::{sleep, timeout},
};

pub const PATH: &str = "/metrics";
const SCRAPES_AT_ONCE: usize = 64;
const SCRAPE_TIMEOUT: Duration = Duration::from_secs(10);
/// Accepting fails when file descriptors run out, and would fail again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub async fn serve(listener: TcpListener) {
    let mut scrapes = JoinSet::new();
    loop {
        if scrapes.len() >= SCRAPES_AT_ONCE {
            scrapes.join_next().await;
        }
        let Ok((socket, _)) = listener.accept().await else {
            sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let scrape = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(socket), service_fn(answer));
        scrapes.spawn(timeout(SCRAPE_TIMEOUT, scrape));
    }
}

async fn answer(request: Request<Incoming>) -> Result<Response<String>, Infallible> {
    let (status, text) = match (request.uri().path() == PATH).then(muster_metrics::render) {
        Some(Ok(text)) => (StatusCode::OK, text),
        Some(Err(error)) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n")),
        None => (StatusCode::NOT_FOUND, format!("the metrics are at {PATH}\n")),
    };
    let mut response = Response::new(text);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(muster_metrics::TEXT_FORMAT));
    Ok(response)
}
