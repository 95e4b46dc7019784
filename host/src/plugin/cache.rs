//! Compiled components on disk. Loading one runs native code, so an entry is used only when it is
//! whole and nobody else could have written it. Every failure here is a miss.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use wasmtime::Engine;
use wasmtime::component::Component;

use crate::config::folders;
use crate::effects::platform;

const FORMAT: u32 = 1;

pub struct Cache {
    folder: PathBuf,
    engine: Engine,
    engine_key: u64,
}

impl Cache {
    pub fn new(folder: PathBuf, engine: &Engine) -> Self {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Self {
            folder,
            engine: engine.clone(),
            engine_key: hasher.finish(),
        }
    }

    pub fn get(&self, sha256: &str) -> Option<Component> {
        let path = self.path(sha256);
        let is_ours = path.ancestors().take(3).all(platform::is_private);
        let entry = is_ours.then(|| fs::read(&path).ok())??;
        let (code, checksum) = entry.split_last_chunk()?;
        if *checksum != self.checksum(sha256, code) {
            return None;
        }
        // SAFETY: `put` wrote these bytes from `Component::serialize`. Only this user can write the
        // file, and the checksum shows that it is whole.
        unsafe { Component::deserialize(&self.engine, code) }.ok()
    }

    pub fn put(&self, sha256: &str, component: &Component) {
        if let (Ok(()), Ok(mut entry)) = (
            platform::create_private_dir(&self.folder),
            component.serialize(),
        ) {
            entry.extend(self.checksum(sha256, &entry));
            let _ = folders::replace_file(&self.path(sha256), &entry);
        }
    }

    fn path(&self, sha256: &str) -> PathBuf {
        self.folder
            .join(format!("{sha256}-{:016x}.v{FORMAT}", self.engine_key))
    }

    /// Covers the name too, so that one plugin's entry cannot stand in for another's.
    fn checksum(&self, sha256: &str, code: &[u8]) -> [u8; 4] {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(sha256.as_bytes());
        hasher.update(code);
        hasher.finalize().to_le_bytes()
    }
}
