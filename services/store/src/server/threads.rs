//! The runtime that suits the store, and which threads have the stack for a write.

use std::cell::Cell;

use tokio::runtime::Builder;

/// Validation and patching recurse as deep as objects nest.
pub const STACK_BYTES: usize = 16 << 20;

/// A controller's round can take milliseconds, and with tokio's 61 a request would lie unread behind dozens of them.
const TASKS_BETWEEN_POLLS_OF_SOCKETS: u32 = 8;

thread_local! {
    static CAN_WRITE: Cell<bool> = const { Cell::new(false) };
}

/// A runtime on which the store answers a brief write sooner, by making it on the thread that received it.
/// The store runs on any other too. Leave the stack size as it is.
pub fn runtime_builder() -> Builder {
    let mut builder = Builder::new_multi_thread();
    builder.enable_all().event_interval(TASKS_BETWEEN_POLLS_OF_SOCKETS);
    builder.thread_stack_size(STACK_BYTES).on_thread_start(|| CAN_WRITE.set(true));
    builder
}

pub fn this_one_can_write() -> bool {
    CAN_WRITE.get()
}
