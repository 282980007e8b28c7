//! Conversion webhooks for reads. They are called outside any lock, for a page or a frame at a time.

use std::sync::{Arc, OnceLock};

use muster_apiserver::{
    Callout, Published, Reply,
    object::Object,
    registry::Resource,
    webhooks::{Conversion, Outgoing, Routes},
};
use muster_model::{Name, Revision, Status, Uid};
use parking_lot::RwLock;
use quick_cache::{Weighter, sync::Cache};

use super::Callouts;

/// One call carries objects up to this size, and at least one.
const CALL_BYTES: usize = 1 << 20;
const CACHE_BYTES: u64 = 32 << 20;
const TYPICAL_CACHED_OBJECTS: usize = 4096;

#[derive(PartialEq, Eq, Hash, Clone)]
struct Key {
    uid: Uid,
    revision: Revision,
    api_version: Name,
    /// A changed definition may name another webhook, or prune otherwise.
    defined_at: Revision,
}

impl Key {
    fn of(resource: &Resource, object: &Object) -> Self {
        Self {
            uid: object.meta.uid.clone(),
            revision: object.meta.revision,
            api_version: resource.api_version.clone(),
            defined_at: resource.defined_at(),
        }
    }
}

#[derive(Clone)]
struct ByMemory;

impl Weighter<Key, Arc<Object>> for ByMemory {
    fn weight(&self, _: &Key, object: &Arc<Object>) -> u64 {
        object.weight() as u64
    }
}

pub struct Converter {
    routes: Routes,
    /// It is made on first use, since most clusters convert nothing.
    cache: OnceLock<Cache<Key, Arc<Object>, ByMemory>>,
}

impl Converter {
    pub fn new(routes: Routes) -> Self {
        Self { routes, cache: OnceLock::new() }
    }

    /// Replaces each object that is stored in another version than the resource's.
    pub async fn convert(
        &self,
        resource: &Resource,
        objects: Vec<&mut Arc<Object>>,
        published: &RwLock<Published>,
        callouts: &Callouts,
    ) -> Result<(), Status> {
        let cache = self.cache.get_or_init(|| Cache::with_weighter(TYPICAL_CACHED_OBJECTS, CACHE_BYTES, ByMemory));
        let mut calls: Vec<Vec<&mut Arc<Object>>> = Vec::new();
        let mut bytes = 0;
        for object in objects {
            if !resource.needs_webhook_for(object) {
                continue;
            }
            if let Some(converted) = cache.get(&Key::of(resource, object)) {
                *object = converted;
                continue;
            }
            bytes += object.json.len();
            match calls.last_mut() {
                Some(call) if bytes <= CALL_BYTES => call.push(object),
                _ => {
                    bytes = object.json.len();
                    calls.push(vec![object]);
                }
            }
        }
        for call in calls {
            let originals = call.iter().map(|object| resource.load(object)).collect::<Result<_, _>>()?;
            let values = self.ask(resource, originals, published, callouts).await?;
            for (object, value) in call.into_iter().zip(values) {
                let json = resource.encode_served(&value);
                let converted = Object::new(&value, json, object.meta.revision, None).map_err(Status::internal)?;
                *object = Arc::new(Object { is_converted: true, ..converted });
                cache.insert(Key::of(resource, object), object.clone());
            }
        }
        Ok(())
    }

    async fn ask(
        &self,
        resource: &Resource,
        originals: Vec<serde_json::Value>,
        published: &RwLock<Published>,
        callouts: &Callouts,
    ) -> Result<Vec<serde_json::Value>, Status> {
        let Some((versions, webhook)) =
            resource.versions().and_then(|versions| Some((versions, versions.webhook.as_ref()?)))
        else {
            return Ok(originals);
        };
        let route = self.routes.resolve(&webhook.client, published.read().objects());
        let (conversion, outgoing) =
            Conversion::begin(versions, webhook, originals, &resource.api_version, route, fastrand::u64(..));
        let reply = match outgoing {
            Outgoing::Call(call) => Reply::from(&callouts.answer(Callout::Webhook(call)).await),
            Outgoing::Unreachable(why) => Reply::Failed(why),
            Outgoing::Noted(_) | Outgoing::PassedOver => Reply::NotCalled,
        };
        conversion.finish(reply)
    }
}
