//! Why an operator does not go quiet: it rewrites something for ever, or repeats a request that is refused.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use muster_model::{Json, Reason, Time};

use super::{Change, Happening, Recording, Request};
use crate::{
    fields::{FieldChange, ObjectId, qualified},
    times::{times_in, without_times},
    trouble::{Difference, Symptom},
};

/// So many writes of one field are a loop at once, before the recording fills the memory.
const SURELY_A_LOOP: usize = 500;
/// So many are a loop once patience has run out, whatever their values.
const LIKELY_A_LOOP: usize = 50;
/// So many are if they make no progress: their values are times, or come round again.
const FEWEST_IN_A_LOOP: usize = 4;
/// A time that is further off is not taken for a retry. It may be a certificate's expiry, for example.
const LONGEST_ANNOUNCED_PAUSE: Duration = Duration::from_mins(2);

/// The operator's writes of one field. An object's creations count as those of the empty field.
#[derive(Default)]
struct Rewrites<'a> {
    count: usize,
    /// The values, with each time in them replaced by one word.
    values: BTreeSet<String>,
    last: Option<&'a FieldChange>,
    last_at: Duration,
}

/// The latest attempts at one request, all of which were refused.
struct Refusals<'a> {
    count: usize,
    first_at: Duration,
    last: &'a Request,
}

impl Recording {
    /// What shows that the operator has been looping since a time. With `is_final`, any repetition does.
    pub fn loops(&self, since: Duration, patience: Duration, is_final: bool) -> Vec<Difference> {
        let has_waited = self.now().saturating_sub(since) >= patience;
        let is_loop = |rewrites: &Rewrites| {
            let makes_no_progress = rewrites.values.len() * 2 <= rewrites.count;
            let goes_on = rewrites.last_at >= since + self.now().saturating_sub(since) / 2;
            let least = match (is_final, has_waited, makes_no_progress) {
                (true, ..) | (_, true, true) => FEWEST_IN_A_LOOP,
                (_, true, false) => LIKELY_A_LOOP,
                (_, false, _) => SURELY_A_LOOP,
            };
            goes_on && rewrites.count >= least
        };
        let rewrites = self.rewrites(since).into_iter().filter(|(_, rewrites)| is_loop(rewrites));
        let mut found: Vec<_> = rewrites.map(|((object, _), rewrites)| self.describe(&object, &rewrites)).collect();

        for refusals in self.refusals(since) {
            // A request that is made again only because something has changed is no loop.
            let unprompted_since = refusals.first_at.max(self.last_change);
            let is_repeated = refusals.count > 1 && refusals.last.at >= unprompted_since + patience / 4;
            if is_repeated && self.now() >= refusals.first_at + patience {
                found.push(self.describe_refusals(&refusals));
            }
        }
        // Each of its writes may be to a new object, with a name that it makes up.
        let latest = self.operator_changes(self.now().saturating_sub(patience)).last();
        if let Some(change) =
            latest.filter(|change| is_final && found.is_empty() && change.happening == Happening::Created)
        {
            let object = ObjectId { name: "*".into(), ..change.object.clone() };
            let count = self.operator_changes(since).filter(|other| other.object.kind == object.kind).count();
            found.push(self.describe(&object, &Rewrites { count, ..Rewrites::default() }));
        }
        found
    }

    /// Whether a refused request may be repeated after a back-off, so that a short silence proves nothing.
    pub fn may_retry(&self, since: Duration, patience: Duration) -> bool {
        self.refusals(since).iter().any(|refusals| {
            // A few lost races are part of normal work, and often need no second attempt.
            let is_lost_race = matches!(refusals.last.code, 404 | 409) && refusals.count < FEWEST_IN_A_LOOP;
            !is_lost_race && self.now() < refusals.first_at + patience
        })
    }

    /// How long it is until a time that the operator has written. kopf notes in that way when it will try again.
    pub fn announced_pause(&self, since: Duration) -> Option<Duration> {
        let now = Time::wall_clock();
        let fields = self.operator_changes(since).flat_map(|change| &change.fields);
        let times = fields.filter_map(|field| field.after.as_ref()).flat_map(|value| times_in(value.str()));
        // The time has lost its fraction of a second.
        let pauses = times.map(|time| time.plus_seconds(1).since(now));
        pauses.filter(|pause| !pause.is_zero() && *pause <= LONGEST_ANNOUNCED_PAUSE).max()
    }

