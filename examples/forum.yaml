# A forum, with a rule for each key in docs/reference/rules.md; forum.sql has its tables.
archive:
  url: archive

rules:
  - name: topics
    table: topic
    age: deleted_at
    keep: 30d
    action: archive
    cascade: true # posts, and their likes
    unlink: [member] # whose last_read becomes NULL
    children:
      - table: attachment
        join: {owner_id: id}
        where: owner_type = 'Topic'
    tombstone:
      table: gone_url
      columns: {slug: slug}
      where: public # only these were ever linked to

  - name: orphans
    table: upload
    keep: 0
    where: not exists (select from attachment where attachment.upload_id = upload.id)
    action: delete
    after: topics
    kept_by: attachment # for ebb check, which does not read the where

  - name: revisions
    table: revision
    age: saved_at
    keep: 90d
    keep_last: {rows: 2, per: [page]}
    action: delete

  - name: visits
    table: visit
    age: id
    age_unit: uuidv7
    keep: 30d
    action: delete

  - name: chat
    table: chat_message
    age: id
    age_unit: snowflake
    age_epoch: 2015-01-01
    keep: 1y
    action: move
    to: cold

  - name: addresses
    table: member
    age: seen_at
    keep: 30d
    action: redact
    set: {last_ip: null}
    after: topics # which changes the same rows
