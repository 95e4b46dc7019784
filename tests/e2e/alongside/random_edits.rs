//! A seeded property: whatever a second process saves during a run is neither lost nor committed.

use std::process::Command;
use std::sync::{Arc, Mutex};

use fastrand::Rng;

use super::*;

const SEEDS: u64 = 12;
const FILES: [&str; 5] = [
    "tracked.txt",
    "src/tracked.txt",
    "src/new.txt",
    "made/new.txt",
    "local.db",
];
const MARK: &str = "by-the-person";

/// Saves a numbered line to one file after another, in the ways that editors do, and logs each.
fn editor(random: &mut Rng) -> String {
    let save = |_| {
        let file = random.choice(FILES).unwrap();
        let ways = [
            format!("echo $line >> {file}"),
            format!("text=$(cat {file}; echo $line); echo \"$text\" > {file}"),
            format!("(cat {file}; echo $line) > ../swap; mv ../swap {file}"),
        ];
        let (way, wait) = (random.choice(ways).unwrap(), random.u32(..8));
        format!(
            "n=$((n + 1)); line={MARK}-$n.; [ -e ../stop ] && exit
            until mkdir -p made && touch {file}; do :; done; {way}
            echo {file} $line >> ../log; sleep 0.00{wait}\n"
        )
    };
    format!("while :; do {} done", String::from_iter((0..40).map(save)))
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn no_byte_of_a_second_process_is_lost_or_committed() {
    for seed in 0..SEEDS {
        let mut random = Rng::with_seed(seed);
        let shared = String::from_iter((0..20).map(|number| format!("line {number}\n")));
        let mut project = committed(&[
            (".gitignore", "*.db\n"),
            ("check.sh", "sleep 0.03; grep -qx new note.txt"),
            ("tracked.txt", "\n"),
            ("src/tracked.txt", "\n"),
            ("shared.txt", &shared),
        ]);
        project.configure(json!({ "patchQuality": { "enabled": false } }));
        git(&project, "commit -qam settings");
        let mut steps = vec![
            run("mkdir -p made; echo run > made/run.txt; sleep 0.03"),
            run("sleep 0.02; echo run > src/run.txt; cat tracked.txt; sleep 0.02"),
            run("sed -i 's/^line 0$/first/' shared.txt"),
            call(
                "edit_file",
                json!({ "path": "shared.txt", "old": "line 5\n", "new": "fifth\n" }),
            ),
            run("sh check.sh"),
        ];
        random.shuffle(&mut steps);
        let (ending, outcome) = match seed % 3 {
            0 => (edit("old", "new"), "verified"),
            1 => (edit("old", "wrong"), "rolled-back"),
            _ => (give_up(), "gave-up"),
        };
        steps.push(ending);

        // In the file that both change, the person saves while the model thinks.
        let (path, in_shared) = (
            project.dir.join("shared.txt"),
            Arc::new(Mutex::new(String::new())),
        );
        let (saves, saved) = (random.u32(1..64), Arc::clone(&in_shared));
        let model = Model::new(move |index, _| {
            if index < 6 && saves >> index & 1 == 1 {
                let line = format!("{MARK}-shared-{index}\n");
                std::fs::write(&path, std::fs::read_to_string(&path).unwrap() + &line).unwrap();
                saved.lock().unwrap().push_str(&line);
            }
            steps.get(index).cloned().unwrap_or_else(|| text("Done."))
        });
        let mut person = Command::new("sh");
        let mut person = person
            .args(["-c", &editor(&mut random)])
            .current_dir(&project.dir)
            .spawn()
            .unwrap();
        let output = Output::of(start(&mut project, &model, &["--commit"]));
        let later = [["undo", "--yes"], ["redo", "--yes"], ["undo", "--yes"]];
        let later = later.map(|args| project.run(&args).text());
        project.write_outside("stop", "");
        person.wait().unwrap();

        let context = format!(
            "seed {seed}: {}{}\n{later:?}",
            output.stderr,
            output.summary()
        );
        // No result holds for files that never stop changing.
        let is_outrun = outcome == "verified" && output.summary().contains("saved each time");
        assert_eq!(
            output.json()["outcome"],
            if is_outrun { "applied" } else { outcome },
            "{context}"
        );
        let log = project.read("../log");
        assert!(log.lines().count() > 5, "{context}");
        for (file, line) in log.lines().filter_map(|it| it.split_once(' ')) {
            assert!(
                project.read(file).contains(line),
                "{file} lost {line}, {context}"
            );
        }
        assert_eq!(
            project.read("shared.txt"),
            shared + &in_shared.lock().unwrap(),
            "{context}"
        );
        assert!(
            !project.has("made/run.txt") && !project.has("src/run.txt"),
            "{context}"
        );
        let history = git(&project, "log --all --patch");
        assert!(!history.contains(MARK), "{history}\n{context}");
        assert_eq!(
            history.contains("+fifth"),
            outcome == "verified",
            "{context}"
        );
    }
}
