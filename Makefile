# Other programs than Go are pinned under test/tools, and built on first use. Older versions of
# Kubernetes (KUBERNETES=1.31) take micromamba, and running the manager's image takes bubblewrap.

SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DEFAULT_GOAL := help
MAKEFLAGS += --no-print-directory

NODES ?= true
IMAGE ?= false
ifdef KUBERNETES
export ALLOT_KUBERNETES := $(KUBERNETES)
endif
PINNED := go run ./test/tools/pinned
GENERATORS := hack/generate-apis.sh $(filter-out hack/generate-apis.sh,$(sort $(wildcard hack/generate-*.sh)))

# Built first, so that progress shows and the time does not count against a test.
NODE_PROGRAMS := kube-controller-manager kube-scheduler kwok
OPERATOR_PROGRAMS := kuberay training-operator mpi-operator jobset lws trainer
prebuild = $(if $(ALLOT_SANDBOX_BIN),,@$(PINNED) cmd/allot-manager etcd kube-apiserver kubectl $(1) >/dev/null)

.PHONY: help demo demo-clusters ui lint-page bench-page sandbox build test test-versions test-e2e test-upgrade bench simulate simulate-bugs chaos soak fuzz promise lint generate verify path

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

# Unless told otherwise, the demo takes the quickest way to a cluster: the ready-built Kubernetes that CI tests,
# and programs that are compiled without optimisation.
ifeq ($(ALLOT_KUBERNETES)$(ALLOT_SANDBOX_BIN),)
ifneq ($(shell command -v micromamba),)
demo ui: export ALLOT_KUBERNETES := 1.31
demo ui: export GOFLAGS := $(GOFLAGS) '-gcflags=all=-N -l -dwarf=false -c=1'
demo ui: export CGO_ENABLED := 0
endif
endif
DEMO_MANAGER = $(if $(ALLOT_MANAGER_BIN)$(filter true,$(IMAGE)),,cmd/allot-manager)

demo: ## Show two teams sharing 8 GPUs, a RayJob, a PyTorchJob and two people taking turns in a throw-away cluster [KUBERNETES=1.31] [IMAGE=true]
	@$(PINNED) $(DEMO_MANAGER) test/sandbox/demo \
		$(if $(ALLOT_SANDBOX_BIN),,etcd kube-apiserver kubectl $(NODE_PROGRAMS) kuberay training-operator) >/dev/null
	@exec bin/sandbox/demo -image="$(IMAGE)"

demo-clusters: ## Show jobs filling two worker clusters, a preemption in only one, and a worker that is lost and returns [KUBERNETES=1.34]
	@$(PINNED) $(DEMO_MANAGER) test/sandbox/demo \
		$(if $(ALLOT_SANDBOX_BIN),,etcd kube-apiserver kubectl $(NODE_PROGRAMS) kuberay training-operator) >/dev/null
	@exec bin/sandbox/demo -clusters

ui: ## Open the page on a throw-away cluster, where four teams' jobs keep arriving, until Ctrl-C [KUBERNETES=1.31]
	@$(PINNED) $(DEMO_MANAGER) cmd/allot test/sandbox/lab $(if $(ALLOT_SANDBOX_BIN),,etcd kube-apiserver $(NODE_PROGRAMS)) >/dev/null
	@exec bin/sandbox/lab

sandbox: ## Run the demo's cluster until Ctrl-C [CLUSTERS=3] [CONFIG=manager.yaml] [NODES=false] [OPERATORS=kuberay,jobset] [KUBERNETES=1.31]
	$(call prebuild)
	@go build -buildvcs=false -ldflags='-s -w' -o bin/sandbox/up ./test/sandbox/up
	@exec bin/sandbox/up -config="$${CONFIG:-}" -nodes="$(NODES)" -clusters="$(or $(CLUSTERS),1)" -operators="$${OPERATORS:-}"

build: ## Build bin/allot-manager and bin/allot [VERSION=v1.2.3]
	go build $(if $(VERSION),-ldflags='-X allot.dev/allot/pkg/internal/runtime/version.release=$(VERSION)' )-o bin/ ./cmd/...

# -count=1, because Go's test cache cannot see the manager that a sandbox builds.
# A suite mostly waits for its cluster, so several run at once even on two cores.
test: ## Run unit tests, and integration tests on a real API server [PKG=./some/...] [KUBERNETES=1.31] [SUITES=4]
	$(call prebuild,helm)
	go test -tags=integration -count=1 -p=$(or $(SUITES),4) -timeout=25m $(or $(PKG),./...)

VERSIONED_TESTS := ./test/integration/... ./test/sandbox/... ./pkg/internal/object/translate

test-versions: ## Run the integration tests on each version of Kubernetes in turn [VERSIONS="1.31 1.32"] [PKG=./some/...]
	@failed=; for version in $(or $(VERSIONS),$$($(PINNED) -versions)); do \
		echo "== Kubernetes $$version"; \
		$(MAKE) test KUBERNETES="$$version" PKG="$(or $(PKG),$(VERSIONED_TESTS))" || failed+=" $$version"; \
	done; \
	[ -z "$$failed" ] || { echo "Failed on Kubernetes$$failed." >&2; exit 1; }

# Only two suites at once, because each runs a whole cluster with its operators.
test-e2e: web/node_modules ## Run jobs to completion on real operators and simulated nodes [PKG=./test/e2e/operators] [SUITES=2]
	$(call prebuild,$(NODE_PROGRAMS) $(OPERATOR_PROGRAMS) helm prometheus promtool cert-manager)
	go test -tags=e2e -count=1 -p=$(or $(SUITES),2) -timeout=35m $(or $(PKG),./test/e2e/... ./test/chaos)

