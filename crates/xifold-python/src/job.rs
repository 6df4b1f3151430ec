//! Runs work on xifold's threads, while the calling thread lets go of the interpreter and wakes only
//! for signals and progress bars.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyBytes;
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xifold_core::{Bytes, Control, Observer, Progress};

use crate::error::Outcome;

const TICK: Duration = Duration::from_millis(100);
/// How long work gets to stop after Ctrl-C. A dense decomposition cannot be asked to, and is left
/// to end in the background.
const GRACE: Duration = Duration::from_millis(300);

/// The result of `work`, under the settings in `xifold._config`.
///
/// Whatever may use rayon must run in here: its global pool would not survive a fork.
pub(crate) fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(&Control) -> Outcome<T> + Send + 'static,
) -> PyResult<T> {
    static SETTINGS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let settings = SETTINGS.import(py, "xifold._config", "job_settings")?.call0()?;
    let (threads, memory, bars): (usize, Option<u64>, Option<Bound<'_, PyAny>>) =
        settings.extract()?;
    let (mut control, stages) = (Control::default(), Arc::new(Stages::default()));
    if let Some(memory) = memory {
        control = control.with_memory(Bytes(memory));
    }
    if bars.is_some() {
        control = control.with_observer(stages.clone());
    }

    let ((sender, mut receiver), theirs) = (channel(), control.clone());
    pool(py, threads)?
        .spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(|| work(&theirs))))));
    let show = |rows: Vec<Row>| bars.iter().try_for_each(|bars| bars.call1((&rows,)).map(drop));
    let result = loop {
        if let Some(result) = wait(py, &mut receiver, TICK) {
            break result;
        }
        if let Err(interruption) = py.check_signals().and_then(|()| show(stages.running())) {
            control.cancel();
            wait(py, &mut receiver, GRACE);
            break Ok(Err(interruption.into()));
        }
    };
    show(Vec::new())?;
    Ok(result.unwrap_or_else(|panic| resume_unwind(panic))?)
}

fn wait<T: Send>(py: Python<'_>, receiver: &mut Receiver<T>, time: Duration) -> Option<T> {
    py.detach(move || receiver.recv_timeout(time).ok())
}

/// This process's pool of so many threads, where 0 is one per core.
fn pool(_attached: Python<'_>, threads: usize) -> PyResult<Arc<ThreadPool>> {
    // Only a thread that holds the interpreter takes this lock, so no fork finds it taken.
    static POOL: Mutex<Option<(u32, usize, Arc<ThreadPool>)>> = Mutex::new(None);
    let (mut known, process) =
        (POOL.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
    // A forked child has none of its parent's threads, and dropping their pool would try to wake them.
    std::mem::forget(known.take_if(|known| known.0 != process));
    if let Some((.., pool)) = known.as_ref().filter(|known| known.1 == threads) {
        return Ok(Arc::clone(pool));
    }
    let pool =
        ThreadPoolBuilder::new().num_threads(threads).thread_name(|at| format!("xifold-{at}"));
    let pool = pool.build().map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
    Ok(Arc::clone(&known.insert((process, threads, Arc::new(pool))).2))
}

/// A stage's number, name, units done and total.
type Row = (u64, String, u64, u64);

#[derive(Default)]
struct Stages {
    started: AtomicU64,
    all: Mutex<Vec<Weak<Stage>>>,
}

struct Stage {
    number: u64,
    name: String,
    done: AtomicU64,
    total: u64,
}

struct Running(Arc<Stage>);

impl Stages {
    fn running(&self) -> Vec<Row> {
        let mut all = self.all.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|stage| stage.strong_count() > 0);
        let row = |it: Arc<Stage>| {
            (it.number, it.name.clone(), it.done.load(Ordering::Relaxed), it.total)
        };
        all.iter().filter_map(Weak::upgrade).map(row).collect()
    }
}

impl Observer for Stages {
    fn start(&self, name: &str, total: u64) -> Box<dyn Progress> {
        let number = self.started.fetch_add(1, Ordering::Relaxed);
        let stage =
            Arc::new(Stage { number, name: name.to_owned(), done: AtomicU64::new(0), total });
        self.all.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::downgrade(&stage));
        Box::new(Running(stage))
    }
}

impl Progress for Running {
    fn advance(&self, units: u64) {
        self.0.done.fetch_add(units, Ordering::Relaxed);
    }
}

/// The argument from which a class is made again, in the format of a model file.
pub(crate) type Pickled<'py> = (Bound<'py, PyBytes>,);

pub(crate) fn pickled<'py>(py: Python<'py>, value: &(impl Serialize + Sync)) -> Pickled<'py> {
    (PyBytes::new(py, &py.detach(|| xifold_pipeline::seal(value))),)
}

pub(crate) fn unpickled<T: DeserializeOwned + Send + 'static>(
    py: Python<'_>,
    bytes: pyo3::pybacked::PyBackedBytes,
) -> PyResult<T> {
    run(py, move |_| Ok(xifold_pipeline::unseal("the pickle", &bytes)?))
}
