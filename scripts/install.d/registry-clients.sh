#!/usr/bin/env bash
# The package clients that the tests of registries run, besides those that the project tests need.
set -euo pipefail

tools=${FULLSEND_TEST_TOOLS:?}/registry-clients
if [[ ! -x $tools/bin/uv ]]; then
    python3 -m pip install --quiet --target "$tools" uv
fi
if [[ ! -d $tools/node_modules/yarn-berry ]]; then
    npm install --prefix "$tools" --ignore-scripts --no-audit --no-fund --loglevel error \
        pnpm@9 yarn@1 yarn-berry@npm:@yarnpkg/cli-dist@4
fi
