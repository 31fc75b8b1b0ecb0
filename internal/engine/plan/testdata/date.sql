DELETE FROM ONLY "public"."events" AS "events" WHERE "events".ctid >= $1::tid AND "events".ctid < $2::tid AND ("events"."day" < date '2026-03-30') IS TRUE
