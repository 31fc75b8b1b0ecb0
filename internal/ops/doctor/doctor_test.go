package doctor

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/ops/schedule"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestProblemsComeFirstAndAFailedCheckIsOne(t *testing.T) {
	db := pgtest.New(t)
	p, err := policy.Parse("ebb.yaml", []byte("rules: [{name: gone, table: gone, age: at, keep: 1d, action: delete}]"))
	require.NoError(t, err)
	result, err := Examine(t.Context(), &Exam{Pool: db.Pool, Policy: p, Cluster: schedule.Cluster{Absent: true}, LargeRows: 1000, OldSnapshot: time.Hour},
		Check{"advises", func(context.Context, *Exam) ([]Finding, error) { return []Finding{{Severity: Advice}}, nil }},
		Check{"fails", func(context.Context, *Exam) ([]Finding, error) { return nil, io.EOF }})
	require.NoError(t, err)
	var names []string
	for _, finding := range result.Findings {
		names = append(names, finding.Check)
	}
	require.Equal(t, []string{BrokenRule, "fails", "advises"}, names)
}
