#!/usr/bin/env bash
# Installs the official client and schema of the Agent Client Protocol, a schema validator, and Harbor's runner.
source "$(dirname "$0")/common.bash"

once acp from_npm --ignore-scripts @agentclientprotocol/sdk@2.12.1 ajv@8.17.1

# Harbor's ACP runner is one script, which Harbor copies into a task's container. It needs only the
# protocol's Python SDK, and cannot import 1.1 or later.
once harbor from_pip --no-deps --ignore-requires-python harbor==0.26.0
once harbor-runner from_pip agent-client-protocol==0.12.1
cp "$tools"/harbor/lib/python*/site-packages/harbor/agents/installed/acp_runner.py "$tools/harbor-runner/"
