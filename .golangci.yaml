version: "2"

run:
  build-tags: [integration, e2e]
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [allot.dev/allot]

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exptostd
    - forbidigo
    - ginkgolinter
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - godox
    - intrange
    - loggercheck
    - makezero
    - mirror
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - noctx
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  exclusions:
    warn-unused: false
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^pkg/internal/(quota|model|queue|cache|scheduler)/
      - linters: [forbidigo, gocognit]
        path: _test\.go$

  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocognit:
      min-complexity: 30
    gocritic:
      enabled-checks: [ruleguard]
      settings:
        ruleguard:
          rules: ${base-path}/test/tools/ruleguard/core.go
          failOn: all
    govet:
      enable: [nilness, unusedwrite]
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      checks: [all, -ST1000, -ST1003, -ST1020, -ST1021, -ST1022, -QF1001, -QF1008]
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,*testing.B,testing.TB,github.com/onsi/gomega.Gomega,Gomega"}]
        - name: context-keys-type
        - name: error-return
        - name: errorf
        - name: file-length-limit
          arguments: [{max: 500}]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: unused-parameter
        - name: var-declaration

    # What the core could still reach through the packages that it may import.
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(fmt\.(Print|Scan).*|print|println)$
          msg: the core does no input or output
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTicker|NewTimer|Local|LoadLocation)$
          msg: the core is told the time
        - pattern: ^v1\.Now(Micro)?$
          pkg: ^k8s\.io/apimachinery/
          msg: the core is told the time

    depguard:
      rules:
        # The core is a deterministic state machine. Listing what it may import keeps out
        # API clients, contexts, clocks, locks, loggers, metrics, the OS and randomness.
        core:
          files: ["**/pkg/internal/{quota,model,queue,cache,scheduler}/**", "!$test"]
          list-mode: strict
          allow:
            - bytes$
            - cmp$
            - container/
            - crypto/sha256$
            - encoding/binary$
            - errors$
            - fmt$
            - hash/fnv$
            - iter$
            - maps$
            - math$
            - math/big$
            - math/bits$
            - reflect$
            - slices$
            - sort$
            - strconv$
            - strings$
            - time$ # for the calendar; its clock is forbidden above
            - unique$
            - allot.dev/allot/pkg/internal/cache
            - allot.dev/allot/pkg/internal/model
            - allot.dev/allot/pkg/internal/queue
            - allot.dev/allot/pkg/internal/quota
            - allot.dev/allot/pkg/internal/scheduler
            - github.com/google/btree$
            - k8s.io/api/
            - k8s.io/apimachinery/pkg/api/resource$
            - k8s.io/apimachinery/pkg/apis/meta/v1$
            - k8s.io/apimachinery/pkg/labels$
            - k8s.io/apimachinery/pkg/selection$
            - k8s.io/component-helpers/resource$
            - k8s.io/component-helpers/scheduling/

        product:
          files: ["**/pkg/internal/**", "**/pkg/{cli,client,manager}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/test/, desc: the product does not depend on its tests}]

        auditor:
          files: ["**/test/chaos/audit/**"]
          deny: [{pkg: allot.dev/allot/, desc: the auditor shares no code with what it judges}]

        # The layers, in order. Each rule names those that come before one layer,
        # and so may not import it.
        layer-model:
          files: ["**/pkg/internal/quota/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/model, desc: &one-way a layer imports only the layers before it}]
        layer-queue:
          files: ["**/pkg/internal/{quota,model}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/queue, desc: *one-way}]
        layer-cache:
          files: ["**/pkg/internal/{quota,model,queue}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/cache, desc: *one-way}]
        layer-scheduler-parts:
          files: ["**/pkg/internal/{quota,model,queue,cache}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/scheduler/, desc: *one-way}]
        layer-scheduler:
          files: ["**/pkg/internal/{quota,model,queue,cache}/**", "**/pkg/internal/scheduler/*/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/scheduler$, desc: *one-way}]
        layer-config:
          files: ["**/pkg/internal/{quota,model,queue,cache,scheduler}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/config, desc: *one-way}]
        layer-workload:
          files: ["**/pkg/internal/{quota,model,queue,cache,scheduler,config}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/workload, desc: *one-way}]
        layer-translate:
          files: ["**/pkg/internal/{quota,model,queue,cache,scheduler,config,workload}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/translate, desc: *one-way}]
        layer-usage:
          files: ["**/pkg/internal/{quota,model,queue,cache,scheduler,config,workload,translate}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/usage, desc: *one-way}]
        layer-store:
          files: ["**/pkg/internal/{quota,model,queue,cache,scheduler,config,workload,translate}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/store, desc: *one-way}]
        layer-commit:
          files: ["**/pkg/internal/{quota,model,queue,cache,scheduler,config,workload,translate,store}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/commit, desc: *one-way}]
        layer-kube:
          files: ["**/pkg/internal/{quota,model,queue,cache,scheduler,config,workload,translate,store,commit}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/kube, desc: *one-way}]
        layer-loop:
          files: ["**/pkg/internal/{quota,model,queue,cache,scheduler,config,workload,translate,store,commit,kube}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/loop, desc: *one-way}]
        layer-jobs:
          files: ["**/pkg/internal/{quota,model,queue,cache,scheduler,config,workload,translate,store,commit,kube,loop}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/jobs$, desc: *one-way}]
        layer-jobs-parts:
          files: ["**/pkg/internal/{quota,model,queue,cache,scheduler,config,workload,translate,store,commit,kube,loop}/**", "**/pkg/internal/jobs/*.go", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/jobs/, desc: *one-way}]
        layer-controller-parts:
          files: ["**/pkg/internal/{quota,model,queue,cache,scheduler,config,workload,translate,store,commit,kube,loop,jobs}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/controller/, desc: *one-way}]
        layer-controller:
          files: ["**/pkg/internal/{quota,model,queue,cache,scheduler,config,workload,translate,store,commit,kube,loop,jobs}/**", "**/pkg/internal/controller/*/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/controller$, desc: *one-way}]
        layer-webhook:
          files: ["**/pkg/internal/{quota,model,queue,cache,scheduler,config,workload,translate,store,commit,kube,loop,jobs,controller}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/webhook, desc: *one-way}]
        layer-servers:
          files: ["**/pkg/internal/{quota,model,queue,cache,scheduler,config,workload,translate,usage,store,commit,kube,loop,jobs,controller,webhook}/**", "!$test"]
          deny:
            - {pkg: allot.dev/allot/pkg/internal/certs, desc: *one-way}
            - {pkg: allot.dev/allot/pkg/internal/metrics, desc: *one-way}
            - {pkg: allot.dev/allot/pkg/internal/visibility, desc: *one-way}
        layer-command:
          files:
            - "**/pkg/internal/{quota,model,queue,cache,scheduler,config,workload,translate,store,commit,kube,loop,jobs,controller,webhook,certs,metrics,visibility}/**"
            - "**/pkg/internal/usage/*.go"
            - "**/pkg/manager/**"
            - "!$test"
          deny:
            - {pkg: allot.dev/allot/pkg/internal/display, desc: *one-way}
            - {pkg: allot.dev/allot/pkg/internal/explain, desc: *one-way}
            - {pkg: allot.dev/allot/pkg/internal/lint, desc: *one-way}
            - {pkg: allot.dev/allot/pkg/internal/listing, desc: *one-way}
            - {pkg: allot.dev/allot/pkg/internal/manifest, desc: *one-way}
            - {pkg: allot.dev/allot/pkg/internal/overview, desc: *one-way}
            - {pkg: allot.dev/allot/pkg/internal/preview, desc: *one-way}
            - {pkg: allot.dev/allot/pkg/internal/rehearsal, desc: *one-way}
            - {pkg: allot.dev/allot/pkg/internal/shorthand, desc: *one-way}
            - {pkg: allot.dev/allot/pkg/internal/simulator, desc: *one-way}
            - {pkg: allot.dev/allot/pkg/internal/snapshot, desc: *one-way}
            - {pkg: allot.dev/allot/pkg/internal/trace, desc: *one-way}
            - {pkg: allot.dev/allot/pkg/internal/uninstall, desc: *one-way}
            - {pkg: allot.dev/allot/pkg/internal/usage/statement, desc: *one-way}
