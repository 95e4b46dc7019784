//! Folders whose entries outlast a power cut.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};

use crate::effects::platform::create_private_dir;

/// Creates a private folder that will still be there after a power cut.
pub fn create_synced_folder(folder: &Path) -> Result<()> {
    let missing: Vec<&Path> = folder.ancestors().take_while(|up| !up.exists()).collect();
    create_private_dir(folder).with_context(|| {
        format!(
            "cannot create the journal in {}; set XDG_STATE_HOME to a folder that can be written",
            folder.display()
        )
    })?;
    missing
        .into_iter()
        .filter_map(Path::parent)
        .for_each(sync_folder);
    Ok(())
}

pub fn sync_folder(folder: &Path) {
    // Not every file system can sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}
