//! The bindings. Columns cross as Arrow arrays, and all work happens without the GIL.
//!
//! The Python side validates what users pass; `_core.pyi` gives the types that it sends.

mod answers;
mod columns;
mod interrupt;
mod names;
mod score;
mod space;
mod transitivity;

use pyo3::prelude::*;

/// Faulting fresh memory in costs more than filling it. mimalloc asks for huge pages, and keeps
/// freed ones for a moment, so that the next batch of quads finds them ready.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::answers::canonicalise;
    #[pymodule_export]
    use super::score::{Facts, ScoreFault, Scorer};
    #[pymodule_export]
    use super::space::{Base, Space};
    #[pymodule_export]
    use super::transitivity::triples;
}
