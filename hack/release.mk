# What a release holds, and the checks of an install that are too slow for CI.

RELEASE_VERSION = $(or $(VERSION),$(shell sed -n 's/^appVersion: //p' charts/allot/Chart.yaml))
HOST_PLATFORM = $(shell go env GOHOSTOS)/$(shell go env GOHOSTARCH)
# A tarball holds one image.
IMAGE_PLATFORMS = $(if $(REPOSITORY),linux/amd64 linux/arm64,linux/$(shell go env GOHOSTARCH))
# Without the C library and the checkout's path, programs run anywhere and come out the same everywhere.
RELEASE_ENV ?= CGO_ENABLED=0 GOFLAGS=-trimpath
DIST ?= dist

release-tool = @go -C hack/release build -buildvcs=false -o "$(CURDIR)/bin/release" . && \
	$(RELEASE_ENV) bin/release -version="$(RELEASE_VERSION)" -dist="$(DIST)"

.PHONY: image release test-install test-peer test-release-tool lint-release-tool

image: ## Build the manager's image into dist, or push it [REPOSITORY=registry.example.com/allot-manager]
	$(release-tool) -platforms="$(or $(PLATFORMS),$(IMAGE_PLATFORMS))" -repository="$(REPOSITORY)" image

release: ## Build an archive, checksums and the krew manifest into dist [VERSION=v1.2.3] [URL=https://...] [PLATFORMS=...]
	$(release-tool) -platforms="$(or $(PLATFORMS),$(HOST_PLATFORM))" -url="$(URL)" archives

test-install: ## Run the demo on binaries from a release archive, and from a clone
	@hack/release/test-install.sh "$(RELEASE_VERSION)"

test-peer: ## Move a cluster from Kueue and back: PEER_BIN=manager PEER_MANIFESTS=manifests.yaml
	PEER_BIN="$(abspath $(PEER_BIN))" PEER_MANIFESTS="$(abspath $(PEER_MANIFESTS))" \
		go test -tags=e2e -count=1 -timeout=40m ./test/peer -v -ginkgo.v

# The tool is a module of its own, to keep registry clients out of the product's, so ./... misses it.
ifndef PKG
test: test-release-tool
lint: lint-release-tool
endif

test-release-tool:
	go -C hack/release test ./...

lint-release-tool:
	@lint=$${GOLANGCI_LINT:-$$($(PINNED) golangci-lint)}; cd hack/release; "$$lint" run ./...
