//! The command line, run as users run it.

mod autoencoder;
mod explain;
mod extremes;
mod generative;
#[cfg(unix)]
mod hazards;
#[cfg(unix)]
mod guides;
mod kernels;
mod learning;
mod neighbors;
mod run;
mod saved_models;
