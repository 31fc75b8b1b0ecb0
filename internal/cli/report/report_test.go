package report

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/job"
)

func TestTablesEscapeControlCharacters(t *testing.T) {
	var out strings.Builder
	table := NewTable("name")
	table.Add("a\x1b[2J")
	table.Print(&out)
	require.Contains(t, out.String(), `a\x1b[2J`)
}

func TestALogGetsALineOnlyForNews(t *testing.T) {
	var out strings.Builder
	progress, start := NewProgress(&out), time.Unix(1e9, 0)
	for second, status := range []job.Status{job.StatusRunning, job.StatusRunning, job.StatusCompleted} {
		progress.Show(job.Progress{Rule: "logs", Status: status, Rows: 1500, Seconds: 2}, start.Add(time.Duration(second)*time.Second))
	}
	require.Equal(t, "logs: 1,500 rows\nlogs: completed, 1,500 rows in 2.0s\n", out.String())
}
