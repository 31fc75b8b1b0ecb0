DELETE FROM ONLY "public"."events" AS "events" WHERE "events".ctid >= $1::tid AND "events".ctid < $2::tid AND ("events"."ms" < 1774872000000 AND "events"."ms" >= 31536000000) IS TRUE
