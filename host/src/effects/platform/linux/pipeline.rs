//! Finds the command before us in a shell's pipeline.

use std::fs;
use std::path::Path;

use rustix::process::getpgrp;

/// Whether a process of our own group has the pipe with this inode as its standard output.
pub fn is_fed_by_pipeline(inode: u64) -> bool {
    let (group, pipe) = (getpgrp().as_raw_nonzero().get(), format!("pipe:[{inode}]"));
    let feeds_us = |entry: fs::DirEntry| {
        let process = entry.file_name().to_str()?.parse().ok()?;
        // SAFETY: the call takes no pointer. A kernel thread has group 0, which rustix cannot return.
        (unsafe { libc::getpgid(process) } == group).then_some(())?;
        fs::read_link(entry.path().join("fd/1"))
            .ok()
            .filter(|output| output == Path::new(&pipe))
    };
    fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .find_map(feeds_us)
        .is_some()
}
