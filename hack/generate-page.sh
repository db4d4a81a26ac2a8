#!/usr/bin/env bash
# Writes the page's TypeScript types from the Go types, and builds the bundle that the programs embed.
set -euo pipefail
cd "$(dirname "$0")/.."

make --silent web/node_modules
types=$(go run ./hack/pagetypes)
printf '%s\n' "$types" >web/src/api/types.ts
NODE_ENV=production npm --prefix web run build -- --logLevel=warn

# Vite lists the licences of scripts, but not that of the font.
{
	printf '\n## Inter (OFL-1.1)\n\n'
	cat web/node_modules/@fontsource-variable/inter/LICENSE
} >>pkg/internal/server/web/bundle/assets/licences.txt
