//! The tokio runtime that suits a cluster.

use tokio::runtime::Builder;

/// A controller's round can take milliseconds, and with tokio's 61 a request would lie unread behind dozens of them.
const TASKS_BETWEEN_POLLS_OF_SOCKETS: u32 = 8;

/// The services run on any other runtime too, and then answer later under load.
pub fn runtime_builder() -> Builder {
    let mut builder = Builder::new_multi_thread();
    builder.enable_all().event_interval(TASKS_BETWEEN_POLLS_OF_SOCKETS);
    builder
}
