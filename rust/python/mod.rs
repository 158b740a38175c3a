//! The bindings. Columns cross as Arrow arrays, and all work happens without the GIL.
//!
//! The Python side validates what users pass; `_core.pyi` gives the types that it sends.

mod answers;
mod columns;
mod score;
mod space;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::answers::canonicalise;
    #[pymodule_export]
    use super::score::{ScoreFault, score};
    #[pymodule_export]
    use super::space::{Base, Space};
}
