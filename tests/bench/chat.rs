//! Times a chat under a pseudo-terminal.

use std::time::{Duration, Instant};

use super::support::{Model, Project, Terminal, script};
use super::{ROUNDS, median};

const FLAGS: &[&str] = &["chat", "--mode", "autonomous", "--yes", "--check", "true"];
const TURNS: usize = 500;
const IDLE: Duration = Duration::from_secs(3);

pub fn measure(project: &mut Project) {
    let starts = (0..ROUNDS).map(|_| timed(|| start(project)));
    print("a chat's input appears in the checkout", median(starts));

    let flood = Model::answering(vec![script::run("yes a line of output")]);
    let mut chat = start(project.using(&flood));
    chat.type_keys("flood\r");
    chat.wait_for("│ a line");
    print("a key's echo while a command floods", echo(&mut chat));
    chat.type_keys("\x1b");
    chat.wait_for_ending("x");

    let model = Model::new(|index, _| script::text(&format!("Reply number {index}.")));
    let mut chat = start(project.using(&model));
    let mut turns = Vec::new();
    for number in 0..TURNS {
        if [1, TURNS - 1].contains(&number) {
            print(
                &format!("a key's echo after turn {number}"),
                echo(&mut chat),
            );
        }
        turns.push(timed(|| {
            chat.type_keys("\x15hello\r");
            chat.wait_for_ending(&format!("number {number}.\n\n›"))
        }));
    }
    print(
        "a whole turn, the first 15",
        median(turns[..ROUNDS].to_vec()),
    );
    print(
        "a whole turn, the last 15 of 500",
        median(turns.split_off(TURNS - ROUNDS)),
    );

    std::thread::sleep(IDLE / 10);
    let before = processor_time(&chat);
    std::thread::sleep(IDLE);
    print(
        "processor time of a chat in 3 idle seconds",
        processor_time(&chat).saturating_sub(before),
    );
}

fn start(project: &Project) -> Terminal {
    let mut chat = Terminal::start(project, 80, FLAGS);
    chat.wait_for_ending("›");
    chat
}

/// The slowest of 40 keys.
fn echo(chat: &mut Terminal) -> Duration {
    let key = |count| {
        std::thread::sleep(Duration::from_millis(7));
        timed(|| {
            chat.type_keys("x");
            chat.wait_for_typed(&"x".repeat(count))
        })
    };
    (1..=40).map(key).max().unwrap()
}

fn processor_time(chat: &Terminal) -> Duration {
    let threads = std::fs::read_dir(format!("/proc/{}/task", chat.id())).unwrap();
    let nanoseconds = threads.map(|thread| {
        let figures = std::fs::read_to_string(thread.unwrap().path().join("schedstat")).unwrap();
        figures.split(' ').next().unwrap().parse::<u64>().unwrap()
    });
    Duration::from_nanos(nanoseconds.sum())
}

fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let began = Instant::now();
    let _kept_until_timed = work();
    began.elapsed()
}

fn print(name: &str, time: Duration) {
    println!("{name:44} {time:>10.1?}");
}
