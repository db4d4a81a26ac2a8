#!/usr/bin/env bash
# Installs Allot outside the checkout in both ways, and has each manager tell the demo's story.
set -euo pipefail
cd "$(dirname "$0")/../.."
version=$1 checkout=$PWD

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

prove() {
	(cd "$1" && ./allot version && ./allot check -f "$checkout/config/samples/1-queues.yaml")
	ALLOT_MANAGER_BIN=$1/allot-manager make demo
}

echo '== From the release archive'
make release VERSION="$version" PLATFORMS= DIST="$scratch/dist"
(cd "$scratch/dist" && shasum -a 256 --check checksums.txt)
mkdir "$scratch/unpacked"
tar -xzf "$scratch"/dist/*.tar.gz -C "$scratch/unpacked"
prove "$scratch/unpacked"

echo '== From a clone of the last commit'
git clone --quiet "file://$PWD" "$scratch/clone"
GOBIN=$scratch/installed go -C "$scratch/clone" install ./cmd/...
rm -rf "$scratch/clone"
prove "$scratch/installed"
