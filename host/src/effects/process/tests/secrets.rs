//! What a command sees of the repository's secret files when they are hidden from it.

use super::sandbox::COMMIT;
use super::*;

fn hiding(mut fixture: Fixture) -> Fixture {
    fixture.secrets = Some(SecretFiles::default());
    fixture
}

#[test]
fn keys_cannot_be_opened_and_keep_their_content() {
    let fixtures = [
        Fixture::new(),
        Fixture::new().through_user_namespace(),
        Fixture::new().without_namespaces(),
    ];
    for mut fixture in fixtures {
        fixture.secrets = Some(SecretFiles::new(vec![fixture.path("keys")]));
        for name in ["work/id_rsa", "work/a/b/tls.key", "keys"] {
            fixture.write(name, "made-up");
        }
        fixture.unconfined("ln -s id_rsa alias");
        for name in ["id_rsa", "a/b/tls.key", "../keys", "alias"] {
            fixture.denies(&format!("cat {name}"));
        }
        fixture.confined("echo lost > id_rsa; rm id_rsa; mv a c");
        fixture.denies("cat c/b/tls.key");
        assert_eq!(fixture.unconfined("cat id_rsa").stdout, "made-up");
        fixture.secrets = None;
        fixture.allows("grep -q made-up id_rsa");
    }
}

#[test]
fn a_key_that_is_committed_among_tests_can_be_read() {
    let fixture = hiding(Fixture::new());
    fixture.write("work/tests/tls.key", "made-up");
    fixture.denies("cat tests/tls.key");
    fixture.unconfined("git init -q && git add .");
    fixture.allows("cat tests/tls.key");
}

#[test]
fn a_secret_that_appears_in_a_remembered_folder_is_hidden_too() {
    let fixture = hiding(Fixture::new());
    fixture.write("work/deep/code.js", "");
    std::thread::sleep(Duration::from_secs(3));
    fixture.allows("true");
    fixture.write("work/deep/id_rsa", "made-up");
    fixture.denies("grep -q made-up deep/id_rsa");
}

#[test]
fn installed_packages_keep_their_certificates() {
    let fixture = hiding(Fixture::new());
    for name in [
        ".env/lib/site-packages/certifi/cacert.pem",
        "node_modules/a/root.pem",
    ] {
        fixture.write(&format!("work/{name}"), "public");
        fixture.allows(&format!("grep -q public {name}"));
    }
}

#[test]
fn git_passes_over_a_hidden_file_that_it_tracks() {
    let fixture = hiding(Fixture::new());
    fixture.write("work/id_rsa", "made-up\n");
    fixture.write("work/code", "old\n");
    fixture.unconfined(&format!("git init -q && git add . && {COMMIT}"));
    fixture.write("work/code", "new\n");
    let seen = fixture.confined("git status --short && git diff && git diff HEAD");
    assert!(
        seen.exit_code == 0 && seen.stdout.contains("+new"),
        "{seen:?}"
    );
    assert!(!seen.stdout.contains("id_rsa"), "{seen:?}");
    assert_eq!(
        fixture.unconfined("git ls-files -v id_rsa").stdout,
        "H id_rsa\n"
    );
}

#[test]
fn npm_keeps_its_settings_and_loses_its_written_credentials() {
    let mut fixture = hiding(Fixture::new());
    fixture.sandbox.network = Network::Closed;
    let kept =
        "@a:registry=http://127.0.0.1:9/\nlegacy-peer-deps=true\n//a.test/:_authToken=${EXTRA}\n";
    let dropped = "//b.test/:_authToken=made-up\r\n_auth = \"made-up\"\n; _password=made-up\n\
                   registry=http://me:made-up@127.0.0.1:9/\n";
    fixture.write("work/.npmrc", &format!("\u{feff}{kept}{dropped}"));
    let seen = fixture.confined("cat .npmrc").stdout;
    assert!(seen.contains(kept) && !seen.contains("made-up"), "{seen}");
    assert_eq!(
        fixture.confined("npm config get legacy-peer-deps").stdout,
        "true\n"
    );
    fixture.denies("echo >> .npmrc");
}
