#!/usr/bin/env bash
# Generates pkg/client from the API's Go types and CRDs.
set -euo pipefail
cd "$(dirname "$0")/.."

tool() { "$(go -C test/tools/codegen tool -n "$1")" "${@:2}"; }

module=allot.dev/allot
client=$module/pkg/client
versions=(allot/v1alpha1 kueue/v1beta1 kueue/v1beta2)
packages=("${versions[@]/#/$module/apis/}")

generate() {
	local generator=$1 folder=$2
	rm -rf "pkg/client/$folder"
	tool "$generator" --output-dir "pkg/client/$folder" --output-pkg "$client/$folder" "${@:3}"
}

models=$(mktemp)
trap 'rm -f "$models"' EXIT
tool crdmodels config/crd/bases/*.yaml >"$models"

core=k8s.io/api/core/v1
applied=k8s.io/client-go/applyconfigurations/core/v1
generate applyconfiguration-gen applyconfiguration --openapi-schema "$models" \
	--external-applyconfigurations "$core.PodTemplateSpec:$applied,$core.Taint:$applied,$core.Toleration:$applied" \
	"${packages[@]}"
generate client-gen clientset --clientset-name versioned --apply-configuration-package "$client/applyconfiguration" \
	--input-base "$module/apis" "${versions[@]/#/--input=}"
generate lister-gen listers "${packages[@]}"
generate informer-gen informers --versioned-clientset-package "$client/clientset/versioned" \
	--listers-package "$client/listers" "${packages[@]}"
