//! The command line, run as users run it.

mod autoencoder;
mod explain;
mod extremes;
mod generative;
#[cfg(unix)]
mod guides;
#[cfg(unix)]
mod hazards;
mod kernels;
mod learning;
mod neighbors;
mod run;
mod saved_models;
