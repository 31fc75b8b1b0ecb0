package erase_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

// killAtEachStep kills the erasure in each of its steps, and returns all that it printed. Temporal retries
// the first time. After that the workflow is terminated, which saves the wait and tests the loss of its state.
func killAtEachStep(t *testing.T, p *ebbtest.Project) (printed string) {
	for i, step := range [][3]string{
		{"UPDATE", "ebb.ledger", "true"},
		{"UPDATE", "ebb.erasure", "NEW.notes IS NOT NULL"},
		{"DELETE", "orders", "true"},
		{"UPDATE", "invoices", "true"},
		{"UPDATE", "ebb.erasure", "NEW.crossed_at > OLD.crossed_at"},
		{"INSERT", "ebb.segment", "true"},
		{"UPDATE", "ebb.segment", "NEW.state = 'sealed'"},
		{"UPDATE", "ebb.segment", "NEW.cleared_at IS NOT NULL AND NEW.checksum <> ''"},
		{"DELETE", "notes", "true"},
		{"UPDATE", "ebb.erasure", "NEW.finished_at IS NOT NULL OR NEW.rests_until IS NOT NULL"},
	} {
		gate := p.Gate(step[0], step[1], step[2])
		erasing := p.Start(eraseArgs()...)
		gate.Await()
		erasing.Kill()
		gate.Open()
		printed += fmt.Sprint(erasing.Output())
		if i > 0 {
			workflow := p.Queue + "-erase-" + p.Text("SELECT token FROM ebb.erasure")
			require.NoError(t, pgtest.TemporalClient(t, "").TerminateWorkflow(t.Context(), workflow, "", "killed"))
		}
	}
	return printed
}

func requireNoMarker(t *testing.T, p *ebbtest.Project, files, printed string) {
	t.Helper()
	require.Empty(t, markedFiles(t, files))
	for line := range strings.Lines(dump(t, p)) {
		require.False(t, hasMarker(line), "the dump has %s", line)
	}
	require.False(t, hasMarker(printed), printed)
	history := p.Histories()
	require.Contains(t, history, job.Housekeeping)
	require.False(t, hasMarker(history))
}

// comeBack loads a dump into a new database, which takes the archive over and runs once.
func comeBack(t *testing.T, dumped, url string) (p *ebbtest.Project, printed string) {
	p = load(t, dumped, shopPolicy(url))
	require.True(t, hasMarker(dump(t, p)))

	require.Contains(t, p.Ebb(0, "archive", "reindex", "--take-over").Stdout, "erasures that the next run does again: 1")
	require.Contains(t, p.Ebb(2, "restore", "--with-worker", "--rule", "orders", "--all").Stderr, "EBB_KEY is not set")
	p.Setenv("EBB_KEY", key)
	printed = fmt.Sprint(p.Ebb(0, "run", "--with-worker"))
	require.Contains(t, printed, "erasure 1 is finished")
	return p, printed
}

// load makes a new database of a dump.
func load(t *testing.T, dumped, policy string) *ebbtest.Project {
	p := ebbtest.New(t, "", policy)
	psql := exec.CommandContext(t.Context(), pgtest.Program(t, "psql"), "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", p.URL)
	psql.Stdin = strings.NewReader(dumped)
	out, err := psql.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return p
}

func TestMarkerIsGoneFromAFolderAndStaysGoneAfterAnOlderDump(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := newShop(t, dir)
	want := expectErased(p)
	p.Run(0)
	require.Greater(t, len(markedFiles(t, dir)), 10)
	older := dump(t, p)

	printed := killAtEachStep(t, p)
	result := p.Ebb(0, eraseArgs()...)
	require.ElementsMatch(t, wholeErasure, ebbtest.Decode[job.ErasureReport](t, result).Tables)
	receipts := erasureReceipts(t, p, dir)
	require.Len(t, receipts, 1)
	require.ElementsMatch(t, wholeErasure, receipts[0].Erasure.Tables)
	require.NotEmpty(t, receipts[0].Policy.Text)
	require.NoFileExists(t, filepath.Join(dir, receipts[0].Removed[0].Files[0].Path))
	require.NotEmpty(t, receipts[0].Written)
	for _, segment := range receipts[0].Written {
		require.NotEmpty(t, segment.Files)
		require.FileExists(t, filepath.Join(dir, segment.Files[0].Path))
	}
	requireNoMarker(t, p, dir, printed+fmt.Sprint(result, p.Ebb(0, "erasures")))
	require.Contains(t, p.Histories(), job.EraseJob)
	require.Contains(t, p.Ebb(0, "archive", "search", "--rule", "invoices", "--match", "total=12").Stdout, "removed")
	requireRestoresTo(t, p, want)

	p, printed = comeBack(t, older, dir)
	require.Len(t, erasureReceipts(t, p, dir), 2)
	requireNoMarker(t, p, dir, printed)
	requireRestoresTo(t, p, want)
}

func TestMarkerIsGoneFromEveryVersionOnS3OnceALockIsLifted(t *testing.T) {
	ebbtest.Long(t)
	t.Parallel()
	b := newBucket(t)
	p := newShop(t, b.url)
	want := expectErased(p)
	p.Ebb(0, "migrate")
	older := dump(t, p)
	p.Run(0)

	locked := aws.String("prefix/" + p.Text("SELECT files[2] FROM ebb.segment WHERE rule = 'events'"))
	head, err := b.HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: b.name, Key: locked})
	require.NoError(t, err)
	lock := func(status types.ObjectLockLegalHoldStatus) {
		_, err := b.PutObjectLegalHold(t.Context(), &s3.PutObjectLegalHoldInput{
			Bucket: b.name, Key: locked, VersionId: head.VersionId, LegalHold: &types.ObjectLockLegalHold{Status: status},
		})
		require.NoError(t, err)
	}
	lock(types.ObjectLockLegalHoldStatusOn)

	printed := killAtEachStep(t, p)
	waits := erase(t, p, 3).Waits
	require.Len(t, waits, 1)
	require.Contains(t, waits[0], *locked)
	require.Len(t, markedFiles(t, b.download(t)), 1)

	lock(types.ObjectLockLegalHoldStatusOff)
	require.Contains(t, p.Run(0).Notes, "erasure 1 is finished")
	require.ElementsMatch(t, wholeErasure, erasures(t, p)[0].Tables)
	requireNoMarker(t, p, b.download(t), printed)

	// This dump is from before the first run, so all of the person's rows are live again, and are archived anew.
	p, printed = comeBack(t, older, b.url)
	p.Ebb(0, "receipts", "verify")
	requireNoMarker(t, p, b.download(t), printed)
	requireRestoresTo(t, p, want)
}
