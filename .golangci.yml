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
        measuring-sees-no-golden:
          files: ["**/internal/measure/**", "**/internal/metric/**", "**/internal/bolt/**", "!$test"]
          deny:
            - pkg: github.com/pgogate/pgogate/golden
              desc: a snapshot must not depend on a baseline
            - pkg: github.com/pgogate/pgogate/internal/baseline
              desc: a snapshot must not depend on a baseline
        comparing-is-pure:
          files: ["**/internal/baseline/**", "**/internal/changes/**", "**/internal/verdict/**", "**/internal/diagnose/**", "**/internal/audit/**", "!$test"]
          deny:
            - pkg: os
              desc: a verdict follows from the snapshot and the golden alone
            - pkg: github.com/pgogate/pgogate/internal/measure
              desc: a verdict follows from the snapshot and the golden alone
            - pkg: github.com/pgogate/pgogate/internal/binary
              desc: a verdict follows from the snapshot and the golden alone
        gate-without-testing:
          files: ["**/gate/*.go", "**/golden/*.go", "!$test"]
          deny:
            - pkg: testing
              desc: only gatetest may link the testing package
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
  exclusions:
    rules:
      # These two fields are deprecated for users, and exist for the command.
      - linters: [staticcheck]
        path: internal/
        text: 'SA1019: .*\.(Extras|Charts) is deprecated'

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/pgogate/pgogate]
