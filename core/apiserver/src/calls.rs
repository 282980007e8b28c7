//! How a write waits for something that the writer must not wait for.
//!
//! Preparing a write is a pure function of the cluster and of the answers that the write has had so far. When it asks
//! a question that has no answer yet, it halts, and the write is parked. Once the answer is in, the write is prepared
//! again from the start, and this time gets past the question.
//!
//! An answer counts only for the very question that it was given to. So if the object changes meanwhile, the question
//! differs and is asked anew, and nothing is ever committed on the strength of a verdict about something else.

use std::{
    any::Any,
    cell::{Cell, RefCell},
};

use bytes::Bytes;
use muster_model::{Name, Status};
use muster_proto::write::Request;
use serde::Serialize;

use crate::webhooks::{Outgoing, WebhookCall};

/// Why a write went no further.
#[derive(Debug)]
pub enum Halt {
    Refused(Status),
    /// It has asked something, and must be parked until the answer comes.
    Waiting,
}

impl From<Status> for Halt {
    fn from(status: Status) -> Self {
        Self::Refused(status)
    }
}

/// Work that is done away from the writer. Each must be given one [`Answer`].
pub enum Callout {
    Webhook(WebhookCall),
    /// The name of a webhook that would be called, if these settings called any.
    Noted(Name),
    Computation(Computation),
}

/// Pure work that may take long, such as running CEL rules.
pub struct Computation(Box<dyn FnOnce() -> Box<dyn Any + Send> + Send>);

impl Computation {
    /// It may recurse as deep as objects nest, so it needs a large stack.
    pub fn run(self) -> Answer {
        Answer::Computed((self.0)())
    }
}

pub enum Answer {
    /// The body of a webhook's successful reply.
    Replied(Bytes),
    /// Why there is no such reply, or no result.
    Failed(String),
    /// The webhook was passed over.
    NotCalled,
    Computed(Box<dyn Any + Send>),
}

impl Callout {
    /// The answer where no webhook is called.
    pub fn answer_offline(self) -> Answer {
        match self {
            Self::Computation(computation) => computation.run(),
            Self::Webhook(_) | Self::Noted(_) => Answer::NotCalled,
        }
    }
}

#[derive(PartialEq)]
struct Question {
    /// The webhook, or the rules, that the question is for.
    addressee: Name,
    text: Bytes,
}

struct Exchange {
    question: Question,
    answer: Option<Answer>,
    /// Whether the latest preparation asked this too.
    is_current: Cell<bool>,
}

/// The questions of one write, and their answers.
#[derive(Default)]
pub struct Calls {
    exchanges: Vec<Exchange>,
    /// What the latest preparation asked for the first time.
    asked: RefCell<Vec<(Question, Callout)>>,
    /// The store's own writes are made inside a commit and cannot be parked. They compute at once and call nobody.
    is_offline: bool,
    is_particular: Cell<bool>,
    /// What the store must write even if the latest preparation goes on to refuse the write.
    owed: RefCell<Vec<Request>>,
}

impl Calls {
    pub(crate) fn offline() -> Self {
        Self { is_offline: true, ..Self::default() }
    }

    /// Notes that a verdict on this write may not hold for an equal one, whatever its plugin has declared that it reads.
    pub(crate) fn mark_as_particular(&self) {
        self.is_particular.set(true);
    }

    pub(crate) fn is_particular(&self) -> bool {
        self.is_particular.get()
    }

    pub(crate) fn owe(&self, writes: Vec<Request>) {
        self.owed.replace(writes);
    }

    pub(crate) fn take_owed(&self) -> Vec<Request> {
        self.owed.take()
    }

    /// A webhook's answer to a review.
    pub(crate) fn ask(&self, outgoing: Outgoing) -> Result<Reply, Halt> {
        let (question, callout) = match outgoing {
            Outgoing::Unreachable(why) if !self.is_offline => return Ok(Reply::Failed(why)),
            Outgoing::Call(call) if !self.is_offline => {
                (Question { addressee: call.name.clone(), text: call.body.clone() }, Callout::Webhook(call))
            }
            Outgoing::Noted(name) if !self.is_offline => {
                (Question { addressee: name.clone(), text: Bytes::new() }, Callout::Noted(name))
            }
            _ => return Ok(Reply::NotCalled),
        };
        self.answer_to(question, || callout).map(Reply::from)
    }

    /// The result of some work that depends only on `input`, done away from the writer.
    pub(crate) fn compute<I, T, W>(&self, what: &str, input: &I, work: impl FnOnce() -> W) -> Result<T, Halt>
    where
        I: Serialize,
        T: Clone + Send + 'static,
        W: FnOnce() -> T + Send + 'static,
    {
        if self.is_offline {
            return Ok(work()());
        }
        let text = serde_json::to_vec(input).map_err(Status::internal)?.into();
        let callout = || {
            let work = work();
            Callout::Computation(Computation(Box::new(move || Box::new(work()))))
        };
        let result = match self.answer_to(Question { addressee: what.into(), text }, callout)? {
            Answer::Computed(result) => result.downcast_ref::<T>().cloned(),
            Answer::Replied(_) | Answer::Failed(_) | Answer::NotCalled => None,
        };
        Ok(result.ok_or_else(|| Status::internal(format!("{what} could not be run; see the store's log")))?)
    }

    fn answer_to(&self, question: Question, callout: impl FnOnce() -> Callout) -> Result<&Answer, Halt> {
        let known = self.exchanges.iter().find(|exchange| exchange.question == question);
        if let Some(Exchange { answer: Some(answer), is_current, .. }) = known {
            is_current.set(true);
            return Ok(answer);
        }
        // A replica that could not be copied is prepared in full at once, and so may come here twice.
        if self.asked.borrow().iter().all(|(asked, _)| *asked != question) {
            self.asked.borrow_mut().push((question, callout()));
        }
        Err(Halt::Waiting)
    }

    /// Ends a preparation that halted. It forgets the answers that have become useless, and gives the new callouts, each
    /// with the place for its answer.
    pub(crate) fn take_callouts(&mut self) -> Vec<(usize, Callout)> {
        self.exchanges.retain(|exchange| exchange.is_current.replace(false));

        let mut callouts = Vec::new();
        for (question, callout) in self.asked.take() {
            callouts.push((self.exchanges.len(), callout));
            self.exchanges.push(Exchange { question, answer: None, is_current: Cell::new(false) });
        }
        callouts
    }

    pub(crate) fn answer(&mut self, place: usize, answer: Answer) {
        if let Some(exchange) = self.exchanges.get_mut(place) {
            exchange.answer.get_or_insert(answer);
        }
    }

    /// Whom the write is still waiting for.
    pub(crate) fn awaited(&self) -> impl Iterator<Item = &Name> {
        self.exchanges.iter().filter(|exchange| exchange.answer.is_none()).map(|exchange| &exchange.question.addressee)
    }

    /// The size of the questions that it holds.
    pub(crate) fn bytes(&self) -> usize {
        self.exchanges.iter().map(|exchange| exchange.question.text.len()).sum()
    }
}

/// How a call to a webhook ended.
#[derive(Clone)]
pub enum Reply {
    Body(Bytes),
    Failed(String),
    NotCalled,
}

impl From<&Answer> for Reply {
    fn from(answer: &Answer) -> Self {
        match answer {
            Answer::Replied(body) => Self::Body(body.clone()),
            Answer::Failed(why) => Self::Failed(why.clone()),
            Answer::NotCalled | Answer::Computed(_) => Self::NotCalled,
        }
    }
}
