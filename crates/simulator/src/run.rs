//! One run: a spell of users and faults, a spell of calm, and a restart that must change nothing.

use std::time::Duration;

use fastrand::Rng;
use muster_model::{Json, Time};
use muster_proto::{BatchRequest, BatchResponse, Write, WriteResult, write::Request};

use crate::{
    actor::Actor,
    goal,
    invariants::{Invariants, Verdict, require},
    mirror::{Object, Transition},
    rollout,
    store::Store,
    user,
};

const START: i64 = 1_800_000_000;
const STORMY_STEPS: usize = 400;
/// Longer than any back-off that a run can build up.
const CALM: Duration = Duration::from_secs(3600);
/// How long the goal must hold, and a restart must change nothing.
const STILL: Duration = Duration::from_secs(30);
/// More rounds than this without a pause in time are a livelock.
const MAX_ROUNDS: usize = 2000;

struct Run {
    rng: Rng,
    now: Time,
    store: Store,
    actors: Vec<Actor>,
    invariants: Invariants,
    trace: Vec<String>,
    /// The changes so far, but for heartbeats.
    changes: usize,
}

pub fn run(seed: u64) -> (Vec<String>, Verdict) {
    let (mut rng, now) = (Rng::with_seed(seed), Time::from_seconds(START));
    let store = match Store::new(&mut rng, now) {
        Ok(store) => store,
        Err(status) => return (Vec::new(), Err(status.message)),
    };
    let mut run =
        Run { rng, now, store, actors: Actor::all(), invariants: Invariants::default(), trace: Vec::new(), changes: 0 };
    let verdict = run.storm().and_then(|()| run.converge()).and_then(|()| run.restart_changes_nothing());
    (run.trace, verdict)
}

impl Run {
    fn note(&mut self, who: &str, what: &str) {
        self.trace.push(format!("{:9.3} {who:22} {what}", self.now.since(Time::from_seconds(START)).as_secs_f64()));
    }

