version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    depguard:
      # Imports point one way:
      # starter → worker → workflows → activities → skills → internal → agent.
      rules:
        worker:
          files: ["${config-path}/worker/**", "!$test"]
          deny:
            - {pkg: github.com/ooda/ooda/starter, desc: imports point one way}
        workflows:
          files: ["${config-path}/workflows/**", "!$test"]
          deny:
            - {pkg: github.com/ooda/ooda/starter, desc: imports point one way}
            - {pkg: github.com/ooda/ooda/worker, desc: imports point one way}
        activities:
          files: ["${config-path}/activities/**", "!$test"]
          deny:
            - {pkg: github.com/ooda/ooda/starter, desc: imports point one way}
            - {pkg: github.com/ooda/ooda/worker, desc: imports point one way}
            - {pkg: github.com/ooda/ooda/workflows, desc: imports point one way}
        skills:
          files: ["${config-path}/skills/**", "!$test"]
          deny:
            - {pkg: github.com/ooda/ooda/starter, desc: imports point one way}
            - {pkg: github.com/ooda/ooda/worker, desc: imports point one way}
            - {pkg: github.com/ooda/ooda/workflows, desc: imports point one way}
            - {pkg: github.com/ooda/ooda/activities, desc: imports point one way}
        internal:
          files: ["${config-path}/internal/**", "!$test"]
          deny:
            - {pkg: github.com/ooda/ooda/starter, desc: imports point one way}
            - {pkg: github.com/ooda/ooda/worker, desc: imports point one way}
            - {pkg: github.com/ooda/ooda/workflows, desc: imports point one way}
            - {pkg: github.com/ooda/ooda/activities, desc: imports point one way}
            - {pkg: github.com/ooda/ooda/skills, desc: imports point one way}
        agent:
          files: ["${config-path}/agent/**", "!$test"]
          deny:
            - {pkg: github.com/ooda/ooda/starter, desc: imports point one way}
            - {pkg: github.com/ooda/ooda/worker, desc: imports point one way}
            - {pkg: github.com/ooda/ooda/workflows, desc: imports point one way}
            - {pkg: github.com/ooda/ooda/activities, desc: imports point one way}
            - {pkg: github.com/ooda/ooda/skills, desc: imports point one way}
            - {pkg: github.com/ooda/ooda/internal, desc: imports point one way}
            - {pkg: go.temporal.io, desc: the rules know nothing of Temporal}
            - {pkg: net/http, desc: the rules use no network}
            - {pkg: os, desc: "the rules touch no disk: internal/store does"}
        server:
          files: ["$all", "!${config-path}/internal/embedded/**", "!${config-path}/e2e/fleet/cluster/**"]
          deny:
            - {pkg: go.temporal.io/server, desc: only internal/embedded links the server}
            - {pkg: github.com/temporalio/ui-server, desc: only internal/embedded links the UI}
    errcheck:
      # A failed write to a terminal has nowhere to be reported.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - path: _test\.go$
        linters: [bodyclose, unparam]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
