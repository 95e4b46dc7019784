//! Journals that earlier builds stored, whole and damaged.

use std::time::{Duration, SystemTime};

use super::*;

const FORMAT_1: &[u8] = include_bytes!("format-1.journal");
const FORMAT_2: &[u8] = include_bytes!("format-2.journal");
const FORMAT_3: &[u8] = include_bytes!("format-3.journal");

/// The files as the stored run left them.
fn with_journal(journal: &[u8]) -> Repository {
    let files = [
        ("run.sh", "two\n", 0o750),
        ("docs/new.md", "# New\n", 0o644),
    ];
    let repository = Repository::with(&files);
    fs::create_dir_all(&repository.state).unwrap();
    fs::write(repository.state.join("000007.journal"), journal).unwrap();
    repository
}

fn original() -> Repository {
    Repository::with(&[("run.sh", "one\n", 0o750), ("gone.txt", "bye\n", 0o600)])
}

#[test]
fn a_stored_journal_of_format_1_is_undone() {
    let repository = with_journal(FORMAT_1);
    let after = repository.snapshot();
    let run = history(&repository.state).unwrap().remove(0);
    assert_eq!(
        (&*run.id, &*run.goal, run.outcome.as_deref()),
        ("7", "tidy up", Some("verified"))
    );
    assert_eq!(
        run.at,
        SystemTime::UNIX_EPOCH + Duration::from_secs(1_790_000_000)
    );
    assert_eq!(run.files, ["docs/new.md", "gone.txt", "run.sh"]);
    repository.undo().unwrap();
    assert_eq!(repository.snapshot(), original().snapshot());
    repository.redo().unwrap();
    assert_eq!(repository.snapshot(), after);
}

#[test]
fn a_rollback_and_an_undo_of_format_1_keep_their_meaning() {
    let line = |json: &str| format!("{:08x} {json}\n", crc32fast::hash(json.as_bytes()));
    let restored = |conflicts| {
        line(&format!(
            r#"{{"record":"restored","keep":0,"conflicts":[{conflicts}]}}"#
        ))
    };
    let undoing = line(r#"{"record":"undoing"}"#);
    for (ending, state) in [
        (restored(""), RunState::Restored),
        (restored(r#""run.sh""#), RunState::Conflicted),
        (undoing.clone(), RunState::Open),
        (undoing + &restored(""), RunState::Undone),
    ] {
        let repository = with_journal(&[FORMAT_1, ending.as_bytes()].concat());
        assert_eq!(repository.states(), [state]);
        assert!(repository.redo().is_none());
    }
}

/// The run's patch is the same as in the format 1 fixture. A check then removed a link and a file
/// with a Latin-1 name.
#[test]
fn a_stored_journal_of_format_2_is_undone() {
    let repository = with_journal(FORMAT_2);
    let run = history(&repository.state).unwrap().remove(0);
    assert_eq!((&*run.goal, run.state), ("tidy up", RunState::Kept));
    assert_eq!(
        run.files,
        ["caf\u{fffd}", "docs/new.md", "gone.txt", "link", "run.sh"]
    );
    assert!(repository.undo().unwrap().conflicts.is_empty());
    let found = repository.snapshot().into_values();
    let found: Vec<_> = found
        .map(|(mode, _, content)| (mode, content.to_string()))
        .collect();
    let expected = [
        (0o100644, "noir\n"),
        (0o100600, "bye\n"),
        (0o120777, "run.sh"),
        (0o100750, "one\n"),
    ];
    assert_eq!(found, expected.map(|(mode, text)| (mode, text.to_owned())));
}

/// A command made the changes of the format 1 fixture, and removed an ignored file.
#[test]
fn a_stored_journal_of_format_3_is_undone() {
    let repository = with_journal(FORMAT_3);
    assert!(repository.undo().unwrap().conflicts.is_empty());
    let files = [
        ("run.sh", "one\n", 0o750),
        ("gone.txt", "bye\n", 0o600),
        ("local.db", "rows\n", 0o644),
    ];
    assert_eq!(repository.snapshot(), Repository::with(&files).snapshot());
}

#[test]
fn a_newer_journal_asks_for_an_upgrade() {
    let repository = with_journal(b"brass-agent journal 4\n");
    let error = history(&repository.state).unwrap_err();
    assert!(format!("{error:#}").contains("upgrade"), "{error:#}");
}

#[test]
fn any_damaged_byte_is_named_or_does_no_harm() {
    for journal in [FORMAT_1, FORMAT_2] {
        let sound = with_journal(journal);
        sound.undo().unwrap();
        let mut named = 0;
        let used = journal.trim_ascii_end().len();
        let mut repository = with_journal(journal);
        for at in 0..=used {
            let mut damaged = journal.to_vec();
            damaged[at] ^= 4;
            fs::write(repository.state.join("000007.journal"), damaged).unwrap();
            let (before, writer) = (repository.snapshot(), repository.writer());
            let undo = || {
                assert!(writer.recover()?.is_none(), "byte {at}");
                writer.carry_out(writer.plan(UndoDirection::Undo)?.unwrap())
            };
            let expected = match undo() {
                Ok(_) => sound.snapshot(),
                Err(error) => {
                    assert!(format!("{error:#}").contains("000007.journal"), "{error:#}");
                    named += 1;
                    before
                }
            };
            assert_eq!(repository.snapshot(), expected, "byte {at}");
            if expected == sound.snapshot() {
                repository = with_journal(journal);
            }
        }
        // The rest are the bytes that the run wrote, which an undo saves anew.
        assert!(named + 20 > used, "{named} of {used}");
    }
}

#[test]
fn a_torn_last_record_is_no_damage_and_is_written_over() {
    for journal in [FORMAT_1, FORMAT_2, FORMAT_3] {
        let torn = format!(
            r#"0badc0de {{"record":"settled","outcome":"{}"#,
            "x".repeat(900)
        );
        let repository = with_journal(&[journal.trim_ascii_end(), b"\n", torn.as_bytes()].concat());
        repository.undo().unwrap();
        assert_eq!(repository.states(), [RunState::Undone]);
    }
}
