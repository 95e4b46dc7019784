use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::SystemTime;

use tempfile::TempDir;

use super::store::{CHATS, RUNS};
use super::*;
use crate::base::Workspace;
use crate::config::{Folders, Mode};
use crate::contract::chat::AssistantTurn;
use crate::session::Outcome;

const KEY: &str = "made-up-key-1234";
const ID: &str = "0123abcd";
const MODEL: &str = "openai-compatible/scripted";
const FORMAT_2: &str = include_str!("format-2.jsonl");

struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn holding(text: &str) -> Self {
        let home = Self::new();
        fs::create_dir_all(home.folder().join("conversations")).unwrap();
        fs::write(home.path(ID), text).unwrap();
        home
    }

    fn store(&self, is_interactive: bool) -> ConversationStore {
        ConversationStore::of(
            &Folders::all_in(self.0.path()),
            &workspace(),
            is_interactive,
        )
    }

    fn start_as(&self, is_interactive: bool, prompt: &str) -> Transcript {
        let mut transcript = Transcript::new(self.store(is_interactive), redactor());
        transcript.set_model(MODEL.to_owned());
        transcript.begin_turn(prompt);
        transcript.append(Message::User(prompt.to_owned()));
        transcript
    }

    fn start(&self, prompt: &str) -> Transcript {
        self.start_as(true, prompt)
    }

    fn resume(&self, resume: Resume) -> Result<Transcript> {
        let mut transcript = Transcript::resume(self.store(true), &resume, redactor())?;
        transcript.set_model(MODEL.to_owned());
        Ok(transcript)
    }

    fn open(&self, id: &str) -> Result<Transcript> {
        self.resume(Resume::Id(id.to_owned()))
    }

    fn folder(&self) -> PathBuf {
        Folders::all_in(self.0.path()).of_workspace(&workspace())
    }

    fn path(&self, id: &str) -> PathBuf {
        self.folder().join(format!("conversations/{id}.jsonl"))
    }
}

fn workspace() -> Workspace {
    Workspace::alone("/project".into())
}

