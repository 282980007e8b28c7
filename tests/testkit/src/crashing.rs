//! Controllers that crash at every point where they can.

use muster_controller::{Driver, Step};
use muster_model::Time;
use muster_proto::{Write, write::Request};

use crate::{PATIENCE, TestStore};

impl TestStore {
    /// Starts the controller afresh again and again, and lets each one make a single write, until one finds nothing
    /// to do. Returns how many writes that took. Events are left out.
    pub async fn crash_after_each_write(&self, drivers: fn() -> Vec<Driver>) -> usize {
        let lives = async {
            let mut writes = 0;
            while self.make_one_write(drivers().remove(0)).await {
                writes += 1;
            }
            writes
        };
        tokio::time::timeout(PATIENCE, lives).await.unwrap()
    }

    async fn make_one_write(&self, mut driver: Driver) -> bool {
        let is_event =
            |write: &Write| matches!(&write.request, Some(Request::Update(update)) if update.resource.is_empty());
        let mut store = self.client().store();
        loop {
            let mut stream = store.follow(driver.follow("crashing")).await.unwrap().into_inner();
            loop {
                match driver.step(Time::wall_clock()) {
                    Step::Refollow => break,
                    Step::Send(mut batch) => {
                        batch.writes.retain(|write| !is_event(write));
                        batch.writes.truncate(1);
                        let has_work = !batch.writes.is_empty();
                        store.batch(batch).await.unwrap();
                        return has_work;
                    }
                    Step::SendApart(..) => unreachable!("no batch is ever answered, so no write is turned back"),
                    Step::Wait(_) if driver.has_started() => return false,
                    Step::Wait(_) => driver.receive(stream.message().await.unwrap().unwrap()),
                }
            }
        }
    }
}
