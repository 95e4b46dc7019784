//! Names that differ only by case. Each test holds on any file system, and `.ci/release` runs them
//! on one that ignores case.

use super::*;
use crate::effects::tree::files::Files;
use crate::effects::tree::spelling::ignores_case;

/// Not every file system lets a script ask for another spelling in one step.
const RENAME: &str = "rename() { mv $1 aside; mv aside $2; }";

fn project() -> Repository {
    made_by("mkdir -p src/deep; echo 1 > readme; echo 2 > LICENSE; echo 3 > src/deep/a")
}

fn is_caseless(repository: &Repository) -> bool {
    repository.root.join("README").exists() && repository.root.join("readme").exists()
}

#[test]
fn a_rename_to_another_case_is_undone_and_redone() {
    for script in [
        "rename readme README",
        "rename LICENSE license",
        "rm readme; echo other > ReadMe",
        "rename src SRC",
        "rename src/deep src/Deep; rename src/Deep/a src/Deep/A; echo 4 > src/Deep/b",
        "rm -r src; echo file > Src",
        "rm readme; mkdir README; echo 5 > README/b",
    ] {
        both_ways(|| {
            let repository = project();
            let before = repository.snapshot();
            run(&repository, Author::Run, &format!("{RENAME}; {script}"));
            let after = repository.snapshot();
            assert!(repository.undo().unwrap().conflicts.is_empty(), "{script}");
            assert_eq!(repository.snapshot(), before, "{script}");
            assert!(repository.redo().unwrap().conflicts.is_empty(), "{script}");
            assert_eq!(repository.snapshot(), after, "{script}");
        });
    }
}

#[test]
fn undo_keeps_what_a_person_wrote_under_the_new_spelling() {
    let repository = project();
    let script = format!("{RENAME}; rename readme README; rename src SRC");
    run(&repository, Author::Run, &script);
    sh(&repository, "echo mine > README; echo mine > SRC/b");
    assert!(!repository.undo().unwrap().conflicts.is_empty());
    let texts = ["README", "SRC/b", "src/deep/a"].map(|path| repository.read(path));
    assert_eq!(texts, ["mine\n", "mine\n", "3\n"]);
}

#[test]
fn a_rename_in_a_side_tree_reaches_the_folder() {
    let (side, repository) = (project(), project());
    let mut tree = begin(&side, true);
    let script = format!("{RENAME}; rename readme README; rename src Src");
    watch(&mut tree, &side, Author::Run, &script);
    let saved = tree.saved_changes().unwrap();
    begin(&repository, true).apply_saved(&saved).unwrap();
    assert_eq!(repository.snapshot(), side.snapshot());
}

#[test]
fn a_patch_makes_two_spellings_of_a_name_or_nothing() {
    let repository = project();
    let before = repository.snapshot();
    let changes = ["NEW", "new"].map(|path| repository.change(path, Some(path)));
    let result = begin(&repository, true).apply(&Arc::new(Patch::from_changes(changes.into())));
    if is_caseless(&repository) {
        let error = result.unwrap_err().to_string();
        assert!(error.contains("new and NEW are one name"), "{error}");
        assert_eq!(repository.snapshot(), before);
    } else {
        assert_eq!(
            [repository.read("NEW"), repository.read("new")],
            ["NEW", "new"]
        );
    }
}

#[test]
fn another_spelling_does_not_get_around_the_rules_for_a_file() {
    let repository = project();
    assert_eq!(ignores_case(&repository.root), is_caseless(&repository));
    let workspace = Workspace::alone(repository.root.clone());
    let files = Files::open(&workspace, &[repository.root.join("src/deep/a")]).unwrap();
    let path = files.resolve(&"SRC/deep/A".into()).unwrap();
    assert_eq!(files.is_protected(&path), is_caseless(&repository));
    assert!(files.read_text(&path).is_err());
}
