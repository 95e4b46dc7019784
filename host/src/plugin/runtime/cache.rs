//! Compiled components on disk. Loading one runs native code, so an entry is used only when it is
//! whole and nobody else could have written it. Every failure here is a miss.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};

use wasmtime::Engine;
use wasmtime::component::Component;

use crate::base::stored;
use crate::effects::platform;

const FORMAT: u32 = 1;
/// The CRC-32 of any bytes that end in their own CRC-32.
const WHOLE: u32 = 0x2144_df1c;

pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn get(&self, engine: &Engine, sha256: &str) -> Option<Component> {
        let path = self.path(engine, sha256);
        if !path.ancestors().take(3).all(platform::is_private) || !is_whole(&path, sha256) {
            return None;
        }
        // SAFETY: `put` wrote this file from `Component::serialize`, and replaces it only by a
        // rename. Only this user can write it, and the checksum shows that it is whole.
        unsafe {
            // Mapping is quicker, but a file system may refuse to execute what is mapped from it.
            let copied = || Component::deserialize(engine, std::fs::read(&path).ok()?).ok();
            Component::deserialize_file(engine, &path)
                .ok()
                .or_else(copied)
        }
    }

    pub fn put(&self, sha256: &str, component: &Component) {
        if let (Ok(()), Ok(mut entry)) = (
            platform::create_private_dir(&self.folder),
            component.serialize(),
        ) {
            let mut checksum = checksum_for(sha256);
            checksum.update(&entry);
            entry.extend(checksum.finalize().to_le_bytes());
            let _ = stored::replace_file(&self.path(component.engine(), sha256), &entry);
        }
    }

    fn path(&self, engine: &Engine, sha256: &str) -> PathBuf {
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        self.folder
            .join(format!("{sha256}-{:016x}.v{FORMAT}", settings.finish()))
    }
}

/// Checks the CRC through one small buffer, since allocating for the whole file costs more than the
/// checksum.
fn is_whole(path: &Path, sha256: &str) -> bool {
    let Ok(mut file) = File::open(path) else {
        return false;
    };
    let (mut checksum, mut buffer) = (checksum_for(sha256), [0; 32 << 10]);
    while let Ok(count @ 1..) = file.read(&mut buffer) {
        checksum.update(&buffer[..count]);
    }
    checksum.finalize() == WHOLE
}

/// The checksum covers the digest too, so that one plugin's entry cannot replace another's.
fn checksum_for(sha256: &str) -> crc32fast::Hasher {
    let mut checksum = crc32fast::Hasher::new();
    checksum.update(sha256.as_bytes());
    checksum
}
