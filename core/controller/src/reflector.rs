//! Follows the store: a snapshot, then changes, and after a gap a new snapshot that is diffed against the last.
//!
//! Whatever happens to the stream, the controller is told of each object whose revision differs from the one that it last
//! heard of, and of each that has gone. In a new snapshot, deletions are delivered before the changes to their source.

use muster_model::{Revision, Uid};
use muster_proto::{Delta, FollowRequest, FollowResponse};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Change, Source, fifo::DeltaFifo, slots::Slot};

type Held = FxHashMap<(Slot, Uid), Revision>;

#[derive(Default)]
pub(crate) struct Reflector {
    /// Indexed by slot.
    sources: Vec<Source>,
    /// For each source of the request, its slot.
    followed: Vec<Slot>,
    state: State,
    /// The revision of each object that has gone into the FIFO.
    held: Held,
    fifo: DeltaFifo,
}

enum State {
    /// The snapshot so far.
    Listing {
        /// The objects that it has listed, except those that went straight into the FIFO.
        seen: Held,
        /// Changes that wait until the snapshot is whole, because deletions must be delivered before them.
        changed: Vec<(Slot, Change)>,
        /// The sources that had objects when it began. Objects of the other sources go straight into the FIFO, so that
        /// their text is not all held at once.
        diffed: FxHashSet<Slot>,
    },
    Following(Revision),
}

impl Default for State {
    fn default() -> Self {
        Self::Listing { seen: Held::default(), changed: Vec::new(), diffed: FxHashSet::default() }
    }
}

impl Reflector {
    /// Returns whether they differ from the last, in which case the stream must be opened again.
    pub fn set_sources(&mut self, sources: Vec<Source>) -> bool {
        if sources == self.sources {
            return false;
        }
        self.followed = (0..sources.len()).filter(|&slot| sources[slot].is_on()).collect();
        self.sources = sources;
        self.relist();
        true
    }

    pub fn relist(&mut self) {
        let diffed = self.held.keys().map(|(source, _)| *source).collect();
        self.state = State::Listing { seen: Held::default(), changed: Vec::new(), diffed };
    }

    /// The request for a new stream.
    pub fn request(&mut self, follower: &str) -> FollowRequest {
        if self.revision().is_none() {
            self.relist();
        }
        FollowRequest {
            sources: self.sources.iter().filter_map(Source::request).collect(),
            after_revision: self.revision().unwrap_or(0),
            follower: follower.to_owned(),
        }
    }

    /// The revision that the FIFO has reached, or `None` while a snapshot is wanted.
    pub fn revision(&self) -> Option<Revision> {
        match self.state {
            State::Listing { .. } => None,
            State::Following(revision) => Some(revision),
        }
    }

    pub fn receive(&mut self, response: FollowResponse) {
        let has_more = response.revision == 0;
        response.deltas.into_iter().for_each(|delta| self.note(delta, has_more));
        if has_more {
            return;
        }
        if let State::Listing { seen, changed, diffed } =
            std::mem::replace(&mut self.state, State::Following(response.revision))
        {
            let gone = self.held.extract_if(|key, _| diffed.contains(&key.0) && !seen.contains_key(key));
            let mut gone: Vec<_> = gone.map(|(key, _)| key).collect();
            gone.sort_unstable();
            let removals = gone.into_iter().map(|(source, uid)| (source, Change::new(uid, None)));
            removals.chain(changed).for_each(|(source, change)| self.fifo.push(source, change));
            self.held.extend(seen);
        }
    }

    pub fn take_changes(&mut self) -> Vec<(Slot, Change)> {
        self.fifo.take()
    }

