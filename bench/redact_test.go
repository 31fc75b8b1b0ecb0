//go:build bench

package bench

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestRedact(t *testing.T) {
	s := newSubject(t, narrow(scaled(2_000_000), 0.97)+ageIndex+"ALTER TABLE events ALTER message_id DROP NOT NULL")
	s.race(t, contest{
		name:   "redact 97%, against one UPDATE",
		policy: purgePolicy + "    action: redact\n    set: {message_id: null, direction: {sql: \"'removed'\"}}\n",
		baseline: func(_ *testing.T, p *ebbtest.Project) {
			p.Exec("UPDATE events SET message_id = NULL, direction = 'removed' WHERE " + old)
		},
		before: func(t *testing.T, p *ebbtest.Project) {
			t.Cleanup(func() { require.Zero(t, p.Int("SELECT count(*) FROM events WHERE (message_id IS NULL) <> ("+old+")")) })
		},
	}, 1.5)
}

// TestKeepLast has groups of a tenth of the table, so a cost that grew with a group's size would show.
func TestKeepLast(t *testing.T) {
	secondsPerRow := func(rows int) float64 {
		p := newProject(t, narrow(rows, 1)+"ALTER TABLE events ADD document int; UPDATE events SET document = id % 10; CREATE INDEX ON events (document, at, id)",
			deletes+"    keep_last: {rows: 5, per: [document]}\n")
		p.Ebb(0, "migrate")
		settle(p.DB)
		seconds := p.Run(0, asOf).Rules[0].Seconds
		require.EqualValues(t, 50, p.Int("SELECT count(*) FROM events"))
		return seconds / float64(rows)
	}
	atMost(t, "keep_last, time for each row of 1,000,000 against 100,000", secondsPerRow(scaled(1_000_000))/secondsPerRow(scaled(100_000)), 1.3, "ten groups")
}
