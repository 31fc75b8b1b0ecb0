version: "2"

run:
  tests: true
  build-tags: [bench, mutants, tools]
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
    # Imports point one way. Each layer names all that it may import of this module.
    depguard:
      rules:
        leaves:
          files: ["**/{job,dbschema}/*.go", "**/internal/{postgres,suggest,idoc}/*.go", "!$test"]
          list-mode: lax
          deny: &above
            - pkg: github.com/ebb/ebb
              desc: imports point down
            - pkg: go.temporal.io
              desc: nothing below activities knows Temporal
        foundations:
          files: ["**/internal/{policy,catalog,yamlfile}/*.go", "!$test"]
          list-mode: lax
          deny: *above
          allow:
            - github.com/ebb/ebb/internal/postgres
            - github.com/ebb/ebb/internal/suggest
            - github.com/ebb/ebb/internal/yamlfile
        planning:
          files: ["**/internal/{plan,ledger,pace,metrics}/*.go", "!$test"]
          list-mode: lax
          deny: *above
          allow:
            - github.com/ebb/ebb/job
            - github.com/ebb/ebb/internal/catalog
            - github.com/ebb/ebb/internal/engine/ledger
            - github.com/ebb/ebb/internal/policy
            - github.com/ebb/ebb/internal/postgres
            - github.com/ebb/ebb/internal/suggest
        engine:
          files: ["**/internal/{purge,archive,restore,tableswitch,status}/*.go", "!$test"]
          list-mode: lax
          deny: *above
          allow:
            - github.com/ebb/ebb/dbschema
            - github.com/ebb/ebb/job
            - github.com/ebb/ebb/internal/archive
            - github.com/ebb/ebb/internal/catalog
            - github.com/ebb/ebb/internal/engine/ledger
            - github.com/ebb/ebb/internal/metrics
            - github.com/ebb/ebb/internal/engine/pace
            - github.com/ebb/ebb/internal/engine/plan
            - github.com/ebb/ebb/internal/policy
            - github.com/ebb/ebb/internal/postgres
            - github.com/ebb/ebb/internal/engine/purge
            - github.com/ebb/ebb/internal/suggest
        stores:
          files: ["**/stores/{messages,calls,stage}/*.go", "**/internal/{messageadmin,rotation,stage*}/*.go", "!$test"]
          list-mode: lax
          deny: *above
          allow:
            - github.com/ebb/ebb/job
            - github.com/ebb/ebb/internal/archive
            - github.com/ebb/ebb/internal/stores/stage/idoc
            - github.com/ebb/ebb/internal/engine/pace
            - github.com/ebb/ebb/internal/engine/plan
            - github.com/ebb/ebb/internal/policy
            - github.com/ebb/ebb/internal/postgres
            - github.com/ebb/ebb/internal/stage
            - github.com/ebb/ebb/internal/suggest
            - github.com/ebb/ebb/internal/yamlfile
            - github.com/ebb/ebb/stores
        activities:
          files: ["**/activities/*.go", "!$test"]
          deny:
            - pkg: github.com/ebb/ebb/work
              desc: workflows and the worker call activities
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
