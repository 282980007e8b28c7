#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How long freed pages are kept for reuse. The default of a second holds an eighth more memory after a rollout, and 0 is slower.
const PURGE_DELAY_MILLISECONDS: std::ffi::c_long = 10;

fn main() -> std::process::ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MILLISECONDS);
    muster_cli::main()
}
