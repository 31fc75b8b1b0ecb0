CREATE TABLE page_view (id bigint PRIMARY KEY, page text NOT NULL, seen_at timestamptz NOT NULL);
INSERT INTO page_view SELECT n, '/page-' || n % 3, now() - n * interval '1 hour' - interval '30 minutes' FROM generate_series(0, 2399) n;

CREATE TABLE removed_views (day date, page text, views bigint);

CREATE FUNCTION add_up_views() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO public.removed_views
  SELECT (seen_at AT TIME ZONE 'UTC')::date, page, count(*) FROM gone GROUP BY 1, 2;
  RETURN NULL;
END $$;

CREATE TRIGGER add_up_views AFTER DELETE ON page_view
  REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION add_up_views();

CREATE VIEW daily_views AS
SELECT day, page, sum(views) AS views FROM (
  TABLE removed_views
  UNION ALL SELECT (seen_at AT TIME ZONE 'UTC')::date, page, 1 FROM page_view
) AS all_views GROUP BY day, page;