    fn storm(&mut self) -> Verdict {
        self.pass(Duration::ZERO)?;
        // In each run some controllers lag far behind the others.
        let paces: Vec<u32> = self.actors.iter().map(|_| [10, 60, 90, 100][self.rng.usize(..4)]).collect();
        for _ in 0..STORMY_STEPS {
            match self.rng.u32(..100) {
                0..14 => user::action(&mut self.rng, &self.store.mirror)
                    .into_iter()
                    .try_for_each(|action| self.act(action))?,
                14..34 => self.fault()?,
                34..44 => self.now = self.now + Duration::from_millis(self.rng.u64(..3000)),
                44 => {
                    let spell = Duration::from_secs([5, 5, 60, 400][self.rng.usize(..4)]);
                    self.pass(spell)?;
                }
                _ => {}
            }
            for (actor, pace) in paces.iter().enumerate() {
                for action in 0..Self::MOVES {
                    if self.rng.u32(..130) < *pace {
                        self.make_move(actor, action)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn fault(&mut self) -> Verdict {
        // A fault does most harm to a controller that is in the middle of something.
        let busy =
            (0..self.actors.len()).filter(|&at| self.actors[at].request.is_some() || self.actors[at].reply.is_some());
        let victim = self.rng.choice(busy.collect::<Vec<_>>()).unwrap_or_else(|| self.rng.usize(..self.actors.len()));
        let (name, now, draw) = (self.actors[victim].service.name, self.now, self.rng.u32(..100));
        let faults = [
            (20, "stream breaks"),
            (40, "stream expires"),
            (65, "batch is lost"),
            (80, "batch is repeated"),
            (97, "crashes"),
        ];
        let fault = faults.into_iter().find(|(below, _)| draw < *below).map_or("loses the store", |(_, fault)| fault);
        self.note(name, &format!("FAULT: {fault}"));
        match draw {
            0..40 => self.actors[victim].cut_stream(draw >= 20),
            40..65 => self.actors[victim].lose_batch(now),
            65..80 => drop(self.actors[victim].request.clone().map(|request| self.execute(name, request)).transpose()?),
            80..97 => {
                if self.rng.bool() {
                    self.serve(victim)?;
                }
                self.actors[victim].crash();
            }
            _ => {
                self.store.crash(&mut self.rng, now).map_err(|status| status.message)?;
                self.actors.iter_mut().for_each(|actor| (actor.cut_stream(false), actor.lose_batch(now)).0);
            }
        }
        Ok(())
    }

    const MOVES: usize = 5;

    /// Returns whether anything happened.
    fn make_move(&mut self, position: usize, action: usize) -> Result<bool, String> {
        let actor = &mut self.actors[position];
        Ok(match action {
            0 => actor.fill_stream(&self.store.published),
            1 => actor.hear_frame(),
            2 => actor.hear_reply(self.now),
            3 => self.serve(position)?,
            _ => actor.think(self.now),
        })
    }

    fn serve(&mut self, position: usize) -> Result<bool, String> {
        let Some(request) = self.actors[position].request.take() else { return Ok(false) };
        let (reply, changes) = self.execute(self.actors[position].service.name, request)?;
        self.actors[position].answer(reply);
        self.actors[position].basis.take().map_or(Ok(()), |read| rollout::check(&read, &changes))?;
        Ok(true)
    }

    fn act(&mut self, request: Request) -> Verdict {
        let writes = vec![Write { request: Some(request), after_previous: false }];
        self.execute("user", BatchRequest { writes, ..BatchRequest::default() }).map(drop)
    }

    fn execute(&mut self, author: &str, batch: BatchRequest) -> Result<(BatchResponse, Vec<Transition>), String> {
        let (mut results, mut all) = (Vec::<WriteResult>::new(), Vec::new());
        for write in batch.writes {
            let (result, changes) =
                self.store.write(write, results.last(), self.now).map_err(|status| status.message)?;
            if let Some(muster_proto::write_result::Outcome::Failed(failure)) = &result.outcome
                && !matches!(failure.code, 404 | 409 | 424)
            {
                self.note(author, &format!("refused: {}", failure.message));
            }
            results.push(result);
            for change in changes.into_iter().filter(|change| change.latest()["kind"] != "Lease") {
                self.note(author, &change.describe());
                self.changes += 1;
                self.invariants.check(author, &change, &self.store.mirror)?;
                all.push(change);
            }
        }
        Ok((BatchResponse { results, revision: self.store.published.revision() }, all))
    }

    /// Lets a span of time go by without faults or lag.
    fn pass(&mut self, span: Duration) -> Verdict {
        let end = self.now + span;
        loop {
            self.settle()?;
            let next = self.actors.iter().filter_map(|actor| actor.wake_at).min();
            self.now = next.map_or(end, |next| next.min(end));
            if next.is_none_or(|next| next > end) {
                return Ok(());
            }
        }
    }

    fn settle(&mut self) -> Verdict {
        for _ in 0..MAX_ROUNDS {
            let mut has_moved = false;
            for actor in 0..self.actors.len() {
                for action in 0..Self::MOVES {
                    has_moved |= self.make_move(actor, action)?;
                }
            }
            if !has_moved {
                return Ok(());
            }
        }
        Err("the controllers never come to rest".into())
    }

    fn converge(&mut self) -> Verdict {
        self.note("user", "stops");
        user::reliefs(&self.store.mirror).into_iter().try_for_each(|relief| self.act(relief))?;
        let deadline = self.now + CALM;
        loop {
            let before = self.changes;
            self.pass(STILL)?;
            match goal::check(&self.store.mirror) {
                Ok(()) if self.changes == before => return Ok(()),
                verdict if self.now > deadline => return verdict.and(Err("the cluster keeps changing".into())),
                _ => {}
            }
        }
    }

    fn restart_changes_nothing(&mut self) -> Verdict {
        self.note("everything", "restarts");
        let before = self.store.mirror.clone();
        self.store.crash(&mut self.rng, self.now).map_err(|status| status.message)?;
        self.actors = Actor::all();
        self.pass(STILL)?;
        let mut lasting = self.store.mirror.all().chain(before.all()).filter(|object| object["kind"].str() != "Lease");
        let changed = lasting.find(|object| before.get(object.uid()) != self.store.mirror.get(object.uid()));
        require(changed.is_none(), || format!("a restart changed {}", changed.map(Object::title).unwrap_or_default()))
    }
}
