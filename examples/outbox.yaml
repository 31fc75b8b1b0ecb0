# An outbox on many shards; outbox.sql has one shard's tables.
# This one file serves them all. Each shard's worker has its own settings:
#
#   SHARD=07 EBB_TASK_QUEUE=ebb-07 EBB_DATABASE_URL=postgres://shard-07/app ebb worker
#
# ebb refuses an archive that belongs to another shard.
archive:
  url: archive/shard-${SHARD}

rules:
  - name: outbox
    table: outbox
    age: published_at # NULL, and so kept, until the event is published
    keep:
      # A tenant with no period keeps its events, and none can have less than min.
      sql: (select keep_days * interval '1 day' from tenant where tenant.id = outbox.tenant_id)
      min: 3d
    action: archive
