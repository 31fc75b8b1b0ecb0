package restore

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
)

func TestTheDryRunOfAMovesUndoSeesAParentThatIsGone(t *testing.T) {
	t.Parallel()
	p := newSite(t, `
		CREATE TABLE t (id int PRIMARY KEY, parent int REFERENCES t, at timestamptz DEFAULT '2020-01-01Z');
		INSERT INTO t VALUES (1, NULL, now()), (2, NULL, now());
		INSERT INTO t VALUES (3, 1), (4, 2), (5, 3), (6, 4), (7, NULL)`, moveToCold)
	run := p.Run()
	p.Exec("DELETE FROM t WHERE id = 1")
	var request Request
	request.Run = run
	rehearsed, err := PlanUndo(t.Context(), ledger.New(p.Pool), request)
	require.NoError(t, err)
	rehearsed.DryRun = true
	rehearsed.Perform(t.Context(), p.tryDryRun)
	require.Equal(t, [3]int64{3, 0, 2}, unitCounts(rehearsed.Rules[0].RestoreOutcome), "the dry run missed a conflict")
	p.undo(notAllBack, run, Request{})
}