fn stored_by_1_1(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/stored-1.1.0");
    fs::read_to_string(format!("{folder}/{name}")).unwrap()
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

/// A letter for each message: user, text, assistant's calls (upper case with the vendor's state), results.
fn shape(messages: &[Message]) -> String {
    let letter = |message: &Message| match message {
        Message::User(_) => 'u',
        Message::Assistant(turn) if turn.provider_state.is_some() => 'A',
        Message::Assistant(turn) if turn.tool_calls.is_empty() => 't',
        Message::Assistant(_) => 'a',
        Message::ToolResults(_) => 'r',
    };
    messages.iter().map(letter).collect()
}

#[test]
fn a_conversation_of_format_1_opens_whole() {
    let home = Home::holding(&stored_by_1_1("chat.jsonl"));
    // The second round reads what the first one converted.
    for _ in 0..2 {
        assert_eq!(home.store(true).list()[0].title, "hello");
        let transcript = home.open(ID).unwrap();
        assert_eq!(shape(&transcript.messages()), "utuArtuuut");
        assert_eq!(shape(&transcript.plain_messages()), "ututuuut");
        assert_eq!(transcript.prompts(), ["hello", "fix the note", "thanks"]);
        let items = transcript.display_items();
        assert!(items.iter().any(|it| matches!(
            it,
            DisplayItem::Outcome {
                outcome: Outcome::Verified,
                ..
            }
        )));
        assert_eq!(
            (transcript.usage().requests, transcript.usage().input_tokens),
            (5, 4 * 1234)
        );
        assert!(
            matches!(&transcript.changes()[..], [it] if it.run == "1" && !it.is_believed_in_place)
        );
    }
}

#[test]
fn the_runs_that_were_kept_for_continue_become_one_conversation() {
    let home = Home::new();
    fs::create_dir_all(home.folder()).unwrap();
    fs::write(
        home.folder().join("conversation.json"),
        stored_by_1_1("conversation.json"),
    )
    .unwrap();
    for _ in 0..2 {
        let transcript = home.resume(Resume::Latest).unwrap();
        assert_eq!(
            transcript.prompts(),
            ["make the note new", "now make it newer"]
        );
        assert_eq!(shape(&transcript.plain_messages()), "utuutu");
        assert!(format!("{:?}", transcript.messages()).contains("+newer"));
        assert_eq!(home.store(true).list().len(), 1);
    }
}

#[test]
fn a_conversation_of_format_2_opens_along_the_path_to_its_last_entry() {
    let transcript = Home::holding(FORMAT_2).open(ID).unwrap();
    let messages = transcript.messages();
    assert_eq!(shape(&messages), "uArtu");
    assert!(!format!("{messages:?}").contains("second attempt"));
    let start = |planner: &str| PlannerStart {
        planner: planner.to_owned(),
        mode: Mode::Propose,
        is_interactive: false,
    };
    assert_eq!(transcript.previous_mode(&start("agent")), Some(Mode::Write));
    assert_eq!(transcript.previous_mode(&start("other")), None);
}

#[test]
fn a_file_cut_at_any_byte_opens_with_every_call_answered() {
    let header = FORMAT_2.find('\n').unwrap() + 1;
    for end in header..FORMAT_2.len() {
        let home = Home::holding(&FORMAT_2[..end]);
        let first = shape(&home.open(ID).unwrap().messages());
        assert!(
            !first.to_lowercase().replace("art", "").contains(['a', 'r']),
            "{first} at {end}"
        );
        assert_eq!(shape(&home.open(ID).unwrap().messages()), first);
    }
}

#[test]
fn a_vendors_state_goes_back_only_to_the_model_that_wrote_it() {
    let home = Home::new();
    let mut transcript = home.start("hello");
    transcript.append(calling("{}"));
    transcript.end_turn(&Report::default(), "");
    for (model, expected) in [("vendor/two", "uart"), (MODEL, "uArt")] {
        transcript.set_model(model.to_owned());
        assert_eq!(shape(&transcript.messages()), expected);
    }
}

#[test]
fn the_file_is_private_and_masked() {
    let home = Home::new();
    let mut transcript = home.start(&format!("use {KEY}"));
    let content = "password = \"7 plum harbour9\"\n";
    transcript.append(calling(
        &serde_json::json!({ "content": content }).to_string(),
    ));
    let path = home.path(transcript.id());
    drop(transcript);

    let stored = fs::read_to_string(&path).unwrap();
    assert!(!stored.contains(KEY) && !stored.contains("plum") && !stored.contains("base64"));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn what_cannot_be_resumed_says_why() {
    let changed = |old, new| FORMAT_2.replacen(old, new, 1);
    for (text, id, why) in [
        (FORMAT_2, "../../ab", "no conversation"),
        (FORMAT_2, "ffffffff", "no conversation"),
        (
            &changed("\"format\":2", "\"format\":3"),
            ID,
            "newer brass-agent",
        ),
        (&changed("\"prompt\"", "prompt"), ID, "line 2 of"),
        (&changed("\"parent\":1", "\"parent\":2"), ID, "line 3 of"),
        (&changed("\"parent\":1", "\"parent\":0"), ID, "line 3 of"),
    ] {
        let error = Home::holding(text).open(id).err().unwrap().to_string();
        assert!(error.contains(why), "{error}");
    }
    let home = Home::new();
    let held = home.start("hello");
    let error = home.open(held.id()).err().unwrap().to_string();
    assert!(error.contains("open elsewhere"), "{error}");
    assert_ne!(
        home.resume(Resume::IdIfFree(held.id().to_owned()))
            .unwrap()
            .id(),
        held.id()
    );
}

#[test]
fn the_oldest_conversations_go_unless_they_are_open() {
    let home = Home::new();
    let (open, closed) = (home.start("open"), home.start("closed").id().to_owned());
    for id in [open.id(), &closed] {
        let file = fs::File::open(home.path(id)).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    (0..CHATS.kept).for_each(|_| drop(home.start("more")));
    assert_eq!(home.store(true).list().len(), CHATS.kept + 1);
    assert!(home.path(open.id()).exists() && !home.path(&closed).exists());
}

#[test]
fn runs_push_out_no_chat_nor_a_run_that_a_chat_went_on_with() {
    let home = Home::new();
    let ids = [true, false].map(|is_chat| home.start_as(is_chat, "old").id().to_owned());
    drop(home.open(&ids[1]).unwrap());
    (0..CHATS.kept + RUNS.kept).for_each(|_| drop(home.start_as(false, "more")));
    assert_eq!(home.store(true).list().len(), RUNS.kept + 2);
    assert!(ids.iter().all(|id| home.open(id).is_ok()));
}

#[test]
fn a_conversation_that_cannot_be_stored_goes_on_and_says_so_once() {
    let home = Home::new();
    fs::create_dir_all(home.folder()).unwrap();
    fs::write(home.folder().join("conversations"), "").unwrap();
    let mut transcript = home.start("hello");
    assert_eq!(shape(&transcript.messages()), "u");
    assert!(transcript.take_failure().is_some() && transcript.take_failure().is_none());
}
