//! What every command runs under: the global options, threads, progress and Ctrl-C.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use xifold_core::{Bytes, Control};

use crate::progress::Bars;

/// How long work gets to stop by itself after Ctrl-C. A dense decomposition cannot be asked to.
const GRACE: Duration = Duration::from_millis(700);

#[derive(clap::Args)]
#[command(next_help_heading = "Everywhere")]
pub(crate) struct Globals {
    /// Print one JSON value in place of the report
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Threads to use [default: one per core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Seed for everything random
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    pub(crate) seed: u64,
    /// Refuse work that needs more than this, such as 4G or 500MB [default: 80% of what is available]
    #[arg(long, global = true, value_name = "SIZE")]
    memory: Option<bytesize::ByteSize>,
    /// No progress bars or notes
    #[arg(short, long, global = true)]
    quiet: bool,
}

#[derive(Clone)]
pub(crate) struct Session {
    pub(crate) control: Control,
    pub(crate) json: bool,
    pub(crate) seed: u64,
    quiet: bool,
    bars: Option<Arc<Bars>>,
}

impl Session {
    pub(crate) fn start(Globals { json, threads, seed, memory, quiet }: Globals) -> Self {
        let mut control = Control::default();
        if let Some(memory) = memory {
            control = control.with_memory(Bytes(memory.as_u64()));
        }
        let bars = (!quiet && io::stderr().is_terminal()).then(Bars::start);
        if let Some(bars) = &bars {
            control = control.with_observer(bars.clone());
        }
        let session = Self { control, json, seed, quiet, bars };

        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, NonZeroUsize::get));
        // Work that starts on a pool thread is shared out without waking another first.
        if let Err(error) = pool.use_current_thread().build_global() {
            session.note(format_args!("cannot start the threads: {error}"));
        }
        let interrupted = session.clone();
        // Without a handler Ctrl-C still ends the process, so a failure here changes little.
        let _ = ctrlc::set_handler(move || {
            interrupted.control.cancel();
            std::thread::sleep(GRACE);
            interrupted.exit_interrupted();
        });
        session
    }

    /// Tells the user something on standard error, unless asked to be quiet.
    pub(crate) fn note(&self, message: impl Display) {
        if !self.quiet {
            self.warn(format_args!("note: {message}"));
        }
    }

    /// Tells the user something on standard error, even if asked to be quiet.
    pub(crate) fn warn(&self, message: impl Display) {
        let print = || drop(writeln!(io::stderr(), "{message}"));
        self.bars.as_ref().map_or_else(print, |bars| bars.suspend(print));
    }

    pub(crate) fn exit_interrupted(&self) -> ! {
        self.bars.iter().for_each(|bars| bars.clear());
        let _ = writeln!(io::stderr(), "interrupted");
        std::process::exit(130)
    }
}

/// An error in how the command was called, which exits with status 2.
pub(crate) fn usage_error(message: impl Display) -> anyhow::Error {
    clap::Error::raw(clap::error::ErrorKind::ValueValidation, format!("{message}\n")).into()
}