    fn note(&mut self, delta: Delta, has_more: bool) {
        let Some(&source) = self.followed.get(delta.source as usize) else { return };
        let change = Change::new(delta.uid.into(), Some(delta.json).filter(|json| !json.is_empty()));
        let key = (source, change.uid.clone());
        match &mut self.state {
            State::Listing { diffed, .. } if has_more && !diffed.contains(&source) => {
                self.held.insert(key, delta.revision);
                self.fifo.push(source, change);
            }
            State::Listing { seen, changed, .. } => {
                if self.held.get(&key) != Some(&delta.revision) {
                    changed.push((source, change));
                }
                seen.insert(key, delta.revision);
            }
            State::Following(_) => {
                match change.json {
                    Some(_) => self.held.insert(key, delta.revision),
                    None => self.held.remove(&key),
                };
                self.fifo.push(source, change);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(revision: Revision, objects: &[(&str, Revision)]) -> FollowResponse {
        let delta = |&(uid, revision): &(&str, Revision)| Delta {
            source: 0,
            uid: uid.to_owned(),
            revision,
            json: format!("{uid}@{revision}").into(),
        };
        FollowResponse { deltas: objects.iter().map(delta).collect(), revision, speed: 1.0 }
    }

    fn taken(reflector: &mut Reflector) -> Vec<String> {
        let show = |(_, change): (Slot, Change)| match change.json {
            Some(json) => String::from_utf8(json.into()).unwrap(),
            None => format!("{} left", change.uid),
        };
        reflector.take_changes().into_iter().map(show).collect()
    }

    fn following(objects: &[(&str, Revision)]) -> Reflector {
        let mut reflector = Reflector::default();
        reflector.set_sources(vec![Source::resource("pods")]);
        reflector.receive(frame(10, objects));
        reflector.take_changes();
        reflector
    }

    #[test]
    fn only_the_newest_state_of_an_object_waits() {
        let mut reflector = following(&[]);
        reflector.receive(frame(13, &[("a", 11), ("b", 12), ("a", 13)]));
        assert_eq!(taken(&mut reflector), ["a@13", "b@12"]);
        assert_eq!(reflector.request("").after_revision, 13);
    }

    #[test]
    fn a_relist_delivers_what_was_missed_and_nothing_else() {
        let mut reflector = following(&[("kept", 1), ("changed", 2), ("deleted", 3)]);
        reflector.relist();
        reflector.receive(frame(0, &[("kept", 1), ("changed", 20)]));
        assert!(taken(&mut reflector).is_empty(), "half a snapshot must not show");
        reflector.receive(frame(30, &[("new", 21)]));
        assert_eq!(taken(&mut reflector), ["deleted left", "changed@20", "new@21"]);
    }

    #[test]
    fn a_broken_snapshot_starts_again() {
        let mut reflector = following(&[("kept", 1)]);
        reflector.relist();
        reflector.receive(frame(0, &[("short-lived", 11)]));
        assert_eq!(reflector.request("").after_revision, 0);
        reflector.receive(frame(30, &[("kept", 1)]));
        assert!(taken(&mut reflector).is_empty());
    }

    #[test]
    fn a_source_that_was_empty_fills_as_its_snapshot_comes_and_is_put_right_if_that_breaks() {
        let mut reflector = following(&[]);
        reflector.relist();
        reflector.receive(frame(0, &[("kept", 1), ("short-lived", 11)]));
        assert_eq!(taken(&mut reflector), ["kept@1", "short-lived@11"]);
        assert_eq!((reflector.revision(), reflector.request("").after_revision), (None, 0));
        reflector.receive(frame(0, &[("kept", 1), ("new", 12)]));
        reflector.receive(frame(30, &[]));
        assert_eq!(taken(&mut reflector), ["short-lived left", "new@12"]);
    }

    #[test]
    fn what_a_first_snapshot_sent_straight_on_stays_and_is_diffed_by_the_next() {
        let mut reflector = following(&[]);
        reflector.relist();
        reflector.receive(frame(0, &[("early", 1), ("deleted", 2)]));
        reflector.receive(frame(10, &[("late", 3)]));
        assert_eq!(taken(&mut reflector), ["early@1", "deleted@2", "late@3"]);
        reflector.relist();
        reflector.receive(frame(20, &[("early", 1), ("late", 3)]));
        assert_eq!(taken(&mut reflector), ["deleted left"]);
    }

    #[test]
    fn a_source_that_is_no_longer_needed_empties() {
        let mut reflector = following(&[("a", 1)]);
        assert!(reflector.set_sources(vec![Source::resource("pods").only_if(false)]));
        assert!(reflector.request("").sources.is_empty());
        reflector.receive(frame(30, &[]));
        assert_eq!(taken(&mut reflector), ["a left"]);
    }
}
