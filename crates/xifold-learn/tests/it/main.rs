//! The learners against their optimality conditions and brute force.

mod others;
mod samples;
mod svm;
