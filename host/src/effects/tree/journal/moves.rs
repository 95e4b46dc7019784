//! Works out what a file holds after some recorded changes, when others have changed it too.

use anyhow::Result;

use super::version::{EntryKind, FileEntry, FileMode, Version};
use crate::base::stored::sha256;
use crate::edit::{MERGE_LIMIT, merge};

/// A file after some moves.
pub struct Moved {
    pub version: Option<Version>,
    /// The content, if it is a merge that no journal holds.
    pub merged: Option<Vec<u8>>,
    /// Whether every move was made. One that meets someone else's lines is left out.
    pub is_complete: bool,
}

/// Makes `moves` on a file that is at `start`. `read` gives the content of `start` and of the versions
/// in the moves. Lines, a mode or an owner that someone else has changed are kept.
pub fn make_moves(
    start: Option<Version>,
    moves: &[FileEntry],
    read: impl Fn(&Version) -> Result<Vec<u8>>,
) -> Result<Moved> {
    let mut file = Moved {
        version: start,
        merged: None,
        is_complete: true,
    };
    let are_alike = |one: &Option<Version>, other: &Option<Version>| {
        Version::are_alike(one.as_ref(), other.as_ref())
    };
    // Moves with nobody else's change between them are merged as one.
    for series in moves.chunk_by(|one, next| are_alike(&one.after, &next.before)) {
        for FileEntry { before, after, .. } in series {
            if are_alike(&file.version, before) {
                (file.version, file.merged) = (
                    keeping_permissions(&file.version, before, after.clone()),
                    None,
                );
            }
        }
        let (from, to) = (&series[0].before, &series[series.len() - 1].after);
        if are_alike(&file.version, to) || are_alike(from, to) {
            continue;
        }
        let merged =
            match [&file.version, from, to].map(|it| it.as_ref().filter(|it| can_merge(it))) {
                [Some(now), Some(from), Some(to)] => {
                    let now = file.merged.clone().map_or_else(|| read(now), Ok)?;
                    merge(&now, &read(from)?, &read(to)?).map(|bytes| (to, bytes))
                }
                _ => None,
            };
        match merged {
            Some((to, bytes)) => {
                let version = Version {
                    sha256: sha256(&bytes),
                    size: bytes.len() as u64,
                    ..to.clone()
                };
                file.version = keeping_permissions(&file.version, from, Some(version));
                file.merged = Some(bytes);
            }
            None => file.is_complete = false,
        }
    }
    file.is_complete |= moves
        .last()
        .is_some_and(|last| are_alike(&file.version, &last.after));
    Ok(file)
}

fn can_merge(version: &Version) -> bool {
    version.kind == EntryKind::File && version.has_content() && version.size <= MERGE_LIMIT as u64
}

/// `next`, with the mode and the owner of `now` where those are not as `expected`.
fn keeping_permissions(
    now: &Option<Version>,
    expected: &Option<Version>,
    mut next: Option<Version>,
) -> Option<Version> {
    if let (Some(now), Some(expected), Some(next)) = (now, expected, &mut next) {
        if let (FileMode::Exact(mode), FileMode::Exact(known)) = (now.mode, expected.mode)
            && mode != known
            && now.kind == next.kind
        {
            next.mode = now.mode;
        }
        if next.owner.is_none() || (now.owner.is_some() && now.owner != expected.owner) {
            next.owner = now.owner;
        }
    }
    next
}
