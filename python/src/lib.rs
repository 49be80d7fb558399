//! `_ifpc.native`, the compiled part of the Python module. The package `ifpc` is its public face,
//! and `_ifpc/native.pyi` has its types.

mod automaton;
mod command;
mod draft;
mod errors;
mod model;
mod options;
mod packing;
mod report;
mod threads;
mod worker;

#[global_allocator]
static ALLOCATOR: ifpc::memory::CountingAllocator = ifpc::memory::CountingAllocator;

#[pyo3::pymodule]
mod native {
    #[pymodule_export]
    use crate::{
        automaton::Automaton, command::main, model::Model, options::Options, report::Report,
        threads::end_workers,
    };

    #[pymodule_export]
    const SCRIPT: &str = ifpc::report::html::SCRIPT;
    #[pymodule_export]
    const STYLE: &str = ifpc::report::html::STYLE;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
