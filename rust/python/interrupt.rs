//! Letting Ctrl-C through while long work goes on.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

/// Work on fewer items than this is too short to need interrupting.
pub const FEWEST_ITEMS: usize = 20_000;

/// Runs `work` without the GIL. After a signal it returns at once, and the work finishes in the
/// background.
pub fn interruptible<T: Send + 'static>(
    py: Python,
    items: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> PyResult<T> {
    if items < FEWEST_ITEMS {
        return Ok(py.detach(work));
    }
    let (sender, receiver) = channel();
    std::thread::Builder::new().spawn(move || sender.send(work()).is_ok())?;
    py.detach(move || {
        loop {
            match receiver.recv_timeout(Duration::from_millis(50)) {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(PyRuntimeError::new_err("a thread of earcore's core failed"));
                }
            }
        }
    })
}
