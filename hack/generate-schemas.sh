#!/usr/bin/env bash
# Copies the CRDs to where the allot command embeds them: go:embed cannot reach above its package.
set -euo pipefail
cd "$(dirname "$0")/.."

rm -f pkg/internal/analysis/manifest/crds/*.yaml
cp config/crd/bases/*.yaml pkg/internal/analysis/manifest/crds/
