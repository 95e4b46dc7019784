#!/usr/bin/env bash
# Installs Go, unless the system has it.
source "$(dirname "$0")/common.bash"

if ! command -v go >/dev/null; then
    once go from_conda go-nocgo=1.26.3
    expose go/bin go
fi
