CREATE TABLE topic (id int PRIMARY KEY, slug text NOT NULL, public boolean NOT NULL, deleted_at timestamptz);
CREATE TABLE post (id int PRIMARY KEY, topic_id int NOT NULL REFERENCES topic ON DELETE CASCADE);
CREATE TABLE post_like (post_id int PRIMARY KEY REFERENCES post ON DELETE CASCADE);
CREATE TABLE member (id int PRIMARY KEY, last_read int REFERENCES topic ON DELETE SET NULL, last_ip inet, seen_at timestamptz);
CREATE TABLE upload (id int PRIMARY KEY);
CREATE TABLE attachment (upload_id int PRIMARY KEY REFERENCES upload, owner_type text NOT NULL, owner_id int NOT NULL);
CREATE TABLE gone_url (slug text PRIMARY KEY);
CREATE TABLE revision (id int PRIMARY KEY, page text NOT NULL, saved_at timestamptz NOT NULL);
CREATE TABLE visit (id uuid PRIMARY KEY, days int);
CREATE TABLE chat_message (id bigint PRIMARY KEY, days int);
CREATE INDEX ON post (topic_id);
CREATE INDEX ON member (last_read);
CREATE INDEX ON attachment (owner_type, owner_id);
CREATE INDEX ON revision (page, saved_at, id);

INSERT INTO topic VALUES (1, 'welcome', true, now() - interval '60 days'), (2, 'staff', false, now() - interval '60 days'), (3, 'news', true, NULL);
INSERT INTO post SELECT id, id FROM topic;
INSERT INTO post_like SELECT id FROM post;
INSERT INTO member VALUES (1, 1, '192.0.2.1', now()), (2, 3, '192.0.2.2', now() - interval '60 days');
INSERT INTO upload SELECT generate_series(1, 4);
INSERT INTO attachment VALUES (1, 'Topic', 1), (2, 'Member', 1), (3, 'Topic', 3);
INSERT INTO revision SELECT n, CASE WHEN n < 5 THEN 'rules' ELSE 'about' END, now() - (200 - n) * interval '1 day' FROM generate_series(1, 5) n;

-- Both kinds of key start with the millisecond in which they were made.
CREATE VIEW made AS SELECT days, (extract(epoch FROM now() - days * interval '1 day') * 1000)::bigint AS ms FROM unnest('{1,100,500}'::int[]) days;
INSERT INTO visit SELECT (lpad(to_hex(ms), 12, '0') || '70008000000000000000')::uuid, days FROM made;
INSERT INTO chat_message SELECT (ms - 1420070400000) << 22, days FROM made;
DROP VIEW made;
