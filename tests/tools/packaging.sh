#!/usr/bin/env bash
# Installs the tools that build for other systems and make the packages.
source "$(dirname "$0")/common.bash"

once packaging from_pip ziglang==0.15.2 cargo-zigbuild==0.24.1 maturin==1.17.3 wheel==0.48.0
expose packaging/bin cargo-zigbuild maturin wheel
ln -sfn "$tools"/packaging/lib/python*/site-packages/ziglang/zig "$tools/bin/zig"