    fn rewrites(&self, since: Duration) -> BTreeMap<(ObjectId, &str), Rewrites<'_>> {
        let mut all = BTreeMap::<_, Rewrites>::new();
        for change in self.operator_changes(since) {
            for (object, field) in self.written_by(change) {
                let rewrites = all.entry((object, field.map_or("", |field| field.field.as_str()))).or_default();
                let value = match field {
                    Some(field) => without_times(&field.after.clone().unwrap_or_default().to_string()),
                    None => change.object.name.clone(),
                };
                rewrites.count += 1;
                rewrites.values.insert(value);
                rewrites.last = field;
                rewrites.last_at = change.at;
            }
        }
        all
    }

    /// A field counts for its own object, since many objects may each be written once. Creations count together.
    fn written_by<'a>(&'a self, change: &'a Change) -> Vec<(ObjectId, Option<&'a FieldChange>)> {
        match change.happening {
            Happening::Changed => {
                self.relevant_fields(change).map(|field| (change.object.clone(), Some(field))).collect()
            }
            Happening::Created => vec![(self.general_id(change), None)],
            Happening::Deleted => Vec::new(),
        }
    }

    fn describe(&self, object: &ObjectId, rewrites: &Rewrites) -> Difference {
        let known = self.objects.values().find(|known| known.id == *object);
        let object = known.map_or_else(|| object.clone(), |known| known.general_id());
        match rewrites.last {
            Some(field) => Difference::of_field(Symptom::RewritesForEver, &object, field, &self.secrets),
            None => {
                let actual = format!("is created {} times", rewrites.count);
                Difference::of_object(Symptom::RewritesForEver, object, "is created once", actual)
            }
        }
    }

    fn refusals(&self, since: Duration) -> Vec<Refusals<'_>> {
        let mut all = BTreeMap::<String, Refusals>::new();
        for request in self.requests.values().filter(|request| request.at >= since && request.code > 0) {
            if request.is_refused() {
                let new = Refusals { count: 0, first_at: request.at, last: request };
                let refusals = all.entry(request.in_words()).or_insert(new);
                refusals.count += 1;
                refusals.last = request;
            } else if request.code < 400 {
                all.retain(|_, refusals| !ends(request, refusals.last));
            }
        }
        all.into_values().collect()
    }

    fn describe_refusals(&self, Refusals { count, last, .. }: &Refusals) -> Difference {
        let why = last.failure.as_ref().map_or("", |failure| &failure.message);
        let action = &last.action;
        let kind = self.kinds.iter().find(|kind| kind.group == action.group && kind.plural == action.resource);
        let kind = kind.map_or(&action.resource, |kind| &kind.kind);
        let object = format!("{kind} {}", qualified(&action.namespace, &action.name));
        let verb = match action.subresource.as_str() {
            "" => action.verb.clone(),
            subresource => format!("{} of {subresource}", action.verb),
        };
        let actual = format!("{verb} is refused {count} times, with {}: {}", last.code, self.secrets.hide_in(why));
        Difference::of_object(
            Symptom::RepeatsRefusal,
            object.trim_end(),
            format!("{verb} succeeds, or is given up"),
            actual,
        )
    }
}

/// Whether a request that succeeded shows that the operator has dealt with a refusal.
fn ends(success: &Request, refused: &Request) -> bool {
    // A refused create does not always say which object it was, and may then have been any of its resource.
    let is_same_object = success.action.group == refused.action.group
        && success.action.resource == refused.action.resource
        && success.action.namespace == refused.action.namespace
        && (refused.name().is_empty() || success.name() == refused.name());
    // To create an object, and to read or update it if it exists, is a common way to make sure of it.
    let found_it = refused.failure.as_ref().is_some_and(|failure| failure.reason == Reason::AlreadyExists);
    let is_same_work = success.action.verb == refused.action.verb || (success.is_write() && refused.is_write());
    is_same_object && (found_it || (is_same_work && success.resource == refused.resource))
}
