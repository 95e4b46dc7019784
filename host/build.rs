//! Does at build time what would slow every start.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use sha2::{Digest, Sha256};

const COMPONENTS: &str = "host/builtin";
/// Patterns for the symbols that a small run executes. `tests/bench/hot-functions` writes them.
const HOT_FUNCTIONS: &str = "host/hot-functions.txt";
/// Spares each start the loading of libgcc_s, of which only the unwinder is used.
const STATIC_UNWINDER: &str = "static:-bundle=gcc_eh";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={COMPONENTS}");
    println!("cargo::rerun-if-changed={HOT_FUNCTIONS}");
    let output = PathBuf::from(variable("OUT_DIR"));
    hash_components(&output)?;
    if variable("PROFILE") == "release" && variable("TARGET").ends_with("linux-gnu") {
        let script = format!("-T{}", write_layout(&output)?.display());
        if links_and_runs(&format!("-Clink-arg={script}"), &output)? {
            println!("cargo::rustc-link-arg-bins={script}");
        }
        if links_and_runs(&format!("-l{STATIC_UNWINDER}"), &output)? {
            println!("cargo::rustc-link-lib={STATIC_UNWINDER}");
        }
    }
    Ok(())
}

/// Their digests name them in the compile cache. On a processor without SHA instructions, hashing
/// them in each run would take a sixth of a small one.
fn hash_components(output: &Path) -> io::Result<()> {
    for entry in fs::read_dir(COMPONENTS)? {
        let entry = entry?;
        let digest = hex::encode(Sha256::digest(fs::read(entry.path())?));
        let file = output.join(entry.file_name());
        fs::write(file.with_extension("sha256"), digest)?;
    }
    Ok(())
}

/// A linker script that puts the hot functions side by side. They are an eighth of the code, but
/// left where they fall they make the kernel map most of it.
fn write_layout(output: &Path) -> io::Result<PathBuf> {
    let sections: String = (fs::read_to_string(HOT_FUNCTIONS)?.lines())
        .map(|symbol| format!("*(.text.{symbol} .text.unlikely.{symbol})\n"))
        .collect();
    let script = format!("SECTIONS {{ .text.hot : {{\n{sections}}} }} INSERT BEFORE .text;\n");
    let file = output.join("layout.ld");
    fs::write(&file, script).map(|()| file)
}

/// Tries a flag on an empty program, since not every toolchain takes it: gold and mold read no
/// such script, and one without GCC lacks its unwinder.
fn links_and_runs(flag: &str, output: &Path) -> io::Result<bool> {
    let (source, program) = (output.join("probe.rs"), output.join("probe"));
    fs::write(&source, "fn main() {}")?;
    let users_flags = variable("CARGO_ENCODED_RUSTFLAGS");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc
        .args(users_flags.split_terminator('\x1f'))
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .args([flag, "--target", &variable("TARGET"), "-o"])
        .args([&program, &source]);
    Ok([rustc, Command::new(program)].iter_mut().all(|step| {
        let status = step.stdout(Stdio::null()).status();
        status.is_ok_and(|status| status.success())
    }))
}

/// One that cargo sets.
fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}
