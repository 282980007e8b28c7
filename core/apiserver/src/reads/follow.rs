//! One Follow stream: several sources, merged in the order of the log.

use std::{collections::BTreeSet, sync::Arc};

use bytes::Bytes;
use memchr::memmem::Finder;
use muster_model::{
    Name, Reason, Revision, Status,
    schema::{Paths, has_path},
};
use muster_proto::{Delta, FollowRequest, FollowResponse, Source};
use rustc_hash::FxHashMap;

use super::{Ahead, FRAME_BYTES, Published, filter::Filter};
use crate::{
    object::{Change, Object, metadata_range},
    registry::{Registry, Resource},
};

const MAX_SOURCES: usize = 1024;
const MAX_PATHS: usize = 128;
/// The resource of a source that follows every kind.
const EVERYTHING: &str = "*";

pub struct Follower {
    sources: Vec<Source>,
    /// What `feeds` were made from.
    registry: Arc<Registry>,
    /// By table, and within a table in the order of the sources. A source of everything has a feed for each kind, so
    /// nothing that is done for each change may walk them all.
    feeds: FxHashMap<Name, Vec<Arc<Feed>>>,
    /// The table of each source that names a resource which is served, by the source's position.
    named_tables: FxHashMap<u32, Name>,
    /// What is left of the opening snapshot.
    snapshot: Option<Snapshot>,
    position: Revision,
    /// The last revision that the reader was told.
    told: Option<Revision>,
}

/// Objects, each with its feed.
type Snapshot = std::vec::IntoIter<(Arc<Feed>, Arc<Object>)>;

/// One table's share of one source.
struct Feed {
    source: u32,
    filter: Filter,
    controller_kinds: Vec<String>,
    paths: Paths,
    /// The paths of which an object must have one, each with a search for its last name.
    having: Vec<(String, Finder<'static>)>,
    is_ownership_only: bool,
    skips_loose_objects: bool,
}

impl Follower {
    pub fn open(request: FollowRequest, published: &Published) -> Result<Self, Status> {
        if request.sources.len() > MAX_SOURCES {
            return Err(Status::bad_request(format!("a stream can follow at most {MAX_SOURCES} sources")));
        }
        if request.sources.iter().any(|source| source.paths.len().max(source.having.matches(',').count()) > MAX_PATHS) {
            return Err(Status::bad_request(format!("a source can name at most {MAX_PATHS} paths")));
        }
        if request.after_revision > published.revision {
            return Err(Status::new(Reason::Expired, format!("the store has no revision {}", request.after_revision)));
        }
        let feeds = feeds(&request.sources, &published.registry)?;
        let snapshot = (request.after_revision == 0).then(|| {
            let objects = feeds.iter().flat_map(|feed| {
                let all = published.objects.range(&feed.filter.resource.table, feed.filter.keys());
                all.filter(|object| feed.matches(object)).map(move |object| (feed.clone(), object.clone()))
            });
            objects.collect::<Vec<_>>().into_iter()
        });
        let position = if snapshot.is_some() { published.revision } else { request.after_revision };
        let mut follower = Self {
            sources: request.sources,
            registry: published.registry.clone(),
            feeds: FxHashMap::default(),
            named_tables: FxHashMap::default(),
            snapshot,
            position,
            told: None,
        };
        feeds.into_iter().for_each(|feed| follower.put(feed));
        Ok(follower)
    }

    /// Adds a feed, in place of the one that its source had for that table.
    fn put(&mut self, feed: Arc<Feed>) {
        let table = feed.filter.resource.table.clone();
        if self.sources[feed.source as usize].resource != EVERYTHING {
            self.named_tables.insert(feed.source, table.clone());
        }
        let feeds = self.feeds.entry(table).or_default();
        match feeds.binary_search_by_key(&feed.source, |other| other.source) {
            Ok(place) => feeds[place] = feed,
            Err(place) => feeds.insert(place, feed),
        }
    }

    pub fn tables(&self) -> impl Iterator<Item = Name> {
        self.feeds.keys().cloned()
    }

    /// Whether it may come to follow a table that [`Follower::tables`] does not yet give.
    pub fn may_follow_custom_kinds(&self) -> bool {
        let is_built_in =
            |source: &Source| self.registry.named(&source.resource).is_ok_and(|it| it.served_type().is_some());
        !self.sources.iter().all(is_built_in)
    }

