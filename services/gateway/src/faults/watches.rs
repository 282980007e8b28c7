//! The faults of watches. They also take hold of a watch that was open before the rule was made.

use std::{collections::VecDeque, pin::Pin, sync::Arc, time::Duration};

use futures_util::{Stream, StreamExt, stream};
use muster_model::{Reason, Revision, Status};
use muster_proto::WatchResponse;
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};

use super::{ActiveRule, Fault, Faults, Rules, rule::Subject};
use crate::{observer::Observed, request::Call};

/// A watch that lags by more responses than this is not read on, so the store's history holds the rest.
const MOST_LATE_RESPONSES: usize = 256;

type Item = Result<WatchResponse, Status>;

impl Faults {
    /// The responses of a watch, as the rules let them through.
    pub fn on_watch<S: Stream<Item = Item> + Send + 'static>(
        &self,
        call: &Call,
        responses: S,
    ) -> impl Stream<Item = Item> + Send + use<S> {
        let mut watch = FaultyWatch {
            responses: Some(Box::pin(responses)),
            late: VecDeque::new(),
            rules: self.rules.subscribe(),
            subject: Subject::of(call),
            observed: call.observed.clone(),
            delay: Duration::ZERO,
            cut: None,
        };
        watch.read_rules();
        if let Some(revision) = resumed_from(call)
            && watch.rules.borrow().has_expired(&watch.subject, revision)
        {
            watch.expire();
        }
        stream::unfold(watch, async |mut watch| Some((watch.next().await?, watch)))
    }
}

/// The revision after which a watch asks for changes. One that opens with a snapshot has none.
fn resumed_from(call: &Call) -> Option<Revision> {
    let revision = call.query.text("resourceVersion").parse().ok()?;
    (revision > 0 && !call.query.is_on("sendInitialEvents")).then_some(revision)
}

impl Rules {
    fn has_expired(&self, subject: &Subject, revision: Revision) -> bool {
        self.past_cuts.iter().any(|(cut, ended)| revision < *ended && cut.spec.is_about(subject))
    }
}

struct FaultyWatch<S> {
    /// `None` once the store's stream has ended.
    responses: Option<Pin<Box<S>>>,
    /// What has yet to be sent, each with the time of its arrival.
    late: VecDeque<(Instant, Item)>,
    rules: watch::Receiver<Rules>,
    subject: Subject,
    observed: Observed,
    delay: Duration,
    /// The rule that has cut this watch. From then on it sends no event, so none can be skipped.
    cut: Option<Arc<ActiveRule>>,
}

impl<S: Stream<Item = Item>> FaultyWatch<S> {
    async fn next(&mut self) -> Option<Item> {
        loop {
            let wait = self.late.front().map(|(arrived, _)| self.delay.saturating_sub(arrived.elapsed()));
            match wait {
                Some(Duration::ZERO) => return self.send_oldest(),
                None if self.responses.is_none() => return None,
                _ => {}
            }
            let has_room = self.late.len() < MOST_LATE_RESPONSES;
            tokio::select! {
                biased;
                Ok(()) = self.rules.changed() => self.read_rules(),
                Some(item) = next_of(&mut self.responses), if has_room => self.receive(item),
                Some(()) = sleep_for(wait) => {}
                else => return None,
            }
        }
    }

    fn send_oldest(&mut self) -> Option<Item> {
        let (_, item) = self.late.pop_front()?;
        if let Ok(response) = &item {
            self.observed.delivered(response);
        }
        Some(item)
    }

    fn receive(&mut self, item: Option<Item>) {
        match item {
            None => self.responses = None,
            Some(Ok(_)) if self.cut.is_some() => {}
            Some(item) => self.late.push_back((Instant::now(), item)),
        }
    }

    fn read_rules(&mut self) {
        if self.cut.take_if(|cut| cut.deleted.is_cancelled()).is_some() {
            return self.expire();
        }
        let rules = self.rules.borrow_and_update();
        let mut about_this = rules.by_uid.values().filter(|rule| rule.spec.is_about(&self.subject));
        self.delay = about_this.clone().map(|rule| rule.spec.delay()).max().unwrap_or_default();
        if self.cut.is_none() {
            self.cut = about_this.find(|rule| rule.spec.fault == Fault::Cut).cloned();
        }
    }

    fn expire(&mut self) {
        self.responses = None;
        let status = Status::new(Reason::Expired, "too old resource version: a FaultRule has cut this watch");
        self.late.push_back((Instant::now(), Err(status)));
    }
}

/// What the stream gives next, which may be its end. It is `None` only if the stream had ended before.
async fn next_of<S: Stream>(stream: &mut Option<Pin<Box<S>>>) -> Option<Option<S::Item>> {
    Some(stream.as_mut()?.next().await)
}

async fn sleep_for(wait: Option<Duration>) -> Option<()> {
    sleep(wait?).await;
    Some(())
}
