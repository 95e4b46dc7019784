use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::SystemTime;

use tempfile::TempDir;

use super::store::KEPT;
use super::*;

const KEY: &str = "made-up-key-1234";
const FORMAT_1: &str = include_str!("format-1.jsonl");

struct Shelf(TempDir);

impl Shelf {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn store(&self) -> ConversationStore {
        ConversationStore::new(self.0.path(), "/project".as_ref())
    }

    fn start(&self, prompt: &str) -> Transcript {
        let mut transcript = Transcript::new(self.store(), redactor());
        transcript.begin_turn(Some(prompt), "vendor/one".to_owned());
        transcript.append(Message::User(prompt.to_owned()));
        transcript
    }

    fn open(&self, id: &str) -> Result<Transcript> {
        Transcript::open(self.store(), id, redactor())
    }

    fn path(&self, id: &str) -> PathBuf {
        self.0.path().join(format!("conversations/{id}.jsonl"))
    }

    fn holding(text: &str) -> Self {
        let shelf = Self::new();
        fs::create_dir(shelf.0.path().join("conversations")).unwrap();
        fs::write(shelf.path("0123abcd"), text).unwrap();
        shelf
    }
}

fn redactor() -> Arc<Redactor> {
    Arc::new(Redactor::new(true, &[], &[KEY.to_owned()]).0)
}

fn calling(arguments: &str) -> Message {
    Message::Assistant(AssistantTurn {
        text: String::new(),
        tool_calls: vec![ToolCall {
            id: "call-1".to_owned(),
            name: "run".to_owned(),
            arguments: arguments.to_owned(),
        }],
        provider_state: Some(b"signed".to_vec()),
    })
}

/// A letter for each message, which is upper case for a reply that has the vendor's state.
fn shape(transcript: &Transcript) -> String {
    let letter = |message: &Message| match message {
        Message::User(_) => 'u',
        Message::Assistant(turn) if turn.provider_state.is_some() => 'A',
        Message::Assistant(turn) if turn.tool_calls.is_empty() => 't',
        Message::Assistant(_) => 'a',
        Message::ToolResults(_) => 'r',
    };
    transcript.messages().iter().map(letter).collect()
}

#[test]
fn a_conversation_of_format_1_opens_whole() {
    let shelf = Shelf::holding(FORMAT_1);
    assert_eq!(shelf.store().list()[0].title, "hello");
    let mut transcript = shelf.open("0123abcd").unwrap();
    transcript.begin_turn(None, "vendor/one".to_owned());
    assert_eq!(shape(&transcript), "uuArtu");
    assert_eq!(
        Vec::from_iter(transcript.prompts()),
        ["hello", "fix the note"]
    );
    assert!(matches!(transcript.replay(), [.., DisplayItem::Outcome(it)] if it == "verified"));
    let usage = transcript.usage();
    assert_eq!(
        (usage.requests, usage.input_tokens, usage.cost),
        (3, 300, Some(0.75))
    );
    assert!(matches!(transcript.changes(), [it] if it.run == "7" && !it.is_in_place));
}

#[test]
fn a_file_cut_at_any_byte_opens_with_every_call_answered() {
    let header = FORMAT_1.find('\n').unwrap() + 1;
    for end in header..FORMAT_1.len() {
        let shelf = Shelf::holding(&FORMAT_1[..end]);
        let first = shape(&shelf.open("0123abcd").unwrap());
        assert!(
            !first.replace("art", "").contains(['a', 'r']),
            "{first} at {end}"
        );
        assert_eq!(shape(&shelf.open("0123abcd").unwrap()), first);
    }
}

#[test]
fn a_vendors_state_goes_back_only_to_the_model_that_wrote_it() {
    let shelf = Shelf::new();
    let mut transcript = shelf.start("hello");
    transcript.append(calling("{}"));
    transcript.end_turn(&Report::default());
    for (model, expected) in [("vendor/two", "uart"), ("vendor/one", "uArt")] {
        transcript.begin_turn(None, model.to_owned());
        assert_eq!(shape(&transcript), expected);
    }
}

#[test]
fn the_file_is_private_and_masked() {
    let shelf = Shelf::new();
    let mut transcript = shelf.start(&format!("use {KEY}"));
    let content = "password = \"7 plum harbour9\"\n";
    transcript.append(calling(
        &serde_json::json!({ "content": content }).to_string(),
    ));
    let id = transcript.id().to_owned();
    drop(transcript);

    let stored = fs::read_to_string(shelf.path(&id)).unwrap();
    assert!(!stored.contains(KEY) && !stored.contains("plum") && !stored.contains("base64"));
    assert_eq!(
        shelf.path(&id).metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
}

#[test]
fn what_cannot_be_resumed_says_why() {
    let newer = FORMAT_1.replacen("\"format\":1", "\"format\":2", 1);
    let damaged = FORMAT_1.replacen("{\"prompt\"", "{prompt", 1);
    for (text, id, why) in [
        (FORMAT_1, "../../ab", "no conversation"),
        (FORMAT_1, "ffffffff", "no conversation"),
        (&newer, "0123abcd", "newer brass-agent"),
        (&damaged, "0123abcd", "line 2 of"),
    ] {
        let error = Shelf::holding(text).open(id).err().unwrap().to_string();
        assert!(error.contains(why), "{error}");
    }
    let shelf = Shelf::new();
    let held = shelf.start("hello");
    let error = shelf.open(held.id()).err().unwrap().to_string();
    assert!(error.contains("open elsewhere"), "{error}");
}

#[test]
fn the_oldest_conversations_go_unless_they_are_open() {
    let shelf = Shelf::new();
    let (open, closed) = (shelf.start("open"), shelf.start("closed").id().to_owned());
    for id in [open.id(), &closed] {
        let file = fs::File::open(shelf.path(id)).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    (0..KEPT).for_each(|_| drop(shelf.start("more")));
    assert_eq!(shelf.store().list().len(), KEPT + 1);
    assert!(shelf.path(open.id()).exists() && !shelf.path(&closed).exists());
}

#[test]
fn a_conversation_that_cannot_be_stored_goes_on_and_says_so_once() {
    let shelf = Shelf::new();
    fs::write(shelf.0.path().join("conversations"), "").unwrap();
    let mut transcript = shelf.start("hello");
    assert_eq!(shape(&transcript), "u");
    assert!(transcript.take_failure().is_some() && transcript.take_failure().is_none());
}
