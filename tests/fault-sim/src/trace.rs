//! What happened in a run, for people; and a checksum of every byte written, so that equal traces mean equal runs.

use muster_model::Time;

pub const START: i64 = 1_800_000_000;

#[derive(Default)]
pub struct Trace {
    lines: Vec<String>,
    checksum: crc32fast::Hasher,
}

impl Trace {
    pub fn note(&mut self, now: Time, who: &str, what: &str) {
        self.lines.push(format!("{:9.3} {who:22} {what}", now.since(Time::from_seconds(START)).as_secs_f64()));
    }

    pub fn digest(&mut self, bytes: &[u8]) {
        self.checksum.update(bytes);
    }

    pub fn finish(mut self) -> Vec<String> {
        self.lines.push(format!("checksum of all requests and objects: {:08x}", self.checksum.finalize()));
        self.lines
    }
}
