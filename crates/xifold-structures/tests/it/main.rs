//! The flat collections against plain recursive trees and lists.

mod brute_force;
mod graphs;
mod stored;
