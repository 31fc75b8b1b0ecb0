WITH ebb_keys_0 AS MATERIALIZED (SELECT "orders".tableoid AS ebb_leaf, "orders".ctid AS ebb_place, "orders"."id" FROM ONLY "public"."orders" AS "orders" WHERE "orders".ctid = ANY($1::tid[]))
SELECT count(*) FROM (SELECT FROM "public"."items" AS ebb_1 WHERE ebb_1."order_id" = ANY(ARRAY(SELECT "id" FROM ebb_keys_0)) FOR UPDATE OF ebb_1) AS ebb_locked