    /// Whether its reader is a garbage collector. Such a reader need not hear at once of a commit that makes no garbage.
    pub fn is_about_ownership(&self) -> bool {
        self.sources.iter().any(|source| source.ownership_only)
    }

    /// The next message, or `None` if nothing has changed and the reader knows that it has passed `awaited`.
    /// The caller fills in the speed.
    pub fn next(&mut self, published: &Published, awaited: Revision) -> Result<Option<FollowResponse>, Status> {
        self.next_with(published, &Ahead::default(), awaited)
    }

    /// The same, with commits that go on from `published`.
    pub fn next_with(
        &mut self,
        published: &Published,
        ahead: &Ahead,
        awaited: Revision,
    ) -> Result<Option<FollowResponse>, Status> {
        let deltas = match self.snapshot.take() {
            Some(snapshot) => self.take_snapshot(snapshot),
            None => self.take_changes(published, ahead)?,
        };
        if deltas.is_empty() && self.told.is_some_and(|told| told >= awaited.min(self.position)) {
            return Ok(None);
        }
        self.told = self.snapshot.is_none().then_some(self.position);
        Ok(Some(FollowResponse { deltas, revision: self.told.unwrap_or(0), speed: 0.0 }))
    }

    fn take_snapshot(&mut self, mut snapshot: Snapshot) -> Vec<Delta> {
        let mut deltas = Vec::new();
        let mut bytes = 0;
        while let Some((feed, object)) = (bytes < FRAME_BYTES).then(|| snapshot.next()).flatten() {
            let delta = feed.state_of(&object);
            bytes += size_of_delta(&delta);
            deltas.push(delta);
        }
        self.snapshot = Some(snapshot).filter(|rest| rest.len() > 0);
        deltas
    }

    fn take_changes(&mut self, published: &Published, ahead: &Ahead) -> Result<Vec<Delta>, Status> {
        let mut deltas = Vec::new();
        let mut end = ahead.revision().unwrap_or(published.revision);
        self.keep_up_with(&published.registry)?;
        let changed = published.history.tables_since(self.position)?.chain(ahead.tables_since(self.position));
        let changed: BTreeSet<_> = changed.filter(|table| self.feeds.contains_key(*table)).collect();
        // Each feed gives up to a message's worth, and whatever lies past the first to stop waits for the next.
        for feed in changed.into_iter().filter_map(|table| self.feeds.get(table)).flatten() {
            let table = &feed.filter.resource.table;
            let mut bytes = 0;
            for change in published.history.since(table, self.position)?.chain(ahead.since(table, self.position)) {
                if bytes >= FRAME_BYTES || change.revision > end {
                    end = end.min(change.revision - 1);
                    break;
                }
                deltas.extend(feed.delta_for(change).inspect(|delta| bytes += size_of_delta(delta)));
            }
        }
        deltas.sort_by_key(|delta| delta.revision);
        let mut bytes = 0;
        let overflowing = deltas.iter().find(|delta| {
            bytes += size_of_delta(delta);
            bytes >= FRAME_BYTES
        });
        end = overflowing.map_or(end, |delta| end.min(delta.revision));
        deltas.retain(|delta| delta.revision <= end);
        self.position = end;
        Ok(deltas)
    }

