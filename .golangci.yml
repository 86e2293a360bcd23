version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - testifylint
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        one-decoder:
          files: ["!**/internal/isa/**"]
          deny:
            - pkg: golang.org/x/arch
              desc: only internal/isa decodes instructions
        bolt-is-a-view:
          files: ["**/internal/binary/**", "**/internal/profile/**", "**/internal/measure/*/*.go"]
          deny:
            - pkg: github.com/pgogate/pgogate/internal/bolt
              desc: the gate's own metrics must not inherit BOLT's blind spots
        # The order of imports, from the last layer of docs/architecture.md to the first. Each denies all that come after it.
        reports:
          files: ["**/internal/report/**", "!$test"]
          deny:
            - &cli {pkg: github.com/pgogate/pgogate/internal/cli, desc: &later "it comes later in the order of imports"}
            - &gate {pkg: github.com/pgogate/pgogate/gate, desc: *later}
        engines:
          files: ["**/internal/engine/**", "**/internal/diff/**", "**/internal/trial/**", "**/internal/workload/**", "**/internal/tracer/**", "**/internal/follow/**", "!$test"]
          deny:
            - *cli
            - *gate
            - &report {pkg: github.com/pgogate/pgogate/internal/report, desc: *later}
        judging:
          files: ["**/internal/audit/**", "**/internal/baseline/**", "**/internal/shift/**", "**/internal/changes/**", "**/internal/verdict/**", "**/internal/diagnose/**", "!$test"]
          deny:
            - *cli
            - *gate
            - *report
            - &engine {pkg: github.com/pgogate/pgogate/internal/engine, desc: *later}
            - &diff {pkg: github.com/pgogate/pgogate/internal/diff, desc: *later}
            - &trial {pkg: github.com/pgogate/pgogate/internal/trial, desc: *later}
            - &workload {pkg: github.com/pgogate/pgogate/internal/workload, desc: *later}
            - &tracer {pkg: github.com/pgogate/pgogate/internal/tracer, desc: *later}
            - {pkg: os, desc: &pure "a verdict follows from the snapshot and the golden alone"}
            - {pkg: github.com/pgogate/pgogate/internal/measure, desc: *pure}
            - {pkg: github.com/pgogate/pgogate/internal/load, desc: *pure}
            - {pkg: github.com/pgogate/pgogate/internal/bolt, desc: *pure}
            - {pkg: github.com/pgogate/pgogate/internal/profile, desc: *pure}
            - {pkg: github.com/pgogate/pgogate/internal/format, desc: *pure}
            - {pkg: github.com/pgogate/pgogate/internal/binary, desc: *pure}
        verdict-before-causes:
          files: ["**/internal/audit/**", "**/internal/baseline/**", "**/internal/shift/**", "**/internal/changes/**", "**/internal/verdict/**", "!$test"]
          deny:
            - &diagnose {pkg: github.com/pgogate/pgogate/internal/diagnose, desc: *later}
        measuring:
          files: ["**/internal/measure/**", "!$test"]
          deny:
            - *cli
            - *gate
            - *report
            - *engine
            - *diff
            - *trial
            - *workload
            - *tracer
            - *diagnose
            - &verdict {pkg: github.com/pgogate/pgogate/internal/verdict, desc: *later}
            - &changes {pkg: github.com/pgogate/pgogate/internal/changes, desc: *later}
            - &shift {pkg: github.com/pgogate/pgogate/internal/shift, desc: *later}
            - &baseline {pkg: github.com/pgogate/pgogate/internal/baseline, desc: *later}
            - &audit {pkg: github.com/pgogate/pgogate/internal/audit, desc: *later}
            - &golden {pkg: github.com/pgogate/pgogate/golden, desc: *later}
        reading:
          files: ["**/internal/binary/**", "**/internal/format/**", "**/internal/profile/**", "**/internal/bolt/**", "**/internal/load/**", "!$test"]
          deny:
            - *cli
            - *gate
            - *report
            - *engine
            - *diff
            - *trial
            - *workload
            - *tracer
            - *diagnose
            - *verdict
            - *changes
            - *shift
            - *baseline
            - *audit
            - *golden
            - &measure {pkg: github.com/pgogate/pgogate/internal/measure, desc: *later}
        ground:
          files: ["**/internal/api/**", "**/internal/metric/**", "**/internal/snapshot/**", "**/internal/branch/**", "**/internal/counts/**", "**/internal/isa/**", "**/internal/fileio/**", "**/internal/symbol/**", "**/internal/toolchain/**", "**/internal/text/**", "**/internal/parallel/**", "**/internal/radix/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/pgogate/pgogate/, desc: *later}
          allow:
            - github.com/pgogate/pgogate/internal/metric
            - github.com/pgogate/pgogate/internal/branch
            - github.com/pgogate/pgogate/internal/isa
            - github.com/pgogate/pgogate/internal/fileio
            - github.com/pgogate/pgogate/internal/symbol
            - github.com/pgogate/pgogate/internal/text
            - github.com/pgogate/pgogate/internal/parallel
        gate-is-a-door:
          files: ["**/gate/*.go", "**/golden/*.go", "!$test"]
          deny:
            - *cli
            - *report
            - {pkg: testing, desc: only gatetest may link the testing package}
    errcheck:
      # Output goes to writers that keep their first error, which is checked once.
      # Readers keep theirs too, and return it from Fail only so that a hint can be added.
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - (*github.com/pgogate/pgogate/internal/fileio.Cursor).Fail
        - (*github.com/pgogate/pgogate/internal/fileio.Lines).Fail
        - (*github.com/pgogate/pgogate/internal/fileio.Error).Hint
    gocognit:
      min-complexity: 25
    misspell:
      mode: restricted
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      # Exact figures are compared on purpose, and a failed assert need not stop a test.
      disable: [float-compare, require-error]
    thelper:
      test: { begin: false }
      benchmark: { begin: false }
      tb: { begin: false, name: false }

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/pgogate/pgogate]
