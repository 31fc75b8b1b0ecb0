CREATE TABLE invoices (id bigint PRIMARY KEY, account int NOT NULL, region text NOT NULL, amount numeric(10, 2) NOT NULL, issued_at timestamptz NOT NULL);
INSERT INTO invoices
SELECT n, 1 + n % 60, (ARRAY['EU', 'UK', 'US'])[1 + n % 3], 40 + n % 900, now() - interval '1 year 1 day' + n * interval '15 minutes' FROM generate_series(1, 35000) n;
CREATE INDEX ON invoices (issued_at);

CREATE TABLE audit_log (id bigint PRIMARY KEY, what text NOT NULL, at timestamptz NOT NULL);
INSERT INTO audit_log SELECT n, 'invoice ' || n % 35000 || ' was opened', now() - interval '181 days' + n * interval '3 minutes' FROM generate_series(1, 86880) n;
CREATE INDEX ON audit_log (at);
