//! Times whole runs against an instant scripted model on loopback: `cargo bench --bench runs`.
//!
//! BRASS_BENCH_TREE names a source tree to ask about, in place of `host/`. With `rg` on
//! PATH, one pass of it over the same tree is timed too. With the argument `ways`, it times each feature in
//! each front end instead.

#[allow(
    dead_code,
    unused_imports,
    reason = "the benchmark uses a part of the module"
)]
#[path = "../e2e/support/mod.rs"]
mod support;

mod chat;
mod ways;

use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::json;
use support::{Model, Project, change_note, script, swap};

const ROUNDS: usize = 15;
const LONG_ROUNDS: usize = 5;
const AUTONOMOUS: &str = "--planner agent --mode autonomous --yes --check true count";
const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn main() {
    if std::env::args().any(|word| word == "ways") {
        return ways::measure();
    }
    println!(
        "{:44} {:>10} {:>9}",
        format!("median of {ROUNDS}"),
        "time",
        "memory"
    );
    edits();
    large_patch();
    step("one step of the agent", &mut Project::new(&[]));
    let tree = std::env::var("BRASS_BENCH_TREE").unwrap_or_else(|_| format!("{ROOT}/host"));
    question(&tree);
    let mut checkout = checkout(&tree);
    suite(&tree);
    large_file();
    large_commit();
    // These come last, since this process keeps their requests, and a child's peak memory starts at its
    // parent's.
    batch();
    plugin_call();
    for count in [100, 1000] {
        fleet(count);
    }
    chat::measure(&mut checkout);
}

fn edits() {
    let model = Model::saying(&[change_note("old", "new")]);
    let mut project = Project::new(&[("package.json", "{}")]);
    project.using(&model);
    let edit = || {
        project.write("note.txt", "old\n");
        project.command(&["--apply", "--yes", "change old to new in note.txt"])
    };
    measure("start and exit (--version)", |_| {
        project.command(&["--version"])
    });
    measure("one-line edit", |_| edit());
    measure("one-line edit, empty compile cache", |round| {
        let mut command = edit();
        command.env(
            "XDG_CACHE_HOME",
            project.home.join(format!("cache-{round}")),
        );
        command
    });
}

fn large_patch() {
    let project = Project::new(&[]);
    let names: Vec<_> = (0..600).map(|number| format!("src/{number}.txt")).collect();
    let patch = project.write_outside(
        "large.diff",
        names
            .iter()
            .map(|name| swap(name, "old", "new"))
            .collect::<String>(),
    );
    measure("patch of 600 files", |_| {
        names.iter().for_each(|name| project.write(name, "old\n"));
        project.command(&["--apply-patch-file", &patch, "--yes"])
    });
}

fn batch() {
    let model = Model::saying(&[change_note("old", "new")]);
    let mut project = Project::new(&[("package.json", "{}"), ("note.txt", "old\n")]);
    project
        .using(&model)
        .write("goals", "change old to new in note.txt\n".repeat(100));
    measure("batch of 100 proposals", |_| {
        project.command(&["--batch-file", "goals"])
    });
}

/// Each repository gets a checked fix and a line in the log. One round, since it is long.
fn fleet(count: usize) {
    let model = Model::saying(&[change_note("old", "new")]);
    let mut project = Project::checked_by("true");
    let names: Vec<_> = (0..count).map(|number| format!("r{number}")).collect();
    for name in &names {
        project.write(&format!("{name}/.git/HEAD"), "");
        project.write(&format!("{name}/note.txt"), "old\n");
        project.write(&format!("{name}/check.sh"), "grep -qx new note.txt");
    }
    let items: Vec<_> = names.iter().map(|name| json!({ "cwd": name })).collect();
    project.using(&model).write("all", json!(items).to_string());
    let flags = [
        "--batch-file",
        "all",
        "--batch-log",
        "log",
        "--apply",
        "--yes",
        "renew the note",
    ];
    report(
        &format!("batch of {count} repositories, once"),
        run(project.command(&flags)),
    );
}

/// `plugin test` feeds a provider seven bytes a call, so a long reply less a short one is calls alone.
fn plugin_call() {
    const CALLS: u32 = 100_000;
    let project = Project::new(&[]);
    let component = format!("{ROOT}/host/builtin/provider-openai-compatible.wasm");
    let [few, many] = [0, CALLS].map(|calls| {
        project.write(
            "response",
            ": idle\n".repeat(calls as usize) + &support::Answer::chat("Done.").body,
        );
        sample(|_| project.command(&["plugin", "test", &component, "."])).0
    });
    println!(
        "{:44} {:>10.2?}",
        "one call into a plugin",
        many.saturating_sub(few) / CALLS
    );
}

/// The median time from one request to the next, while the model runs a command in each.
fn step(name: &str, project: &mut Project) {
    const STEPS: usize = 50;
    let (arrived, arrivals) = mpsc::channel();
    let model = Model::new(move |index, _| {
        arrived.send(Instant::now()).unwrap();
        match index {
            ..STEPS => script::run(&format!("echo {index}")),
            _ => script::text("Done."),
        }
    });
    let flags = Vec::from_iter(AUTONOMOUS.split(' '));
    let (_, peak) = run(project.using(&model).command(&flags));
    let arrivals: Vec<_> = arrivals.try_iter().collect();
    let steps = arrivals.windows(2).map(|pair| pair[1] - pair[0]);
    report(name, (median(steps), peak));
}

fn shell(project: &Project, script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]).current_dir(&project.dir);
    command.env_clear().envs(&project.env);
    command
}

