# A workflow engine; workflow-engine.sql has its tables.
archive:
  url: archive

rules:
  - name: runs
    table: run
    age: started_at
    keep: 60d
    where: state in ('succeeded', 'failed')
    # Each workflow keeps its latest run, however old, since the engine schedules the next from it.
    unless: >-
      not exists (select from run later
      where later.workflow = run.workflow and later.started_at > run.started_at)
    action: archive
    children:
      # A log entry belongs to a run, to one of its tasks, or to both. It is archived and counted once.
      - table: log_entry
      - table: task
        children:
          - table: log_entry
