//! The plugins that the user added: a component and a record of its grant for each.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::base::stored;
use crate::config::Folders;
use crate::effects::net::oci::Address;
use crate::plugin::{Kind, Manifest};

pub struct Installed {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Installation {
    pub manifest: Manifest,
    pub sha256: String,
    /// The registry address that the plugin came from, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
}

impl Installed {
    pub fn new(folders: &Folders) -> Self {
        Self {
            folder: folders.data.join("plugins"),
        }
    }

    /// Each record with its component's path, in the order of their names.
    pub fn installations(&self) -> Vec<Result<(Installation, PathBuf)>> {
        let load = |record: &PathBuf| {
            Ok(stored::load(record)?.map(|entry| (entry, record.with_extension("wasm"))))
        };
        (self.records().iter())
            .filter_map(|record| load(record).transpose())
            .collect()
    }

    /// Whether there is such a record, even one that can no longer be read.
    pub fn has(&self, kind: Kind, name: &str) -> bool {
        self.records().contains(&self.record(kind, name))
    }

    pub fn add(&self, manifest: &Manifest, bytes: &[u8], address: Option<&Address>) -> Result<()> {
        let record = self.record(manifest.kind(), &manifest.name);
        stored::replace_file(&record.with_extension("wasm"), bytes)?;
        stored::save(
            &record,
            &Installation {
                manifest: manifest.clone(),
                sha256: stored::sha256(bytes),
                address: address.map(Address::to_string),
            },
        )
    }

    pub fn remove(&self, kind: Kind, name: &str) -> Result<()> {
        let record = self.record(kind, name);
        fs::remove_file(&record).with_context(|| format!("cannot remove {}", record.display()))?;
        // Without its record the component is never loaded again.
        let _ = fs::remove_file(record.with_extension("wasm"));
        Ok(())
    }

    fn records(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut records: Vec<_> = (files.map(|file| file.path()))
            .filter(|path| path.extension() == Some("json".as_ref()))
            .collect();
        records.sort();
        records
    }

    fn record(&self, kind: Kind, name: &str) -> PathBuf {
        self.folder.join(format!("{kind}-{name}.json"))
    }
}
