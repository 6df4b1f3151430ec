//! The `xifold` command line.

mod commands;
mod data;
mod plot;
mod progress;
mod report;
mod session;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use xifold_core::Stop;
use xifold_formats::{ReadError, WriteError};
use xifold_pipeline::ModelError;

use crate::commands::Command;
use crate::session::{Globals, Session};

// The system allocator returns large blocks at once and takes them back in small pages, which
// makes small fits about a fifth slower.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Hands freed memory back to the system now, so that it does not add to the next stage's peak.
fn release_freed_memory() {
    // SAFETY: this is the signature in mimalloc.h, and any thread may call it at any time.
    #[allow(unsafe_code)]
    unsafe extern "C" {
        safe fn mi_collect(force: bool);
    }
    rayon::broadcast(|_| mi_collect(true));
}

/// Learning from sequences, trees and graphs.
#[derive(Parser)]
#[command(name = "xifold", version, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

fn main() -> ExitCode {
    let Arguments { command, globals } = Arguments::parse();
    let session = Session::start(globals);
    let Err(error) = command.run(&session) else { return ExitCode::SUCCESS };
    if session.control.check().is_err() {
        session.exit_interrupted();
    }
    // A reader such as `head` has had enough, which is no failure.
    let closed = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    if error.downcast_ref().is_some_and(WriteError::is_closed_pipe)
        || error.downcast_ref().is_some_and(closed)
    {
        return ExitCode::SUCCESS;
    }
    if let Some(usage) = error.downcast_ref::<clap::Error>() {
        usage.exit();
    }
    let over_budget = match (error.downcast_ref(), error.downcast_ref(), error.downcast_ref()) {
        (Some(stop), ..)
        | (_, Some(ReadError::Stop(stop)), _)
        | (.., Some(ModelError::Stopped(stop))) => matches!(stop, Stop::OverBudget { .. }),
        _ => false,
    };
    let advice = if over_budget { "; use less data, or raise --memory" } else { "" };
    let _ = writeln!(io::stderr(), "error: {error:#}{advice}");
    ExitCode::FAILURE
}
