//! What the store does on behalf of a request that has to wait: calling a webhook, or computing something costly.
//!
//! These are the store's only outgoing connections apart from etcd. Whether a webhook may be called at all has been
//! decided by then, by [`Routes`](muster_apiserver::webhooks::Routes). Each callout ends with an answer within a bounded
//! time and memory, whatever the other side does.

mod client;
mod converter;
pub mod trust;

use client::WebhookClient;
pub use converter::Converter;
use muster_apiserver::{Answer, Callout, Computation};
use tokio::sync::{Semaphore, oneshot};

use crate::STACK_BYTES;

/// Each computation has a thread of its own, so a light one shares the processor with heavy ones and does not queue
/// behind them, until there are this many.
const COMPUTATIONS_AT_ONCE: usize = 32;

pub struct Callouts {
    client: WebhookClient,
    threads: Semaphore,
}

impl Default for Callouts {
    fn default() -> Self {
        Self { client: WebhookClient::default(), threads: Semaphore::new(COMPUTATIONS_AT_ONCE) }
    }
}

impl Callouts {
    pub async fn answer(&self, callout: Callout) -> Answer {
        match callout {
            Callout::Webhook(call) => self.client.post(call).await.map_or_else(Answer::Failed, Answer::Replied),
            Callout::Noted(_) => Answer::NotCalled,
            Callout::Computation(computation) => self.compute(computation).await,
        }
    }

    async fn compute(&self, computation: Computation) -> Answer {
        let _permit = self.threads.acquire().await;
        let (sender, answer) = oneshot::channel();
        let thread = std::thread::Builder::new().name("store-compute".into()).stack_size(STACK_BYTES);
        if let Err(error) = thread.spawn(move || drop(sender.send(computation.run()))) {
            tracing::error!(%error, "cannot start a thread for a computation");
        }
        answer.await.unwrap_or_else(|_| Answer::Failed("the computation gave no result".into()))
    }
}
