//! The tokio runtimes that suit a cluster.

use std::io;

use tokio::{
    runtime::{Builder, Handle, Runtime},
    task::spawn_blocking,
};

/// A controller's round can take milliseconds, and with tokio's 61 a request would lie unread behind dozens of them.
const TASKS_BETWEEN_POLLS_OF_SOCKETS: u32 = 8;

/// The services run on any other runtime too, and then answer later under load.
pub fn runtime_builder() -> Builder {
    let mut builder = Builder::new_multi_thread();
    builder.enable_all().event_interval(TASKS_BETWEEN_POLLS_OF_SOCKETS);
    builder
}

/// A runtime with one worker, for the gateway and the store's side of its calls.
///
/// A request is a chain of short tasks. With several workers, each link wakes another of them, which costs more than the
/// work does. What takes long, such as rendering a large list, goes to the runtime's blocking threads.
pub(crate) struct GatewayThread {
    runtime: Option<Runtime>,
    pub handle: Handle,
}

impl GatewayThread {
    pub fn start() -> io::Result<Self> {
        let runtime = runtime_builder().worker_threads(1).thread_name("gateway").build()?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }

    /// Returns when its tasks and threads have ended.
    pub async fn stop(mut self) {
        let runtime = self.runtime.take();
        spawn_blocking(move || drop(runtime)).await.ok();
    }
}

impl Drop for GatewayThread {
    /// Dropping a runtime waits for its threads, and tokio forbids that within an async task.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
