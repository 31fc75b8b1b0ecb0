CREATE TABLE upload (id bigint PRIMARY KEY, file uuid NOT NULL, made_at timestamptz NOT NULL);
CREATE INDEX ON upload (file);
-- Uploads 2 and 3 share a file, and only 3 is young.
INSERT INTO upload SELECT id, lpad(file::text, 32, '0')::uuid, now() - days * interval '1 day'
FROM (VALUES (1, 1, 100), (2, 2, 100), (3, 2, 1), (4, 4, 1)) AS sample (id, file, days);

CREATE TABLE removed_file (file uuid NOT NULL, tried_at timestamptz);
