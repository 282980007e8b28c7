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
use muster_listener::{Listener, Port};
use tokio::{net::TcpListener, time::timeout};

pub const PATH: &str = "/metrics";
const SCRAPES_AT_ONCE: usize = 64;
const SCRAPE_TIMEOUT: Duration = Duration::from_secs(10);

pub async fn serve(listener: TcpListener) {
    let mut listener = Listener::new(listener, Port::Metrics, SCRAPES_AT_ONCE);
    loop {
        let socket = listener.accept().await;
        let scrape = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(socket), service_fn(answer));
        tokio::spawn(timeout(SCRAPE_TIMEOUT, scrape));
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
