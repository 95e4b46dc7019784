//! Reads source text without parsing it: words, definitions, blocks, imports and locations.

pub mod blocks;
pub mod definitions;
pub mod imports;
pub mod mentions;
pub mod private_keys;
pub mod words;
