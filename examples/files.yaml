# Each upload that goes queues its file for files.sh; files.sql has the tables.
rules:
  - name: uploads
    table: upload
    age: made_at
    keep: 90d
    action: delete
    tombstone: {table: removed_file, columns: {file: file}}
