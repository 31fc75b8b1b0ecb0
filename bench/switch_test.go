//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestSwitch(t *testing.T) {
	s := newSubject(t, narrow(scaled(5_000_000), 0.97)+ageIndex)
	var seconds, wal [2][]float64
	var size float64
	measure := func(side int, p *ebbtest.Project, work func()) {
		const position = "SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint"
		start := p.Int(position)
		seconds[side] = append(seconds[side], timed(work))
		wal[side] = append(wal[side], float64(p.Int(position)-start)/megabyte)
		require.EqualValues(t, scaled(5_000_000)*3/100, p.Int("SELECT count(*) FROM events"))
	}
	policy := deletes + "    switch: {above: 60%}\n"
	for range trials {
		s.trial(t, "baseline", policy, func(t *testing.T, p *ebbtest.Project) {
			measure(0, p, func() {
				oneDelete(t, p)
				p.Exec("VACUUM events")
			})
		})
		s.trial(t, "ebb", policy, func(t *testing.T, p *ebbtest.Project) {
			const bytes = "SELECT pg_total_relation_size('events')"
			before := p.Int(bytes)
			measure(1, p, func() { require.Equal(t, "switch", p.Run(0, asOf).Rules[0].Technique) })
			size = float64(p.Int(bytes)) / float64(before)
			t.Log("seconds in each activity of the switch:", activitySeconds(t, p.Queue+"-run-1-switch-events"))
		})
	}
	atMost(t, "switch, time against DELETE and VACUUM", median(seconds[1])/median(seconds[0]), 0.4, fmt.Sprintf("%.2f s against %.2f s", median(seconds[1]), median(seconds[0])))
	atMost(t, "switch, WAL", median(wal[1])/median(wal[0]), 0.15, fmt.Sprintf("%.0f MB against %.0f MB", median(wal[1]), median(wal[0])))
	atMost(t, "switch, size afterwards", size, 0.1, "the table with its indexes")
}

// activitySeconds lists how long each activity of a workflow took, from being scheduled to its end.
func activitySeconds(t *testing.T, workflowID string) (seconds []string) {
	temporal := pgtest.TemporalClient(t, "")
	var scheduled time.Time
	for history := temporal.GetWorkflowHistory(t.Context(), workflowID, "", false, 0); history.HasNext(); {
		event, err := history.Next()
		require.NoError(t, err)
		switch at := event.GetEventTime().AsTime(); {
		case event.GetActivityTaskScheduledEventAttributes() != nil:
			scheduled = at
		case event.GetActivityTaskCompletedEventAttributes() != nil:
			seconds = append(seconds, fmt.Sprintf("%.2f", at.Sub(scheduled).Seconds()))
		}
	}
	return seconds
}
