//! The compile cache: whatever state it is in, it costs time and nothing else.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::support::{Model, Output, Project, change_note};

fn with_own_cache() -> (Project, PathBuf) {
    let mut project = Project::new(&[]);
    project.unset("XDG_CACHE_HOME");
    let folder = project.home.join(".cache/brass-agent/compiled");
    (project, folder)
}

/// An entry that was compiled again is a new file.
fn entries(folder: &Path) -> Vec<(PathBuf, u64)> {
    let mut entries: Vec<_> = folder
        .read_dir()
        .unwrap()
        .flatten()
        .map(|file| (file.path(), file.metadata().unwrap().ino()))
        .collect();
    entries.sort();
    entries
}

fn assert_works(project: &Project) {
    project.state(&[], "look").assert_ends("answered", 0);
}

#[test]
fn only_the_plugins_in_use_are_compiled_and_only_once() {
    let (project, folder) = with_own_cache();
    assert_works(&project);
    let first = entries(&folder);
    assert_works(&project);
    assert_eq!((first.len(), entries(&folder)), (2, first.clone()));
}

#[test]
fn an_edit_compiles_three_plugins_once() {
    let model = Model::saying(&[change_note("old", "new")]);
    let (mut project, folder) = with_own_cache();
    project.using(&model).write("package.json", "{}");
    let [first, second] = [(); 2].map(|()| {
        project.write("note.txt", "old\n");
        let edit = ["--apply", "--yes", "change old to new in note.txt"];
        project.run(&edit).assert_code(0);
        entries(&folder)
    });
    assert_eq!((first.len(), second), (3, first));
}

#[test]
fn an_entry_that_is_damaged_swapped_or_open_to_others_is_compiled_again() {
    let (project, folder) = with_own_cache();
    assert_works(&project);
    let spoilers: [fn(&Path, &Path); 4] = [
        |entry, _| fs::write(entry, "").unwrap(),
        |entry, _| {
            let mut bytes = fs::read(entry).unwrap();
            bytes[5000] ^= 1;
            fs::write(entry, bytes).unwrap();
        },
        |entry, other| fs::write(entry, fs::read(other).unwrap()).unwrap(),
        |entry, _| fs::set_permissions(entry, Permissions::from_mode(0o666)).unwrap(),
    ];
    for spoil in spoilers {
        let before = entries(&folder);
        spoil(&before[0].0, &before[1].0);
        assert_works(&project);
        let after = entries(&folder);
        assert!(after[0] != before[0] && after[1] == before[1]);
    }
}

#[test]
fn a_cache_that_cannot_be_written_is_done_without() {
    let (project, _) = with_own_cache();
    fs::write(project.home.join(".cache"), "a file in the folder's place").unwrap();
    assert_works(&project);
}

#[test]
fn a_cache_that_commands_could_write_is_not_used() {
    let scratch = tempfile::tempdir().unwrap();
    let mut project = Project::new(&[]);
    for exposed in [scratch.path().to_owned(), project.dir.join("cache")] {
        assert_works(project.set("XDG_CACHE_HOME", exposed.to_str().unwrap()));
        assert!(!exposed.join("brass-agent/compiled").exists());
    }
}

#[test]
fn runs_may_fill_it_at_once() {
    let (project, folder) = with_own_cache();
    let children: Vec<_> = (0..4)
        .map(|_| project.command(&["--json", "look"]).spawn().unwrap())
        .collect();
    for child in children {
        Output::of(child).assert_ends("answered", 0);
    }
    assert_eq!(entries(&folder).len(), 2);
}

#[test]
fn the_home_folder_as_workspace_keeps_its_cache() {
    let (project, folder) = with_own_cache();
    project
        .state(&["--cwd", project.home.to_str().unwrap()], "look")
        .assert_ends("answered", 0);
    assert_eq!(entries(&folder).len(), 2);
}
