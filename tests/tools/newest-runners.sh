#!/usr/bin/env bash
# Installs the newest release of each test runner whose report is read, with a Node that they accept.
# They stay off PATH, where runners.sh puts older releases.
source "$(dirname "$0")/common.bash"

once newest-node from_conda nodejs=24
PATH=$tools/newest-node/bin:$PATH once newest-runners from_npm \
    jest@30.5.2 vitest@5.1.2 mocha@12.0.3 ava@8.6.0 tape@5.12.0

once cmake from_pip cmake==4.5.2
expose cmake/bin cmake ctest

if ! command -v cargo-nextest >/dev/null; then
    once nextest from_conda cargo-nextest
    expose nextest/bin cargo-nextest
fi
