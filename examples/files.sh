#!/bin/sh
# Removes the files of uploads that have gone. Usage: files.sh FOLDER
set -eu
cd "$1"
sql() { psql "$EBB_DATABASE_URL" -XAtq -v ON_ERROR_STOP=1 -c "SET synchronous_commit = on" -c "$1"; }

# This commit also puts the deletes before it on disk, so no crash brings back a row whose file is gone.
files=$(sql "UPDATE removed_file SET tried_at = now()
  WHERE NOT EXISTS (SELECT FROM upload WHERE upload.file = removed_file.file) RETURNING file")
for file in $files; do
  rm -f -- "$file"
  sql "DELETE FROM removed_file WHERE file = '$file'"
done
