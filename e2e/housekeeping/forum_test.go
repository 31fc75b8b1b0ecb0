package housekeeping_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

// The role has just the grants that the doctor asks for.
func TestExampleForum(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, readExample(t, "forum.sql"), readExample(t, "forum.yaml"))
	p.Ebb(0, "migrate")
	role, url := p.Role()
	grants := strings.Join(regexp.MustCompile(`(?m)^ +(GRANT|CREATE) .*;$`).FindAllString(p.Ebb(1, "doctor", "--role", role).Stdout, -1), "\n")
	require.NotRegexp(t, regexp.MustCompile(`DELETE.* public\.member `), grants)
	p.Exec(grants)
	p.Setenv("EBB_DATABASE_URL", url)

	printed := p.Ebb(0, "run", "--with-worker").Stdout
	assert.Regexp(t, `deleted +│ +archived +│ +moved +│ +redacted`, printed)
	assert.Contains(t, printed, "topics: unlinked 1 row")
	for query, want := range map[string][]string{
		"SELECT post_id FROM post_like":                           {"3"},
		"SELECT concat(id, last_read, host(last_ip)) FROM member": {"1192.0.2.1", "23"},
		"SELECT slug FROM gone_url":                               {"welcome"},
		"SELECT id FROM upload":                                   {"2", "3"},
		"SELECT id FROM revision":                                 {"3", "4", "5"},
		"SELECT days FROM visit":                                  {"1"},
		"SELECT days FROM chat_message":                           {"1", "100"},
		"SELECT days FROM cold.chat_message":                      {"500"},
	} {
		assert.Equal(t, want, p.Sorted(query), query)
	}
	assert.Equal(t, []string{"1", "2"}, p.Archived("public.post_like", "post_id"))
	assert.Equal(t, []string{"1"}, p.Archived("public.attachment", "upload_id"))
}
