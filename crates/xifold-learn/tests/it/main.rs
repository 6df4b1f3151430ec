//! The learners against their optimality conditions and brute force.

mod linear;
mod others;
mod samples;
mod svm;
