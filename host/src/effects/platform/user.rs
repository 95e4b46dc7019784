//! The user's private folders, and answers typed at the terminal.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::FileType;
use rustix::io::Errno;

use crate::base::Cancel;

const MAX_ANSWER_BYTES: usize = 4096;

/// Creates a folder and its missing parents so that only the user can enter them.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Whether the user owns `path` and nobody else may write to it.
pub fn is_private(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| {
        metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0
    })
}

/// Whether standard input has text for us, or will have. An editor or a harness leaves it open and
/// silent, and must not be waited for.
pub fn has_piped_input() -> bool {
    let input = io::stdin();
    let Ok(stat) = rustix::fs::fstat(&input) else {
        return false;
    };
    let is_ready = || {
        poll(
            &mut [PollFd::new(&input, PollFlags::IN)],
            Some(&Timespec::default()),
        )
        .is_ok_and(|count| count > 0)
    };
    match FileType::from_raw_mode(stat.st_mode) {
        // A shell's `while read` loop has read the start of its file, and needs the rest.
        FileType::RegularFile => rustix::fs::tell(&input) == Ok(0),
        // The writer may end between the first two looks.
        FileType::Fifo => {
            is_ready() || super::system::is_fed_by_pipeline(stat.st_ino) || is_ready()
        }
        FileType::Socket => is_ready(),
        _ => false,
    }
}

/// A line from standard input without its ending, or `None` at the end of input or once cancelled.
pub fn read_answer(cancel: &Cancel) -> Option<String> {
    read_line(io::stdin().as_fd(), cancel)
}

/// Reads byte by byte, because a buffer would hide the next answer from `poll`.
fn read_line(input: BorrowedFd, cancel: &Cancel) -> Option<String> {
    let timeout = Timespec::try_from(Cancel::POLL_INTERVAL).ok()?;
    let mut line = Vec::new();
    while !cancel.is_set() {
        match poll(&mut [PollFd::new(&input, PollFlags::IN)], Some(&timeout)) {
            Ok(0) | Err(Errno::INTR) => continue,
            Ok(_) => {}
            Err(_) => return None,
        }
        let mut byte = [0];
        match rustix::io::read(input, &mut byte) {
            Ok(0) if line.is_empty() => return None,
            Ok(count) if count == 0 || byte == *b"\n" => {
                let answer = String::from_utf8_lossy(&line);
                return Some(answer.trim_end_matches('\r').to_owned());
            }
            Ok(_) if line.len() < MAX_ANSWER_BYTES => line.extend(byte),
            Err(Errno::INTR | Errno::AGAIN) => {}
            Ok(_) | Err(_) => return None,
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_folder_is_private_until_others_may_write() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("deep/er");
        assert!(!is_private(&folder));
        create_private_dir(&folder).unwrap();
        assert!(is_private(&folder));
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o770)).unwrap();
        assert!(!is_private(&folder));
    }

    #[test]
    fn answers_come_one_line_at_a_time() {
        let (reader, mut writer) = io::pipe().unwrap();
        writer.write_all(b"yes\r\n\nno").unwrap();
        drop(writer);
        let answers: Vec<_> =
            std::iter::from_fn(|| read_line(reader.as_fd(), &Cancel::default())).collect();
        assert_eq!(answers, ["yes", "", "no"]);
    }
}
