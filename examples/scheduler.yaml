# A job scheduler's run tables; scheduler.sql has them.
archive:
  url: archive

rules:
  - name: batches
    table: batch
    # A batch has no timestamp: it is as old as the job that ended last. While a job has not
    # ended, or there is none, the age is NULL and the batch is kept.
    age:
      sql: >-
        (select max(ended_at) from job where job.batch_id = batch.id
        having bool_and(ended_at is not null))
    keep: 90d
    action: archive
    children:
      - table: job
        children:
          - table: step
            children:
              # It has neither a primary nor a foreign key, so the join is spelt out.
              - table: step_output
                join: {step_id: id}