test-upgrade: ## Upgrade from an earlier commit while every kind of job runs: FROM=COMMIT
	$(call prebuild,$(NODE_PROGRAMS) $(OPERATOR_PROGRAMS))
	go test -tags=e2e -count=1 -timeout=25m -v ./test/upgrade -from='$(or $(FROM),$(error name the commit or tag in FROM))'

bench: ## Measure Allot, beside Kueue if PEER_BIN and PEER_MANIFESTS are set [RUNS=3] [ONLY=churn,rest,backlog,deep,answers,engine] [PROFILES=folder]
	$(call prebuild)
	@go build -buildvcs=false -ldflags='-s -w' -o bin/performance ./test/performance
	@exec bin/performance -runs=$(or $(RUNS),3) $(if $(ONLY),-only=$(ONLY) )-profiles="$${PROFILES:-}"

bench-page: web/node_modules ## Time the page's first screen, and how soon it shows a change [WAITING=30000] [QUEUES=100]
	$(call prebuild)
	go test -tags=e2e -count=1 -timeout=1h -v ./test/e2e/ui -run='^$$' -bench=Page -benchtime=1x \
		-waiting=$(or $(WAITING),30000) -queues=$(or $(QUEUES),100)

chaos: ## Audit one cluster, and then three, through crashes and outages [SEEDS=5] [JOBS=1000] [KILLS=20] [WAITING=3000] [ONLY=Fleet] [DISPATCHED=300] [FAULTS=21]
	$(call prebuild,$(NODE_PROGRAMS) jobset)
	go test -tags=e2e -count=1 -timeout=0 -v ./test/chaos -skip=Memory -run='$(ONLY)' -dispatched=$(or $(DISPATCHED),300) -faults=$(or $(FAULTS),21) \
		-seeds=$(or $(SEEDS),5) -jobs=$(or $(JOBS),1000) -kills=$(or $(KILLS),20) -waiting=$(or $(WAITING),3000) -restarts=5

soak: ## Check that the manager's memory stays flat, and that it writes nothing at rest [FOR=30m]
	$(call prebuild,$(NODE_PROGRAMS) jobset)
	go test -tags=e2e -count=1 -timeout=0 -v ./test/chaos -run=Memory -soak=$(or $(FOR),30m)

fuzz: ## Run each fuzz test for a while [TIME=30s] [ONLY=Claim] [WORKERS=1]
	hack/fuzz.sh $(or $(TIME),30s) '$(ONLY)'

promise: ## Add new exported Go API, commands and flags to the lists of what every later release keeps
	go test -tags=integration -count=1 ./test/integration/released -add -ginkgo.focus='lists of interfaces'

simulate: ## Run the manager in simulated clusters where everything fails [SEEDS=10000] [SEED=7] [CLUSTERS=one|many] [FRESH=text] [RACE=true]
	go test -count=1 -timeout=4h -v $(if $(RACE),-race )./pkg/internal/simtest/faults \
		$(if $(SEED)$(FRESH)$(CLUSTERS),-run='(?i)InvariantsHoldIn$(CLUSTERS)') \
		$(if $(SEED),-seed=$(SEED),-seeds=$(or $(SEEDS),500)) $(if $(FRESH),-fresh=$(FRESH))

simulate-bugs: ## Plant three bugs, one at a time, and check that the simulation catches each
	go test -count=1 -timeout=1h -v ./pkg/internal/simtest/faults -run=PlantedBugs -plant

# Each checkout has its own cache. A shared one replays findings under another checkout's paths, where neither
# nolint nor the exclusion of generated files applies.
lint: export GOLANGCI_LINT_CACHE ?= $(CURDIR)/bin/lint-cache
lint: ## Run golangci-lint on all code, tests too [PKG=./some/...]
	@lint=$${GOLANGCI_LINT:-$$($(PINNED) golangci-lint)}; "$$lint" run $(or $(PKG),./...)

lint-page: web/node_modules ## Check the format, the lint rules and the types of the page's source
	npm --prefix web run lint

# Only work on the page takes Node.js: its bundle is committed.
web/node_modules: web/package-lock.json
	npm --prefix web ci
	@touch $@

generate: ## Regenerate API code, CRDs, the client, the dashboard, the install manifests, the reference and the page
	@for script in $(GENERATORS); do echo "$$script"; "$$script"; done

verify: ## Check that generated files and go.mod files are current
	@copy=$$(mktemp -d); trap 'rm -rf "$$copy"' EXIT; \
	tar -c --exclude=./.git --exclude=./bin --exclude=./dist --exclude=node_modules --exclude=test-results . | tar -x -C "$$copy"; \
	$(MAKE) -C "$$copy" generate; \
	diff -ru -x .git -x bin -x dist -x node_modules -x test-results . "$$copy" || { echo 'Generated files are out of date: run "make generate".' >&2; exit 1; }
	@for module in . $(dir $(wildcard test/tools/*/go.mod hack/*/go.mod)); do \
		go -C "$$module" mod tidy -diff || { echo "Run \"go -C $$module mod tidy\"." >&2; exit 1; }; \
	done

path: ## Print the path of a pinned program, building it if need be: TOOL=kubectl
	@$(PINNED) $(TOOL)

include hack/release.mk
