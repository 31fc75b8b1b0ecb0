version: "2"

run:
  tests: true
  build-tags: [bench, mutants]
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - makezero
    - misspell
    - nilerr
    - nilnesserr
    - unconvert
  settings:
    # Imports point one way:
    # cli -> starter, worker -> workflows -> activities -> purge, archive,
    # tableswitch -> plan, ledger, pace -> policy, catalog.
    depguard:
      rules:
        job:
          files: ["**/job/*.go", "!$test"]
          deny:
            - pkg: github.com/ebb/ebb
              desc: job is shared by callers and workflows, and imports nothing of this module
        engine:
          files:
            - "**/internal/{policy,catalog,plan,ledger,pace,purge,archive,tableswitch}/**"
            - "!$test"
          deny:
            - pkg: go.temporal.io
              desc: nothing below activities knows Temporal
            - pkg: github.com/ebb/ebb/stores
              desc: a store is ordinary tables and rules to the engine
            - pkg: github.com/ebb/ebb/activities
              desc: imports point down
        planning:
          files: ["**/internal/{policy,catalog,plan,ledger,pace}/**", "!$test"]
          deny:
            - pkg: github.com/ebb/ebb/internal/purge
              desc: imports point down
            - pkg: github.com/ebb/ebb/internal/archive
              desc: imports point down
            - pkg: github.com/ebb/ebb/internal/tableswitch
              desc: imports point down
        foundations:
          files: ["**/internal/{policy,catalog}/**", "!$test"]
          deny:
            - pkg: github.com/ebb/ebb/internal/plan
              desc: imports point down
            - pkg: github.com/ebb/ebb/internal/ledger
              desc: imports point down
            - pkg: github.com/ebb/ebb/internal/pace
              desc: imports point down
        below-workflows:
          files:
            - "**/activities/*.go"
            - "**/internal/{policy,catalog,plan,ledger,pace,purge,archive,tableswitch}/**"
            - "!$test"
          deny:
            - pkg: github.com/ebb/ebb/workflows
              desc: imports point down
            - pkg: github.com/ebb/ebb/worker
              desc: imports point down
            - pkg: github.com/ebb/ebb/starter
              desc: imports point down
        workflows:
          files: ["**/workflows/*.go", "!$test"]
          deny:
            - pkg: github.com/jackc/pgx
              desc: workflows are deterministic, so SQL belongs in activities
            - pkg: github.com/ebb/ebb/worker
              desc: imports point down
            - pkg: github.com/ebb/ebb/starter
              desc: imports point down
  exclusions:
    rules:
      - linters: [errcheck]
        source: '^\s*defer .*\.(Close|Rollback)\('
      - linters: [errcheck]
        text: 'fmt\.Fprint'
