package draft

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const application = `
CREATE TABLE users (id int PRIMARY KEY, last_login timestamptz, created_at timestamptz);
CREATE TABLE address (id int PRIMARY KEY, street text, phone text);
CREATE TABLE pilots (id int PRIMARY KEY, password_hash text, password_changed_at timestamptz, home int REFERENCES address, created_at timestamptz);
CREATE TABLE pilot_settings (id int PRIMARY KEY, pilot int NOT NULL REFERENCES pilots, "apiToken" text);
CREATE TABLE setting_secrets (setting int REFERENCES pilot_settings ON DELETE CASCADE, secret bytea);
CREATE TABLE "SiteSettings" (id int, "updatedAt" timestamptz);
CREATE TABLE knobs (key text PRIMARY KEY, value text, updated_at timestamptz);
CREATE TABLE schema_migrations (version text, inserted_at timestamptz);
CREATE TABLE user_sessions (user_id int REFERENCES users ON DELETE CASCADE, created_at timestamptz, last_seen timestamptz, ip inet);
CREATE INDEX ON user_sessions (created_at);
CREATE TABLE tokens (created_at timestamptz, expires_at timestamptz);
CREATE TABLE jobs (id int PRIMARY KEY, previous int REFERENCES jobs ON DELETE SET NULL, completed_at timestamptz, finished_at timestamptz, next_run_at timestamptz NOT NULL);
CREATE INDEX ON jobs (finished_at);
CREATE TABLE job_options (job int REFERENCES jobs ON DELETE CASCADE);
CREATE TABLE issues (created_unix bigint, closed_unix bigint);
CREATE TABLE bookings (created_at timestamptz, end_date date);
CREATE TABLE devices (last_seen timestamptz, avatar_updated_at timestamptz);
CREATE TABLE clicks (id uuid PRIMARY KEY);
CREATE TABLE blobs (id uuid PRIMARY KEY);
CREATE TABLE posts (id bigint PRIMARY KEY);
CREATE TABLE post_revisions (id int PRIMARY KEY, post bigint NOT NULL REFERENCES posts, created_at timestamptz);
CREATE TABLE films (id int PRIMARY KEY, last_update timestamptz);
CREATE TABLE showings (film int REFERENCES films);
CREATE TABLE imports (id int PRIMARY KEY, created_at timestamptz);
CREATE TABLE contacts (id int PRIMARY KEY, import int REFERENCES imports ON DELETE CASCADE);
CREATE TABLE invoices (user_id int NOT NULL REFERENCES users, invoice_date date);
CREATE SCHEMA shop_01 CREATE TABLE carts (at timestamptz);
CREATE SCHEMA shop_02 CREATE TABLE carts (at timestamptz);
CREATE SCHEMA shop_03 CREATE TABLE carts (at timestamptz);

INSERT INTO tokens VALUES (now(), now() + '30d');
INSERT INTO issues VALUES (1600000000, 0), (1600000000, 1700000000);
INSERT INTO bookings VALUES (now(), now() + '30d');
INSERT INTO devices VALUES (now(), NULL), (NULL, NULL);
INSERT INTO clicks VALUES ('01900000-0000-7000-8000-000000000000');
INSERT INTO blobs VALUES (gen_random_uuid());
INSERT INTO posts VALUES (1200000000000000000);
INSERT INTO post_revisions VALUES (1, 1200000000000000000, now());
INSERT INTO shop_01.carts VALUES (now())`

func TestTheDraftOfAnApplication(t *testing.T) {
	db := pgtest.New(t)
	fill(t, db, application, "posts")
	draft, err := Policy(t.Context(), db.Pool, 99)
	require.NoError(t, err)
	p, err := policy.Parse("ebb.yaml", []byte(draft.Policy))
	require.NoError(t, err, draft.Policy)

	ages := map[string]string{}
	for _, rule := range p.AsWritten() {
		require.True(t, rule.Keep.Forever)
		require.Empty(t, rule.Children, "a child is a person, or cascades")
		if ages[rule.Name] = ""; rule.Age.Column != nil {
			ages[rule.Name] = rule.Age.Column.Name
		}
	}
	require.Equal(t, map[string]string{
		"address": "", "pilot-settings": "", "setting-secrets": "", "films": "", "showings": "", "users": "", "pilots": "", "contacts": "", "sitesettings": "", "knobs": "", "schema-migrations": "", "devices": "", "blobs": "", "posts": "",
		"user-sessions": "last_seen", "tokens": "expires_at", "jobs": "finished_at", "issues": "created_unix", "bookings": "created_at",
		"clicks": "id", "post-revisions": "created_at", "imports": "", "invoices": "", "carts": "at",
	}, ages)
	require.True(t, p.Rule("jobs").Cascade)
	require.False(t, p.Rule("imports").Cascade)
	require.Equal(t, policy.UUIDv7, p.Rule("clicks").Age.Key)
	require.Equal(t, []string{"shop_*"}, p.Written("carts").Schemas)
	require.NotContains(t, draft.Policy, "next_run_at")
	for _, line := range []string{
		"its key looks like a snowflake", "# unlink: [public.jobs]", "# keep_last: {rows: 5, per: [post]}", "action: redact, set: {ip: null}}",
		"#     - {table: public.user_sessions, by: user_id, erase: delete}", "{table: public.invoices, by: user_id, erase: retain",
		"{table: public.pilots, by: id, erase: delete, omit: [password_hash]}", "join: {setting: id}, omit: [secret]}]", "apiToken\"']}",
		"home points to public.address, which looks personal (street, phone)",
	} {
		require.Contains(t, draft.Policy, line)
	}

	// With every offer taken up, the policy fits the database.
	chosen := regexp.MustCompile(`# (action: delete|unlink:|keep_last:|- \{name:|subjects:|  \S+:\n|    - \{table:)`).ReplaceAllString(draft.Policy, "$1")
	p, err = policy.Parse("ebb.yaml", []byte(strings.ReplaceAll(chosen, "keep: forever   #", "keep: 30d #")))
	require.NoError(t, err, chosen)
	require.Len(t, p.Subjects, 3)
	p, err = tenant.Expand(t.Context(), db.Pool, p)
	require.NoError(t, err)
	rules, err := p.Select(nil)
	require.NoError(t, err)
	planned, _, err := tenant.Build(t.Context(), db.Pool, p, rules, time.Now())
	require.NoError(t, err)
	require.Len(t, planned, 11)
}
