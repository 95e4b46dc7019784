//! Mounts an overlay over the project in a command's own namespace.

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{fs, io};

use bstr::ByteSlice;
use rustix::mount::{self, MountFlags};

use crate::effects::platform::Overlay;

/// Empties the overlay's work folder, and returns the options that mount it.
pub(super) fn prepare(overlay: &Overlay, is_in_user_namespace: bool) -> io::Result<CString> {
    overlay.clear_work_folder();
    fs::create_dir(&overlay.work)?;
    // Without `volatile`, unmounting would wait for all the unwritten data of the whole disk.
    let mut options = b"volatile,index=off".to_vec();
    if is_in_user_namespace {
        options.extend(b",userxattr");
    }
    for (name, folder) in [
        ("lower", &overlay.lower),
        ("upper", &overlay.upper),
        ("work", &overlay.work),
    ] {
        options.extend(format!(",{name}dir=").bytes());
        for &byte in folder.as_os_str().as_bytes() {
            options.extend(b",:\\".contains(&byte).then_some(b'\\'));
            options.push(byte);
        }
    }
    Ok(CString::new(options)?)
}

pub(super) fn mount_at(path: &CStr, options: &CStr) -> io::Result<()> {
    Ok(mount::mount(
        c"overlay",
        path,
        c"overlay",
        MountFlags::empty(),
        options,
    )?)
}

/// Whether something is mounted inside `folder`, such as a container's volume. An overlay would not
/// show it.
pub(super) fn holds_mount(folder: &Path) -> bool {
    let start = [folder.as_os_str().as_bytes(), b"/"]
        .concat()
        .replace(b" ", br"\040");
    let mounts = fs::read("/proc/self/mounts").unwrap_or_default();
    let mut points = mounts.lines().filter_map(|line| line.split_str(" ").nth(1));
    points.any(|point| point.starts_with(&start))
}

/// Makes an entry in an upper folder that hides the lower folder's entry of that name.
pub fn hide_in_overlay(path: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, FileType, Mode, mknodat};
    Ok(mknodat(
        CWD,
        path,
        FileType::CharacterDevice,
        Mode::empty(),
        0,
    )?)
}

impl Overlay {
    /// The kernel leaves folders there that not even their owner may enter.
    pub fn clear_work_folder(&self) {
        let mut inner = self.work.clone();
        for name in ["work", "incompat", "volatile"] {
            inner.push(name);
            let _ = fs::set_permissions(&inner, fs::Permissions::from_mode(0o700));
        }
        let _ = fs::remove_dir_all(&self.work);
    }
}
