#!/usr/bin/env bash
# Installs llama-server and a small model, for the tests in tests/e2e/llama.rs.
source "$(dirname "$0")/common.bash"

here=$(cd "$(dirname "$0")" && pwd)

convert_model() {
    mkdir -p "$1"
    "$tools/gguf/bin/python" "$here/to_gguf.py" "$2" "$1/model.gguf" >&2
}

once llama.cpp from_conda 'llama.cpp=9222=cpu*'
expose llama.cpp/bin llama-server
once gguf from_pip gguf==0.19.0 huggingface_hub==2.8.0 numpy==2.4.6 safetensors==0.8.0
once language-model convert_model distilbert/distilgpt2
