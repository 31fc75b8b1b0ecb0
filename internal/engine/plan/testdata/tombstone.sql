WITH ebb_gone_0 AS (DELETE FROM ONLY "public"."events" AS "events" WHERE "events".ctid >= $1::tid AND "events".ctid < $2::tid AND ("events"."at" < timestamptz '2026-03-30 12:00:00Z' AND CASE WHEN ("events"."at" >= timestamptz '1970-02-01 00:00:00Z' OR "events"."at" >= timestamptz '0002-01-01 00:00:00Z' AND "events"."at" < timestamptz '1969-12-31 00:00:00Z') THEN true ELSE false END) IS TRUE RETURNING 1, "events"."id" AS ebb_source_0),
ebb_tombstones AS (INSERT INTO "public"."gone" ("id") OVERRIDING SYSTEM VALUE SELECT ebb_source_0 FROM ebb_gone_0 ON CONFLICT DO NOTHING RETURNING 1)
SELECT 0, 0, (SELECT count(*) FROM ebb_gone_0), NULL::oid, NULL::tid, NULL::bytea
UNION ALL SELECT 3, 0, (SELECT count(*) FROM ebb_tombstones), NULL::oid, NULL::tid, NULL::bytea
