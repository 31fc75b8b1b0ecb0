package stage_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCleanupLeavesWhatIsPendingOrUnpublished(t *testing.T) {
	t.Parallel()
	for _, action := range []string{"delete", "archive"} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			policy := func(cleanup string) string {
				return "archive: {url: archive}\nstores: {stage: {model: stage.yaml, cleanup: {action: " + action + ", " + cleanup + "}}}"
			}
			p := newProject(t, productTable, policy("keep: 1h"), products+"targets: {db: {table: product}}")
			worker := p.Worker()
			p.load("p", material("sent", "1"), material("failed", "bad"))
			p.act(0, "compose", "p")
			p.act(1, "publish", "p")
			for _, group := range []string{"2", "3"} {
				p.load("p", material("sent", group), material("failed", group))
				p.act(0, "compose", "p")
			}
			p.load("p", material("pending", "4"))
			p.load("never-composed", material("pending", "5"))
			const raw = `SELECT concat(attributes->>'material', attributes->>'group') FROM ebb_stage.raw_item`
			const items = `SELECT concat(attributes->>'material', attributes->>'group') FROM ebb_stage.item`
			p.Ebb(0, "run")
			require.Len(t, p.Texts(raw), 8, "all is young")

			worker.Signal(os.Interrupt)
			worker.Wait(0)
			p.act(0, "compose", "never-composed", "--no-wait")
			p.WritePolicy(policy("keep: 0"))
			p.Run(0)
			require.Equal(t, []string{"pending4", "pending5"}, p.Sorted(raw))
			require.Equal(t, []string{"failed2", "failed3", "failedbad", "sent2", "sent3"}, p.Sorted(items))
			require.Equal(t, []string{"PENDING"}, p.Texts(`SELECT state FROM ebb_stage.action`))
			p.documents = 0
			require.Zero(t, p.load("p", material("sent", "1"), material("failed", "bad")).RawItems, "a document outlives its items")

			p.act(0, "publish", "p", "--with-worker")
			p.WritePolicy(policy("keep: 0, keep_documents: 0"))
			p.Run(0)
			require.Equal(t, []string{"failed3", "sent3"}, p.Sorted(items))
			require.Equal(t, []string{"failed=3", "sent=3"}, p.Texts(productRows))
			require.Zero(t, p.Int(`SELECT count(*) FROM ebb_stage.document`))
			if action == "archive" {
				const list = `concat(attributes::json->>'material', attributes::json->>'group')`
				require.Equal(t, []string{"failed2", "failedbad", "sent1", "sent2"}, p.Archived("ebb_stage.item", list))
				require.Len(t, p.Archived("ebb_stage.raw_item", "number"), 6)
				p.RequireTidyArchive()
			}
		})
	}
}
