use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::memory::{Bytes, default_budget};

/// Why work ended early, through no fault in the data.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    /// [`Control::cancel`] was called.
    #[error("cancelled")]
    Cancelled,
    /// The work was refused because its estimate exceeds the memory budget.
    #[error("{work} needs about {needed} of memory, but the limit is {budget}")]
    OverBudget {
        /// What was refused, as a noun phrase.
        work: String,
        /// The estimate.
        needed: Bytes,
        /// The limit.
        budget: Bytes,
    },
}

/// Hears of each stage of work as it starts. Stages may nest, and may start on any thread.
pub trait Observer: Send + Sync {
    /// A stage of `total` units begins. The returned value is dropped when it ends.
    fn start(&self, name: &str, total: u64) -> Box<dyn Progress>;
}

/// Follows one stage of work.
pub trait Progress: Send + Sync {
    /// `units` more units are done.
    fn advance(&self, units: u64);
}

/// Progress, cancellation and the memory budget of a job.
///
/// Clones share one cancellation flag. The default reports nothing, and allows 80% of the memory
/// that is available to the process.
///
/// ```
/// use xifold_core::{Bytes, Control, Stop};
///
/// let control = Control::default().with_memory(Bytes(1_000_000));
/// assert!(control.reserve("a large matrix", Bytes::of::<f64>(1e6)).is_err());
///
/// let stage = control.stage("counting", 2);
/// assert_eq!(stage.advance(1), Ok(()));
/// control.cancel();
/// assert_eq!(stage.advance(1), Err(Stop::Cancelled));
/// ```
#[derive(Clone, Default)]
pub struct Control {
    cancelled: Arc<AtomicBool>,
    observer: Option<Arc<dyn Observer>>,
    memory: Option<Bytes>,
}

impl Control {
    /// Sets the memory budget.
    #[must_use]
    pub fn with_memory(self, budget: Bytes) -> Self {
        Self { memory: Some(budget), ..self }
    }

    /// Reports progress to `observer`.
    #[must_use]
    pub fn with_observer(self, observer: Arc<dyn Observer>) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// The same budget and cancellation flag without progress, for many small inner jobs.
    #[must_use]
    pub fn silent(&self) -> Self {
        Self { observer: None, ..self.clone() }
    }

    /// Asks all work under this control and its clones to stop.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Fails once the job is cancelled.
    pub fn check(&self) -> Result<(), Stop> {
        if self.cancelled.load(Ordering::Relaxed) { Err(Stop::Cancelled) } else { Ok(()) }
    }

    /// The memory budget.
    pub fn memory(&self) -> Bytes {
        self.memory.unwrap_or_else(default_budget)
    }

    /// Fails if `work`, whose peak is `needed`, would exceed the budget. Nothing is allocated or
    /// remembered, so `needed` must include what the job already holds.
    pub fn reserve(&self, work: &str, needed: Bytes) -> Result<(), Stop> {
        let budget = self.memory();
        if needed > budget {
            return Err(Stop::OverBudget { work: work.to_owned(), needed, budget });
        }
        Ok(())
    }

    /// Starts a stage of `total` units, which lasts until the result is dropped.
    pub fn stage(&self, name: &str, total: usize) -> Stage<'_> {
        let progress = self.observer.as_ref().map(|observer| observer.start(name, total as u64));
        Stage { control: self, progress }
    }
}

impl fmt::Debug for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Control")
            .field("cancelled", &self.cancelled)
            .field("memory", &self.memory)
            .finish_non_exhaustive()
    }
}

/// A running stage of work, which threads may share. See [`Control::stage`].
pub struct Stage<'a> {
    control: &'a Control,
    progress: Option<Box<dyn Progress>>,
}

impl Stage<'_> {
    /// Reports `units` more units done, and fails once the job is cancelled.
    pub fn advance(&self, units: usize) -> Result<(), Stop> {
        if let Some(progress) = &self.progress {
            progress.advance(units as u64);
        }
        self.control.check()
    }
}
