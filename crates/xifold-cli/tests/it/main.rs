//! The command line, run as users run it.

mod autoencoder;
mod kernels;
mod learning;
mod run;
mod saved_models;
