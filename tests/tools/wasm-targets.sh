#!/usr/bin/env bash
# Installs Rust's WebAssembly targets: one for the built-in plugins, one for those of other authors.
source "$(dirname "$0")/common.bash"

has_target() {
    [[ -d $(rustc --print sysroot)/lib/rustlib/$1 ]]
}

add_target() {
    has_target "$1" || rustup target add "$1"
}

# A target's library fits one compiler only, so conda-forge's comes with its own toolchain.
if ! add_target wasm32-unknown-unknown; then
    once rust from_conda rust=1.96.0 rust-std-wasm32-unknown-unknown=1.96.0
    expose rust/bin cargo cargo-clippy cargo-fmt clippy-driver rustc rustdoc rustfmt
fi

if ! add_target wasm32-wasip2; then
    echo "Only rustup has wasm32-wasip2. Without it, the tests that build Rust examples fail." >&2
fi
