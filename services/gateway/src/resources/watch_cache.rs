//! The wait that kube-apiserver's watch cache puts before some lists, for a gateway that stands in for it.
//!
//! A list without a `resourceVersion` waits until its resource's cache has reached etcd's revision. After a write to
//! another resource the cache has to ask etcd for that, and it asks at most every 100 ms. So a list that closely follows
//! another waits out that time, unless its own resource is written meanwhile.
//!
//! Suites lean on this without knowing it. They write a Job and list once, and the wait lets their controller make what
//! they expect to find. Muster has no such cache, so only the wait is copied, and only writes through this gateway count.
//!
//! Suites also make a namespace and use it at once, while their operator looks that namespace up in its own cache. On
//! kube-apiserver the next request is slow enough for the watch to win that race. Here the reply waits for it instead.

use std::{collections::BTreeMap, time::Duration};

use muster_proto::Resource;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout_at},
};

const PERIOD: Duration = Duration::from_millis(100);

/// A few times what a write takes on kube-apiserver, which also covers a busy machine.
const NAMESPACE_HEAD_START: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct WatchCacheLag(watch::Sender<Caches>);

#[derive(Default)]
struct Caches {
    /// The writes to all resources so far, which stands for etcd's revision.
    writes: u64,
    by_resource: BTreeMap<String, Cache>,
}

#[derive(Default)]
struct Cache {
    /// The number of writes that it knows of.
    reached: u64,
    /// When it may next ask etcd. It may do so at once if it never has.
    next_question: Option<Instant>,
}

fn name_of(resource: &Resource) -> String {
    format!("{}.{}", resource.plural, resource.group)
}

impl WatchCacheLag {
    pub fn note_write(&self, resource: &Resource) {
        self.0.send_modify(|caches| {
            caches.writes += 1;
            caches.by_resource.entry(name_of(resource)).or_default().reached = caches.writes;
        });
    }

    /// Returns when the creation of an object of this resource may be answered.
    pub async fn let_watchers_lead(&self, resource: &Resource) {
        if resource.group.is_empty() && resource.plural == "namespaces" {
            sleep(NAMESPACE_HEAD_START).await;
        }
    }

    /// Returns when kube-apiserver would begin a consistent list of this resource.
    pub async fn catch_up(&self, resource: &Resource) {
        // Events are not cached.
        if resource.plural == "events" {
            return;
        }
        let name = name_of(resource);
        let mut caches = self.0.subscribe();
        let wanted = caches.borrow().writes;
        let has_reached = |caches: &Caches| caches.by_resource.get(&name).is_some_and(|cache| cache.reached >= wanted);
        let next_question = caches.borrow().by_resource.get(&name).and_then(|cache| cache.next_question);
        if has_reached(&caches.borrow()) {
            return;
        }
        if let Some(deadline) = next_question.filter(|deadline| *deadline > Instant::now())
            && timeout_at(deadline, caches.wait_for(has_reached)).await.is_ok()
        {
            return;
        }
        self.0.send_modify(|caches| {
            let cache = Cache { reached: caches.writes, next_question: Some(Instant::now() + PERIOD) };
            caches.by_resource.insert(name, cache);
        });
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;

    use super::*;

    fn resource(plural: &str) -> Resource {
        Resource { plural: plural.into(), ..Resource::default() }
    }

    /// Pods have just been listed, and may not ask again for an hour. Then a Job is written.
    async fn with_lagging_pods() -> WatchCacheLag {
        let lag = WatchCacheLag::default();
        lag.catch_up(&resource("pods")).await;
        lag.0.send_modify(|caches| {
            let next_question = caches.by_resource.get_mut("pods.").unwrap().next_question.as_mut().unwrap();
            *next_question += Duration::from_secs(3600);
        });
        assert!(lag.catch_up(&resource("pods")).now_or_never().is_some(), "nothing has been written");
        lag.note_write(&resource("jobs"));
        lag
    }

    #[tokio::test]
    async fn a_list_that_lags_waits_until_its_own_resource_is_written() {
        let lag = with_lagging_pods().await;
        let pods = resource("pods");
        let mut list = pin!(lag.catch_up(&pods));
        lag.note_write(&resource("secrets"));
        assert!(list.as_mut().now_or_never().is_none());
        lag.note_write(&pods);
        assert!(list.now_or_never().is_some());
    }

    #[tokio::test]
    async fn only_a_new_namespace_waits_for_its_watchers() {
        let lag = WatchCacheLag::default();
        assert!(lag.let_watchers_lead(&resource("namespaces")).now_or_never().is_none());
        assert!(lag.let_watchers_lead(&resource("pods")).now_or_never().is_some());
    }

    #[tokio::test]
    async fn other_lists_do_not_wait() {
        let lag = with_lagging_pods().await;
        for plural in ["jobs", "events", "secrets"] {
            assert!(lag.catch_up(&resource(plural)).now_or_never().is_some(), "{plural}");
        }
    }
}
