//! Lets a keeper find every descendant on Linux. All but [`can_list`] runs after a fork.

use std::ffi::CStr;

use rustix::fs::{Access, Mode, OFlags};
use rustix::process::{self, Pid, Signal};

const CHILDREN: &CStr = c"/proc/thread-self/children";

pub(super) fn can_list() -> bool {
    rustix::fs::access(CHILDREN, Access::READ_OK).is_ok()
}

/// Makes this process the parent of any descendant whose own parent dies.
pub fn adopt_orphans() {
    // Neither failure is a reason not to run the command: its process group is still ended.
    let _ = process::set_child_subreaper(Some(process::getpid()));
    // Under another name, the keeper survives a `killall` of ours and can clean up after it.
    let _ = rustix::thread::set_name(c"command-keeper");
}

pub fn die_with_parent() {
    let _ = process::set_parent_process_death_signal(Some(Signal::KILL));
}

/// Kills direct children. Their ids cannot be reused meanwhile, since only the caller reaps them.
pub fn kill_children() {
    let Ok(list) = rustix::fs::open(CHILDREN, OFlags::RDONLY, Mode::empty()) else {
        return;
    };
    let mut buffer = [0_u8; 4096];
    let mut id = 0_i32;
    while let Ok(count @ 1..) = rustix::io::read(&list, &mut buffer) {
        for byte in buffer.iter().take(count) {
            if byte.is_ascii_digit() {
                id = id.saturating_mul(10).saturating_add(i32::from(byte - b'0'));
            } else if let Some(child) = Pid::from_raw(std::mem::take(&mut id)) {
                let _ = process::kill_process(child, Signal::KILL);
            }
        }
    }
}

/// Returns whether the kernel could do it in one call.
///
/// # Safety
/// Nothing may use those descriptors afterwards.
pub unsafe fn close_all_but_stdin() -> bool {
    // SAFETY: the call takes no pointer, and the caller vouches for the descriptors.
    unsafe { libc::syscall(libc::SYS_close_range, 1_u32, u32::MAX, 0_u32) == 0 }
}
