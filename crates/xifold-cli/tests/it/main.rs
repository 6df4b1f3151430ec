//! The command line, run as users run it.

mod autoencoder;
mod explain;
mod generative;
mod kernels;
mod learning;
mod run;
mod saved_models;
