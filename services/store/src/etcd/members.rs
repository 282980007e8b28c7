//! The members of the etcd cluster. All calls go to one of them, until a call finds it wanting.

use std::{error::Error, time::Duration};

use http::Uri;
use muster_model::quote;
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};
use tokio_rustls::TlsConnector;
use tonic::{
    Code,
    transport::{Channel, Endpoint},
};

use super::{EtcdConfig, EtcdError, tls};

/// After a failure, so that members which refuse at once are not asked without end.
const PAUSE: Duration = Duration::from_millis(50);
/// etcd does not answer a request that an election has dropped, so a call waits little at first, and then longer.
pub const FIRST_PATIENCE: Duration = Duration::from_secs(2);
const MOST_DOUBLINGS: u32 = 4;
const WINDOW: u32 = 4 << 20;

pub struct Members {
    all: Vec<Member>,
    connection: watch::Sender<Connection>,
}

struct Member {
    url: String,
    endpoint: Endpoint,
    tls: Option<TlsConnector>,
}

#[derive(Default)]
struct Connection {
    /// How many have been given up. It also picks the member.
    turn: usize,
    channel: Option<Channel>,
}

impl Member {
    fn new(url: &str, config: &EtcdConfig) -> Result<Self, EtcdError> {
        let example = "such as http://127.0.0.1:2379";
        let malformed = || EtcdError::Settings(format!("{} is not a member's URL, {example}", quote(url)));
        let uri: Uri = url.parse().map_err(|_| malformed())?;
        let (Some(host), Some(port @ 1..), "" | "/") = (uri.host(), uri.port_u16(), uri.path()) else {
            return Err(malformed());
        };
        let has_certificates = config.ca.is_some() || config.identity.is_some();
        let tls = match uri.scheme_str() {
            Some("https") => Some(tls::connector(config)?),
            None | Some("http") if !has_certificates => None,
            None | Some("http") => return Err(EtcdError::Settings(format!("{url} needs https:// for certificates"))),
            Some(_) => return Err(malformed()),
        };
        // TLS is the connector's business.
        let endpoint = Endpoint::from_shared(format!("http://{host}:{port}")).map_err(|_| malformed())?;
        let endpoint = endpoint.initial_stream_window_size(WINDOW).initial_connection_window_size(WINDOW * 2);
        // Late replies to cancelled calls must not end the connection that also carries the lease.
        let endpoint = endpoint.http2_max_local_error_reset_streams(None);
        Ok(Self { url: url.to_owned(), endpoint, tls })
    }

    fn connect(&self) -> Channel {
        let Some(connector) = self.tls.clone() else { return self.endpoint.connect_lazy() };
        self.endpoint.connect_with_connector_lazy(tower::service_fn(move |uri| tls::connect(connector.clone(), uri)))
    }
}

impl Members {
    pub fn new(config: &EtcdConfig) -> Result<Self, EtcdError> {
        if config.endpoints.is_empty() {
            return Err(EtcdError::Settings("no member is named".into()));
        }
        let all = config.endpoints.iter().map(|url| Member::new(url.trim(), config)).collect::<Result<_, _>>()?;
        Ok(Self { all, connection: watch::Sender::default() })
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// One try. If it gets no answer, this call and all others in flight give up on the member.
    pub async fn ask<T, F>(&self, patience: Duration, call: impl FnOnce(Channel) -> F) -> Result<T, EtcdError>
    where
        F: Future<Output = tonic::Result<T>>,
    {
        let (turn, channel) = self.connect();
        let mut connection = self.connection.subscribe();
        let cause = tokio::select! {
            biased;
            answer = timeout(patience, call(channel)) => match answer {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(status)) => passing_cause(&status)?,
                Err(_) => format!("no answer in {patience:?}"),
            },
            _ = connection.wait_for(|now| now.turn != turn) => "another call to it failed".into(),
        };
        self.give_up(turn);
        sleep(PAUSE).await;
        Err(EtcdError::Unreachable { member: self.all[turn % self.all.len()].url.clone(), cause })
    }

    /// Tries until a member answers. The call must be safe to repeat, and is told how often it has failed.
    pub async fn insist<T, F>(&self, call: impl Fn(Channel, u32) -> F) -> Result<T, EtcdError>
    where
        F: Future<Output = tonic::Result<T>>,
    {
        let mut failures = 0;
        loop {
            // Only a try that used up its time earns the next one more.
            let patience = FIRST_PATIENCE * (1 << failures);
            let began = tokio::time::Instant::now();
            match self.ask(patience, |channel| call(channel, failures)).await {
                Err(error @ EtcdError::Unreachable { .. }) => tracing::debug!(%error, "asking etcd again"),
                answer => return answer,
            }
            failures = (failures + u32::from(began.elapsed() >= patience)).min(MOST_DOUBLINGS);
        }
    }

    fn connect(&self) -> (usize, Channel) {
        loop {
            if let Connection { turn, channel: Some(channel) } = &*self.connection.borrow() {
                return (*turn, channel.clone());
            }
            self.connection.send_modify(|Connection { turn, channel }| {
                channel.get_or_insert_with(|| self.all[*turn % self.all.len()].connect());
            });
        }
    }

    fn give_up(&self, turn: usize) {
        self.connection.send_modify(|connection| {
            if connection.turn == turn {
                *connection = Connection { turn: turn + 1, channel: None };
            }
        });
    }
}

/// Why a call failed, if another try may succeed.
fn passing_cause(status: &tonic::Status) -> Result<String, EtcdError> {
    match status.code() {
        Code::ResourceExhausted if status.message().contains("space exceeded") => Err(EtcdError::Full),
        Code::ResourceExhausted if status.message().contains("too many requests") => Ok(status.message().into()),
        // A learner serves almost nothing until it is promoted, so the next member is asked.
        Code::FailedPrecondition if status.message().contains("learner") => Ok(status.message().into()),
        Code::Unavailable | Code::DeadlineExceeded | Code::Cancelled | Code::Unknown | Code::Internal => {
            let root = std::iter::successors(status.source(), |error| (*error).source()).last();
            Ok(root.map_or_else(|| status.message().into(), ToString::to_string))
        }
        _ => Err(EtcdError::Refused(status.message().into())),
    }
}
