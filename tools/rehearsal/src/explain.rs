//! What `muster why` says of the cluster as it is now.

use muster_explain::{Explainer, Snapshot, Survey, Target, Trial};
use muster_model::Status;
use muster_proto::write_result::Outcome;

use crate::{Id, RehearsalCluster, Trouble};

impl RehearsalCluster {
    /// Everything that is wrong, in every namespace.
    pub fn survey(&mut self) -> Result<Survey, Status> {
        self.ask(|explainer| explainer.survey(""))
    }

    /// For each object, what is wrong with it.
    pub(crate) fn causes(&mut self, objects: &[Id]) -> Result<Vec<Option<Trouble>>, Status> {
        if objects.is_empty() {
            return Ok(Vec::new());
        }
        self.ask(|explainer| {
            let cause = |id: &Id| explainer.why(&Target::new(&id.kind, &id.namespace, &id.name))?.cause;
            objects.iter().map(|id| cause(id).as_ref().map(Trouble::from)).collect()
        })
    }

    /// The text of every object, Events aside.
    pub fn objects(&self) -> Result<Vec<Vec<u8>>, Status> {
        let mut follower =
            self.store.follow(vec![muster_proto::Source { resource: "*".into(), ..Default::default() }])?;
        let mut objects = Vec::new();
        while let Some(response) = follower.next(&self.store.published, 0)? {
            objects.extend(response.deltas.into_iter().map(|delta| delta.json.into()));
        }
        Ok(objects)
    }

    /// Asks twice, as `muster why` does. The first answer only shows which writes to try in dry runs.
    fn ask<T>(&mut self, question: impl Fn(&Explainer) -> T) -> Result<T, Status> {
        let mut follower = self.store.follow(muster_explain::sources())?;
        let mut snapshot = Snapshot::default();
        while let Some(response) = follower.next(&self.store.published, 0)? {
            snapshot.apply(response);
        }
        let mut explainer = Explainer::new(&snapshot, self.now);
        question(&explainer);
        for Trial { key, writes } in explainer.take_trials() {
            let results = self.write(writes)?.results;
            let refusal = results.into_iter().find_map(|result| match result.outcome? {
                Outcome::Failed(failure) => Some(Status::from(failure).into()),
                Outcome::Done(_) => None,
            });
            explainer.note_trial(key, refusal);
        }
        Ok(question(&explainer))
    }
}