/// A repository whose one commit holds what `script` makes.
fn repository(script: &str) -> Project {
    let project = Project::new(&[]);
    let config = "[user]\nname = bench\nemail = bench@example.com\n[gc]\nauto = 0\n";
    project.write_outside("home/.gitconfig", config);
    let commit = "git init -q && git add -A && git commit -qm start";
    run(shell(&project, &format!("{script} && {commit}")));
    project
}

fn copy_of(tree: &str) -> Project {
    repository(&format!("cp -R {}/. .", shlex::try_quote(tree).unwrap()))
}

/// A run in which the model has one command run.
fn running(project: &mut Project, line: String) -> (Model, Command) {
    let model = Model::new(move |index, _| match index {
        0 => script::run(&line),
        _ => script::text("Done."),
    });
    let flags = Vec::from_iter(AUTONOMOUS.split(' '));
    let command = project.using(&model).command(&flags);
    (model, command)
}

/// BRASS_BENCH_SUITE is a command that runs tests in the tree.
fn suite(tree: &str) {
    let Ok(line) = std::env::var("BRASS_BENCH_SUITE") else {
        return println!("a test suite: BRASS_BENCH_SUITE is not set");
    };
    let mut project = copy_of(tree);
    run(shell(&project, &line));
    // The two take turns, so that a slow minute of the machine hits both.
    let rounds = (0..LONG_ROUNDS).map(|_| {
        let (_model, command) = running(&mut project, line.clone());
        (run(shell(&project, &line)), run(command))
    });
    let (alone, hosted): (Vec<_>, Vec<_>) = rounds.unzip();
    report("a test suite, alone", median(alone));
    report("a run in which the model runs it", median(hosted));
}

fn large_file() {
    let mut project = repository("touch a && head -c 450M /dev/urandom > ../large");
    let rounds = (0..LONG_ROUNDS).map(|_| {
        let (_model, command) = running(&mut project, "cp ../large copy".to_owned());
        [shell(&project, "cp ../large copy"), command].map(|command| {
            run(shell(&project, "rm -f copy && sync"));
            run(command)
        })
    });
    let (alone, hosted): (Vec<_>, Vec<_>) = rounds.map(|[a, b]| (a, b)).unzip();
    report("a copy of a 450 MB file", median(alone));
    report("a run in which the model copies it", median(hosted));
}

fn large_commit() {
    let project = repository("for n in $(seq 1000); do echo old > $n.txt; done");
    // New content each time, so that git has not stored it before.
    let patch = |flags: &[&str]| {
        run(shell(
            &project,
            "git reset -q --hard $(git rev-list --max-parents=0 HEAD)",
        ));
        let new = |number| {
            swap(
                &format!("{number}.txt"),
                "old",
                &fastrand::u64(..).to_string(),
            )
        };
        let file = project.write_outside("large.diff", String::from_iter((1..=1000).map(new)));
        project.command(&[&["--apply-patch-file", &file, "--yes"], flags].concat())
    };
    measure("patch of 1,000 files", |_| patch(&[]));
    measure("git commit of it", |_| {
        run(patch(&[]));
        shell(&project, "git commit -qam change")
    });
    measure("the same patch with --commit", |_| patch(&["--commit"]));
}

fn checkout(tree: &str) -> Project {
    let mut project = copy_of(tree);
    measure("git status in a checkout of it", |_| {
        shell(&project, "exec git status --porcelain")
    });
    step("one step of the agent there", &mut project);
    project
}

fn question(tree: &str) {
    let goal =
        "QuerySet.bulk_create() crashes on mixed case columns in unique_fields and update_fields";
    let model = Model::saying(&["No idea."]);
    let mut project = Project::new(&[]);
    project.using(&model);
    measure("question about a source tree", |_| {
        project.command(&[
            "--mode",
            "read-only",
            "--no-discover-workspace",
            "--cwd",
            tree,
            goal,
        ])
    });
    if Command::new("rg").arg("--version").output().is_err() {
        return println!("one ripgrep pass over it: rg is not on PATH");
    }
    measure("one ripgrep pass over it", |_| {
        let mut command = Command::new("rg");
        command.args(["-ic", "bulk_create|unique_fields", tree]);
        command
    });
}

fn measure(name: &str, prepare: impl FnMut(usize) -> Command) {
    report(name, sample(prepare));
}

fn report(name: &str, (time, kibibytes): (Duration, i64)) {
    println!("{name:44} {time:>10.1?} {:>5} MiB", kibibytes / 1024);
}

/// The median time and peak memory, after one round to warm up. Preparing is not timed.
fn sample(mut prepare: impl FnMut(usize) -> Command) -> (Duration, i64) {
    run(prepare(0));
    let (times, peaks): (Vec<_>, Vec<_>) = (1..=ROUNDS).map(|round| run(prepare(round))).unzip();
    (median(times), median(peaks))
}

fn median<T: Ord>(values: impl IntoIterator<Item = T>) -> T {
    let mut values = Vec::from_iter(values);
    values.sort_unstable();
    values.swap_remove(values.len() / 2)
}

#[allow(
    clippy::zombie_processes,
    reason = "wait4 reaps it, and alone reports its memory"
)]
fn run(mut command: Command) -> (Duration, i64) {
    let began = Instant::now();
    let child = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut status = 0;
    // SAFETY: `rusage` is plain data, and both pointers are to live locals.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
        usage
    };
    assert_eq!(status, 0, "{command:?} failed");
    (began.elapsed(), usage.ru_maxrss)
}
