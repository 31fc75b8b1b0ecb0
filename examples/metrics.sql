CREATE TABLE sample (series_id bigint NOT NULL, clock int NOT NULL, value double precision NOT NULL);
CREATE INDEX ON sample (series_id, clock);

-- Twenty series, each with a sample for every hour of the last four weeks.
INSERT INTO sample
SELECT series, extract(epoch FROM now())::int - 3600 * hours + 1800, hours
FROM generate_series(28 * 24, 1, -1) hours, generate_series(1, 20) series;
ANALYZE sample;
