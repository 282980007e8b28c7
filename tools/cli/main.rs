#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How long freed pages are kept for reuse. The default of a second holds an eighth more memory after a rollout, and 0 is slower.
const PURGE_DELAY_MILLISECONDS: std::ffi::c_long = 10;
/// Freed blocks of this size go back at once, or small objects would move into them and keep all their pages resident.
const PURGE_AT_ONCE_KIB: std::ffi::c_long = 256;

fn main() -> std::process::ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MILLISECONDS);
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, PURGE_AT_ONCE_KIB);
    muster_cli::main()
}
