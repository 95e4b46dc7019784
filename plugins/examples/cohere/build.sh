#!/bin/sh
# Builds cohere.wasm. The compiler is installed into .venv unless PATH has it.
set -eu
cd "$(dirname "$0")"
PATH="$PWD/.venv/bin:$PATH"
if ! command -v componentize-py >/dev/null; then
    python3 -m venv .venv
    .venv/bin/pip install --quiet componentize-py==0.25.1
fi
componentize-py --wit-path ../../../wit --world provider-plugin componentize provider --output cohere.wasm
