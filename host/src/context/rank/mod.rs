//! Scores files and their blocks for a goal, and fits the best into a budget.

pub mod candidate;
pub mod evidence;
pub mod pack;
pub mod scan;
pub mod score;
pub mod shortlist;
pub mod spread;
pub mod uses;
