version: "2"

run:
  tests: true
  build-tags: [bench, mutants, readers, tools]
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
          files: ["**/job/*.go", "**/internal/{postgres,suggest,human}/*.go", "**/internal/archive/storage/*.go", "**/internal/stores/stage/idoc/*.go", "!$test"]
          list-mode: lax
          deny: &above
            - &module
              pkg: github.com/ebb/ebb
              desc: imports point down
            - pkg: go.temporal.io
              desc: this layer does not know Temporal
        foundations:
          files: ["**/dbschema/*.go", "**/internal/{policy,catalog,yamlfile,metrics}/*.go", "!$test"]
          list-mode: lax
          deny: *above
          allow:
            - github.com/ebb/ebb/job
            - github.com/ebb/ebb/internal/postgres
            - github.com/ebb/ebb/internal/suggest
            - github.com/ebb/ebb/internal/yamlfile
        planning:
          files: ["**/internal/engine/{age,point,cond,reads,resolve,move,redact,plan,ledger,pace}/*.go", "!$test"]
          list-mode: lax
          deny: *above
          allow:
            - github.com/ebb/ebb/dbschema
            - github.com/ebb/ebb/job
            - github.com/ebb/ebb/internal/catalog
            - github.com/ebb/ebb/internal/human
            - github.com/ebb/ebb/internal/metrics
            - github.com/ebb/ebb/internal/policy
            - github.com/ebb/ebb/internal/postgres
            - github.com/ebb/ebb/internal/suggest
            - github.com/ebb/ebb/internal/engine/age
            - github.com/ebb/ebb/internal/engine/cond
            - github.com/ebb/ebb/internal/engine/ledger
            - github.com/ebb/ebb/internal/engine/move
            - github.com/ebb/ebb/internal/engine/point
            - github.com/ebb/ebb/internal/engine/reads
            - github.com/ebb/ebb/internal/engine/redact
            - github.com/ebb/ebb/internal/engine/resolve
        removing:
          files: ["**/internal/engine/{attempt,brake,convert,partition,replace,survey,purge,tableswitch,tenant}/*.go", "!$test"]
          list-mode: lax
          deny: *above
          allow:
            - github.com/ebb/ebb/dbschema
            - github.com/ebb/ebb/job
            - github.com/ebb/ebb/internal/catalog
            - github.com/ebb/ebb/internal/human
            - github.com/ebb/ebb/internal/metrics
            - github.com/ebb/ebb/internal/policy
            - github.com/ebb/ebb/internal/postgres
            - github.com/ebb/ebb/internal/suggest
            - github.com/ebb/ebb/internal/engine/
        format:
          files: ["**/internal/archive/format/*.go", "!$test"]
          list-mode: lax
          deny: *above
          allow:
            - github.com/ebb/ebb/dbschema
            - github.com/ebb/ebb/job
            - github.com/ebb/ebb/internal/catalog
            - github.com/ebb/ebb/internal/human
            - github.com/ebb/ebb/internal/metrics
            - github.com/ebb/ebb/internal/policy
            - github.com/ebb/ebb/internal/postgres
            - github.com/ebb/ebb/internal/suggest
            - github.com/ebb/ebb/internal/archive/storage
        archive:
          files: ["**/internal/archive/*.go", "**/internal/archive/{search,upkeep,restore,views,erase,receipt,secret}/*.go", "!$test"]
          list-mode: lax
          deny: *above
          allow:
            - github.com/ebb/ebb/dbschema
            - github.com/ebb/ebb/job
            - github.com/ebb/ebb/internal/catalog
            - github.com/ebb/ebb/internal/human
            - github.com/ebb/ebb/internal/metrics
            - github.com/ebb/ebb/internal/policy
            - github.com/ebb/ebb/internal/postgres
            - github.com/ebb/ebb/internal/suggest
            - github.com/ebb/ebb/internal/archive
            - github.com/ebb/ebb/internal/engine/
        stores:
          files: ["**/stores/*.go", "**/stores/{messages,calls,stage}/*.go", "**/internal/stores/*/{admin,queue}/*.go", "!$test"]
          list-mode: lax
          deny: *above
          allow:
            - github.com/ebb/ebb/dbschema
            - github.com/ebb/ebb/job
            - github.com/ebb/ebb/internal/catalog
            - github.com/ebb/ebb/internal/human
            - github.com/ebb/ebb/internal/metrics
            - github.com/ebb/ebb/internal/policy
            - github.com/ebb/ebb/internal/postgres
            - github.com/ebb/ebb/internal/suggest
            - github.com/ebb/ebb/stores/
            - github.com/ebb/ebb/internal/archive/search
            - github.com/ebb/ebb/internal/engine/pace
            - github.com/ebb/ebb/internal/engine/plan
            - github.com/ebb/ebb/internal/engine/survey
            - github.com/ebb/ebb/internal/stores
            - github.com/ebb/ebb/internal/yamlfile
        ops:
          files: ["**/internal/ops/*.go", "**/internal/ops/*/*.go", "!$test"]
          list-mode: lax
          deny: [*module]
          allow:
            - github.com/ebb/ebb/dbschema
            - github.com/ebb/ebb/job
            - github.com/ebb/ebb/internal/catalog
            - github.com/ebb/ebb/internal/human
            - github.com/ebb/ebb/internal/metrics
            - github.com/ebb/ebb/internal/policy
            - github.com/ebb/ebb/internal/postgres
            - github.com/ebb/ebb/internal/suggest
            - github.com/ebb/ebb/internal/archive
            - github.com/ebb/ebb/internal/engine/
            - github.com/ebb/ebb/internal/ops
        activities:
          files: ["**/activities/*.go", "!$test"]
          list-mode: lax
          deny: [*module]
          allow:
            - github.com/ebb/ebb/dbschema
            - github.com/ebb/ebb/job
            - github.com/ebb/ebb/internal/catalog
            - github.com/ebb/ebb/internal/human
            - github.com/ebb/ebb/internal/metrics
            - github.com/ebb/ebb/internal/policy
            - github.com/ebb/ebb/internal/postgres
            - github.com/ebb/ebb/internal/suggest
            - github.com/ebb/ebb/internal/archive
            - github.com/ebb/ebb/internal/engine/
            - github.com/ebb/ebb/internal/ops/holds
            - github.com/ebb/ebb/internal/ops/notify
            - github.com/ebb/ebb/internal/ops/recorded
            - github.com/ebb/ebb/internal/ops/reshapes
            - github.com/ebb/ebb/internal/ops/schedule
            - github.com/ebb/ebb/internal/ops/status
            - github.com/ebb/ebb/internal/stores
        workflows:
          files: ["**/workflows/*.go", "!$test"]
          list-mode: lax
          deny:
            - *module
            - pkg: github.com/jackc/pgx
              desc: workflows are deterministic, so SQL belongs in activities
          allow:
            - github.com/ebb/ebb/activities
            - github.com/ebb/ebb/job
            - github.com/ebb/ebb/internal/policy
            - github.com/ebb/ebb/internal/stores/calls
        # Commands sit on top. No store, service or embedded worker reaches up to them.
        below-the-commands:
          files: ["!$test", "!**/internal/cli/**", "!**/internal/testkit/**", "!**/main.go"]
          list-mode: lax
          deny:
            - pkg: github.com/ebb/ebb/internal/cli
              desc: only main imports the commands
            - pkg: github.com/spf13/cobra
              desc: commands belong under internal/cli
        product:
          files: ["!$test", "!**/internal/testkit/**"]
          list-mode: lax
          deny:
            - pkg: github.com/ebb/ebb/internal/testkit
              desc: only tests use the test kit
  exclusions:
    rules:
      - linters: [errcheck]
        source: '^\s*defer .*\.(Close|Rollback)\('
      - linters: [errcheck]
        text: 'fmt\.Fprint'