    /// Takes up new kinds. If a kind that the reader follows may have gone, or has come back with objects that the
    /// log does not announce, the reader must list again.
    fn keep_up_with(&mut self, registry: &Arc<Registry>) -> Result<(), Status> {
        if self.position < registry.interrupted_at && self.may_follow_custom_kinds() {
            return Err(Status::new(Reason::Expired, "a custom resource has stopped being served, or is served again"));
        }
        if Arc::ptr_eq(&self.registry, registry) {
            return Ok(());
        }
        // A source of everything has a feed for each definition, so only those that have changed are made again.
        let mut renewed = Vec::new();
        for (source, position) in self.sources.iter().zip(0..) {
            if source.resource == EVERYTHING {
                for resource in registry.defined_since(&self.registry) {
                    renewed.push(Feed::new(source, position, resource)?);
                }
                continue;
            }
            let resource = registry.named(&source.resource).ok();
            let before = self.named_tables.get(&position);
            if let Some(table) = before.filter(|table| resource.is_none_or(|resource| resource.table != **table)) {
                return Err(Status::new(Reason::Expired, format!("{table} is no longer served in that version")));
            }
            renewed.extend(resource.map(|resource| Feed::new(source, position, resource)).transpose()?);
        }
        renewed.into_iter().for_each(|feed| self.put(Arc::new(feed)));
        self.registry = registry.clone();
        Ok(())
    }
}

fn with_search(path: &str) -> (String, Finder<'static>) {
    let last_name = path.rsplit('.').next().unwrap_or(path);
    (path.to_owned(), Finder::new(last_name).into_owned())
}

fn size_of_delta(delta: &Delta) -> usize {
    delta.json.len() + 64
}

fn feeds(sources: &[Source], registry: &Registry) -> Result<Vec<Arc<Feed>>, Status> {
    let mut feeds = Vec::new();
    for (source, position) in sources.iter().zip(0..) {
        let resources: Vec<&Arc<Resource>> = match source.resource == EVERYTHING {
            true => registry.one_for_each_table().collect(),
            false => registry.named(&source.resource).into_iter().collect(),
        };
        for resource in resources {
            feeds.push(Arc::new(Feed::new(source, position, resource)?));
        }
    }
    Ok(feeds)
}

impl Feed {
    fn new(source: &Source, position: u32, resource: &Arc<Resource>) -> Result<Self, Status> {
        Ok(Self {
            source: position,
            filter: Filter::new(resource, &source.namespace, &source.label_selector, &source.field_selector)?,
            controller_kinds: source.controller_kinds.clone(),
            paths: source.paths.iter().collect(),
            having: source.having.split_terminator(',').map(with_search).collect(),
            is_ownership_only: source.ownership_only,
            skips_loose_objects: source.resource == EVERYTHING && resource.table == "events",
        })
    }

    fn matches(&self, object: &Object) -> bool {
        let meta = &object.meta;
        let controller = || meta.controller().map_or("", |controller| controller.kind.as_str());
        !(self.skips_loose_objects && meta.owner_references.is_empty() && meta.finalizers.is_empty())
            && (self.controller_kinds.is_empty() || self.controller_kinds.iter().any(|kind| kind == controller()))
            && self.filter.matches(object)
            && (self.having.is_empty() || self.has_wanted_field(object))
    }

    fn has_wanted_field(&self, object: &Object) -> bool {
        let text = self.text_of(object);
        // Few objects have the name anywhere, and a search is much cheaper than following the path.
        self.having.iter().any(|(path, last_name)| last_name.find(&text).is_some() && has_path(&text, path))
    }

    /// Text that does not parse goes out as it is stored, so that the reader reports it and does not take it for gone.
    fn text_of(&self, object: &Object) -> Bytes {
        self.filter.resource.present(object).unwrap_or_else(|_| object.json.bytes())
    }

    fn delta_for(&self, change: &Change) -> Option<Delta> {
        let [old, new] = [&change.old, &change.new].map(|state| state.as_deref().filter(|object| self.matches(object)));
        match (old, new) {
            (None, None) => None,
            (Some(old), Some(new)) if self.is_ownership_only && old.has_same_ownership(new) => None,
            (_, Some(new)) => Some(self.state_of(new)),
            (Some(old), None) => Some(Delta {
                source: self.source,
                uid: old.meta.uid.to_string(),
                revision: change.revision,
                json: Bytes::new(),
            }),
        }
    }

    fn state_of(&self, object: &Object) -> Delta {
        let json = match self.is_ownership_only {
            true => {
                let text = object.json.bytes();
                [&text[..metadata_range(&text).end], b"}"].concat().into()
            }
            false if self.paths.is_whole() => self.text_of(object),
            false => {
                let mut excerpt = Vec::with_capacity(object.json.len().min(1024));
                self.paths.excerpt(&self.text_of(object), &mut excerpt);
                excerpt.into()
            }
        };
        Delta { source: self.source, uid: object.meta.uid.to_string(), revision: object.meta.revision, json }
    }
}
