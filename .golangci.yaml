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
    - lll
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
        path-except: ^pkg/internal/engine/
      - linters: [lll]
        path-except: ^(pkg|cmd)/
      - linters: [forbidigo, gocognit, lll]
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
          rules: ${base-path}/test/tools/ruleguard/*.go
          failOn: all
    govet:
      enable: [nilness, unusedwrite]
    lll:
      line-length: 120
      tab-width: 4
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

    # What the engine could still reach through the packages that it may import.
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(fmt\.(Print|Scan).*|print|println)$
          msg: the engine does no input or output
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTicker|NewTimer|Local|LoadLocation)$
          msg: the engine is told the time
        - pattern: ^v1\.Now(Micro)?$
          pkg: ^k8s\.io/apimachinery/
          msg: the engine is told the time

    depguard:
      rules:
        # The engine is a deterministic state machine. Listing what it may import keeps out
        # API clients, contexts, clocks, locks, loggers, metrics, the OS and randomness.
        engine:
          files: ["**/pkg/internal/engine/**", "!$test"]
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
            - allot.dev/allot/pkg/internal/engine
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

        manager:
          files: ["**/pkg/manager/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/command, desc: the manager does not depend on the command line}]

        auditor:
          files: ["**/test/chaos/audit/**"]
          deny: [{pkg: allot.dev/allot/, desc: the auditor shares no code with what it judges}]

        # A top folder of pkg/internal imports only those above it, in this order:
        #   engine, object, runtime, controller, history, analysis, server, command, simtest.
        # depguard knows no order, so each entry keeps one folder out of those above it.
        above-object:
          files: ["**/pkg/internal/engine/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/object, desc: &order a top folder imports only those above it}]
        above-runtime:
          files: ["**/pkg/internal/{engine,object}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/runtime, desc: *order}]
        above-controller:
          files: ["**/pkg/internal/{engine,object,runtime}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/controller, desc: *order}]
        above-history:
          files: ["**/pkg/internal/{engine,object,runtime,controller}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/history, desc: *order}]
        above-analysis:
          files: ["**/pkg/internal/{engine,object,runtime,controller,history}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/analysis, desc: *order}]
        above-server:
          files: ["**/pkg/internal/{engine,object,runtime,controller,history,analysis}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/server, desc: *order}]
        above-command:
          files: ["**/pkg/internal/{engine,object,runtime,controller,history,analysis,server}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/command, desc: *order}]
        above-simtest:
          files: ["**/pkg/internal/{engine,object,runtime,controller,history,analysis,server,command}/**", "!$test"]
          deny: [{pkg: allot.dev/allot/pkg/internal/simtest, desc: *order}]
