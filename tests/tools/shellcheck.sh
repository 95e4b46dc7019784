#!/usr/bin/env bash
# Installs the linter of shell scripts, which actionlint also runs on a workflow's steps.
source "$(dirname "$0")/common.bash"

once shellcheck from_conda shellcheck=0.10.0
expose shellcheck/bin shellcheck
