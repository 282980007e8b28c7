//! The mistakes that `--bug NAME` plants. Each stands beside its correct form: search for its variant to see both.

use serde::Deserialize;

/// A bug's name is its variant in kebab case. Each comment begins with the check that must find the bug.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Bug {
    /// `settles`: it polls, and stamps its condition each time. The stamp changes only once a second.
    StampsEveryPoll,
    /// `settles`: it counts its reconciles in the status, and each count causes another reconcile.
    CountsReconciles,
    /// `settles`: the Deployment's selector, which cannot change, has the version in it.
    VersionInSelector,
    /// `settles`: it panics when an optional field is absent.
    ExpectsAPort,
    /// `restart`: the checksum of the settings has a seed that differs in each process.
    SeededChecksum,
    /// `cleanup`: it leaves the registration, which no owner reference can remove.
    LeavesRegistration,
    /// `cleanup`: the finalizer insists on an Event, which a namespace that is being deleted refuses.
    InsistsOnEvent,
    /// `crash`: it takes the Secret as proof that the write after it was made too.
    RegistersOnlyWithNewSecret,
    /// `errors`: it logs a failure to write the Service, and goes on.
    SwallowsError,
    /// `errors`: it takes a conflict to mean that someone else has written the same settings.
    SwallowsConflict,
    /// `errors`: it sends a failed create again without looking, though only the reply may have been lost.
    RepeatsCreate,
    /// `lag`: it believes a cache that has no Secret.
    TrustsCache,
    /// `relist`: it acts on a watch's events, and not on the list that follows a broken watch.
    IgnoresRelist,
    /// `relist`: it exits when a watch has expired.
    ExitsOnExpiredWatch,
    /// `path`: it adds and changes settings, and never removes one.
    KeepsOldSettings,
    /// `path`: it never deletes a Service that is no longer wanted.
    KeepsOldService,
}
