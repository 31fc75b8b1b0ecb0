package archive_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/receipt"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

// storedReceipts reads the receipts' files, and returns their kinds and their text too.
func storedReceipts(t *testing.T, p *ebbtest.Project) (all []receipt.Receipt, kinds, text string) {
	for _, name := range p.ArchiveFiles() {
		if strings.HasPrefix(name, "_receipts/0") {
			data, err := os.ReadFile(p.Path("archive", name))
			require.NoError(t, err)
			var r receipt.Receipt
			require.NoError(t, json.Unmarshal(data, &r))
			all, kinds, text = append(all, r), strings.TrimSpace(kinds+" "+string(r.Kind)), text+string(data)
		}
	}
	return all, kinds, text
}

func TestEachEventLeavesOneReceiptThatNeedsNoDatabase(t *testing.T) {
	t.Parallel()
	const comment = "# asked for at https://wiki.test/page?token=sesame"
	p := ebbtest.New(t, archivetest.ShopSQL+`; UPDATE shop.orders SET details = '{"coupon": "marker"}' WHERE id = 7`, comment+archivetest.ShopPolicy("archive", ", grace: 0", shopSearch))
	p.Setenv("EBB_KEY", strings.TrimSpace(p.Ebb(0, "key", "new").Stdout))
	public := strings.TrimSpace(p.Ebb(0, "key", "public").Stdout)
	p.Ebb(1, "receipts", "verify")

	p.Ebb(0, "hold", "add", "case", "--table", "shop.orders", "--where", "id < 3", "--reason", "dispute")
	require.NoDirExists(t, p.Path("archive"))
	run := p.Run(0)
	all, kinds, _ := storedReceipts(t, p)
	require.Equal(t, "hold run", kinds)
	require.Empty(t, all[0].Hold.Where, "a condition may name a person, and a receipt cannot be erased")
	require.Equal(t, "# asked for at https://wiki.test/***", all[1].Policy.Text[0])
	require.Equal(t, run.Rules[0].Cutoff, all[1].Run.Rules[0].Cutoff)
	require.EqualValues(t, 298, all[1].Run.Rules[0].Tables[0].Archived)
	var rows int64
	for _, segment := range all[1].Written {
		for _, file := range segment.Files {
			data, err := os.ReadFile(p.Path("archive", file.Path))
			require.NoError(t, err)
			require.Equal(t, fmt.Sprintf("%x", sha256.Sum256(data)), file.SHA256)
			if strings.HasPrefix(file.Path, "shop.") {
				rows += file.Rows
			}
		}
	}
	require.EqualValues(t, 3*298, rows)

	// The command dies with its receipt stored, before the ledger knows that.
	gate := p.Gate("DELETE", "ebb.event", "true")
	release := p.Start("hold", "release", "case")
	gate.Await()
	release.Kill()
	gate.Open()
	p.Ebb(0, "hold", "release", "case")
	restore(t, p, "orders", "--match", "coupon=marker")
	p.Ebb(0, "archive", "verify")
	p.Ebb(0, "archive", "reindex")
	p.Ebb(0, "archive", "expire", "--rule", "orders", "--keep", "1d")
	all, kinds, text := storedReceipts(t, p)
	require.Equal(t, "hold run release restore expiry", kinds)
	require.EqualValues(t, 1, all[3].Restore.Restored)
	require.Equal(t, []string{"coupon"}, all[3].Restore.MatchedBy)
	require.Len(t, all[3].Read, 1)
	require.Len(t, all[4].Removed, len(all[1].Written))
	require.NotEmpty(t, all[4].Policy.Text)
	require.NotRegexp(t, "marker|sesame", text)
	for _, r := range all {
		require.Equal(t, all[0].Hold.PlacedBy, r.By)
	}

	clone := cloneOf(t, p, archivetest.ShopPolicy(p.Path("archive"), "", ""))
	require.Contains(t, strings.Join(clone.Run(1).Notes, "\n"), "receipts wait in the ledger")
	_, _, after := storedReceipts(t, p)
	require.Equal(t, text, after)

	p.Setenv("EBB_KEY", "")
	p.Setenv("EBB_DATABASE_URL", "not a database")
	require.NoError(t, os.Remove(p.Path("ebb.yaml")))
	require.Contains(t, p.Ebb(0, "receipts", "list", "--archive", "archive").Stdout, "894 archived")
	verify := []string{"receipts", "verify", "--archive", "archive", "--public-key", public}
	require.Contains(t, p.Ebb(0, verify...).Stdout, "receipts: 5, signed: 5, faults: 0")
	require.NoError(t, os.Remove(p.Path("archive", "_receipts", "0000000005.json")))
	require.Contains(t, p.Ebb(1, verify...).Stdout, "_receipts/0000000005.json is missing")
	require.Contains(t, p.Ebb(2, "receipts", "verify", "--public-key", "abc").Stderr, "ebb key public")
}
