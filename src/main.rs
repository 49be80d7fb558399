//! The `ifpc` binary.

#[global_allocator]
static ALLOCATOR: ifpc::memory::CountingAllocator = ifpc::memory::CountingAllocator;

fn main() -> std::process::ExitCode {
    ifpc::cli::main(std::env::args_os()).into()
}
