//! The flat collections against plain recursive trees and lists.

mod brute_force;
mod stored;
