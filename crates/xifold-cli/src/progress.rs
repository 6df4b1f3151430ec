//! Progress bars, for the stages that last long enough to need one.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use xifold_core::{Observer, Progress};

const PATIENCE: Duration = Duration::from_millis(250);
const TICK: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Bars {
    shown: MultiProgress,
    /// Each running stage, and whether it is shown yet.
    running: Mutex<Vec<(ProgressBar, bool)>>,
}

struct Bar(ProgressBar);

impl Bars {
    pub(crate) fn start() -> Arc<Self> {
        let bars = Arc::new(Self::default());
        let ticker = Arc::clone(&bars);
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(TICK);
                ticker.tick();
            }
        });
        bars
    }

    fn tick(&self) {
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        running.retain(|(bar, _)| !bar.is_finished());
        for (bar, shown) in running.iter_mut().filter(|(bar, _)| bar.elapsed() > PATIENCE) {
            if !std::mem::replace(shown, true) {
                self.shown.add(bar.clone());
            }
            bar.tick();
        }
    }

    pub(crate) fn suspend(&self, print: impl FnOnce()) {
        self.shown.suspend(print);
    }

    pub(crate) fn clear(&self) {
        let _ = self.shown.clear();
        self.shown.set_draw_target(ProgressDrawTarget::hidden());
    }
}

impl Observer for Bars {
    fn start(&self, name: &str, total: u64) -> Box<dyn Progress> {
        let template = match total {
            0 => "{msg:28} {spinner} {elapsed}",
            _ => "{msg:28} {bar:30} {percent:>3}% {elapsed}",
        };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        let bar = ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::hidden());
        let bar = bar.with_style(style).with_message(name.to_owned());
        self.running.lock().unwrap_or_else(PoisonError::into_inner).push((bar.clone(), false));
        Box::new(Bar(bar))
    }
}

impl Progress for Bar {
    fn advance(&self, units: u64) {
        self.0.inc(units);
        // An iterative solver's total is only an estimate.
        if self.0.length().is_some_and(|total| self.0.position() > total) {
            self.0.set_length(self.0.position() * 5 / 4);
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
