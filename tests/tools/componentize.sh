#!/usr/bin/env bash
# Installs the compilers that turn JavaScript and Python plugins into components.
source "$(dirname "$0")/common.bash"

once jco from_npm @bytecodealliance/jco@1.42.0
expose jco/node_modules/.bin jco

once componentize-py from_pip componentize-py==0.25.1
expose componentize-py/bin componentize-py
