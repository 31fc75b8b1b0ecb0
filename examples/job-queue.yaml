# A job queue; job-queue.sql has its table.
# Rules on one table are read in order, and the first whose where matches owns the row.
# A job that is not in a final state matches none, and stays.
archive:
  url: archive

rules:
  - name: billing-jobs
    table: queued_job
    where: queue = 'billing'
    keep: forever

  - name: succeeded-jobs
    table: queued_job
    where: state = 'succeeded'
    age: finished_at
    keep: 24h
    action: delete

  - name: cancelled-jobs
    table: queued_job
    where: state = 'cancelled'
    age: finished_at
    keep: 7d
    action: delete

  # Someone may yet ask why these failed.
  - name: failed-jobs
    table: queued_job
    where: state = 'failed'
    age: finished_at
    keep: 30d
    action: archive
