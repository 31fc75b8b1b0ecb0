package stagecommand

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores/stage/idoc"
	"github.com/ebb/ebb/job"
	staging "github.com/ebb/ebb/stores/stage"
)

const (
	standardInput        = "-"
	loadProgressInterval = 5 * time.Second
)

func (a commands) stageLoadCommand() *cobra.Command {
	var call stageCall
	var again bool
	cmd := &cobra.Command{
		Use:   "load --pool POOL [FILE|FOLDER|-]...",
		Short: "Stream IDoc XML into a pool's raw items",
		Long: "Stream IDoc XML, plain or packed with gzip, into a pool's raw items. A folder gives its *.xml and *.gz\n" +
			"files. With - or no name, standard input is read.\n\n" +
			"Each file loads whole or not at all, and a document loads once. A sender's documents merge in\n" +
			"the order of their numbers.",
		RunE: func(cmd *cobra.Command, args []string) error { return a.load(cmd.Context(), call, args, again) },
	}
	call.addFlags(cmd)
	cmd.Flags().BoolVar(&again, "again", false, "also load the documents that the pool knows, as after mending the model; they count as the latest")
	return cmd
}

func (a commands) load(ctx context.Context, call stageCall, args []string, again bool) error {
	if terminal, ok := a.Stdin.(*os.File); ok && len(args) == 0 && term.IsTerminal(int(terminal.Fd())) {
		return app.BadCallf("nothing to load: name files or folders, or pipe a file in")
	}
	pool, err := a.openPool(ctx, call.pool)
	if err != nil {
		return err
	}
	files, err := a.filesToLoad(args)
	if err != nil {
		return app.BadCall(err)
	}
	files = inDocumentOrder(ctx, files)
	if again {
		var now time.Time
		if err := a.Pool.QueryRow(ctx, `SELECT now()`).Scan(&now); err != nil {
			return err
		}
		pool = pool.Again(now)
	}
	result, err := a.loadFiles(ctx, pool, files)
	for _, warning := range result.warnings() {
		a.Say("warning: " + report.Printable(warning))
	}
	if err == nil && result.Action != 0 {
		var outcome StageActions
		outcome, err = a.followActions(ctx, call, []int64{result.Action})
		if result.Status == job.StatusCompleted {
			result.Status = outcome.Status
		}
		result.Actions, result.Failures = outcome.Actions, outcome.Failures
	}
	if err != nil && result.Files == 0 {
		return err
	}
	if err != nil {
		result.Status = job.StatusUnfinished
	}
	if err := errors.Join(err, app.Show(a.App, result, result.Print)); err != nil {
		return err
	}
	return app.ExitFor(result.Status)
}

// loadFiles goes on after a file that is refused, and stops at any other error.
func (a commands) loadFiles(ctx context.Context, pool *staging.Pool, files []string) (StageLoad, error) {
	result := StageLoad{Report: staging.Report{Unused: []staging.UnusedSegment{}}, Refused: []string{}}
	result.Status = job.StatusCompleted
	for _, file := range files {
		loaded, err := a.loadFile(ctx, pool, file)
		_, faulty := errors.AsType[*idoc.Error](err)
		_, unreadable := errors.AsType[*fs.PathError](err)
		switch {
		case err == nil:
			result.Files++
			result.Add(loaded)
		case ctx.Err() != nil:
			return result, ctx.Err()
		case faulty || unreadable:
			a.Say(report.Printable(err.Error()))
			result.Status, result.Refused = job.StatusFailed, append(result.Refused, err.Error())
		default:
			return result, fmt.Errorf("load %s: %w", file, err)
		}
	}
	return result, nil
}

func (a commands) loadFile(ctx context.Context, pool *staging.Pool, name string) (loaded staging.Report, err error) {
	input := &countedReader{Reader: a.Stdin}
	if name == standardInput {
		name = "(standard input)"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return loaded, err
		}
		defer file.Close()
		input.Reader = file
	}
	defer a.showLoadProgress(name, input)()
	err = postgres.Write(ctx, a.Pool, postgres.NoTimeout, func(tx pgx.Tx) (err error) {
		// A load waits its turn behind another, and for a slow pipe. Only other loads wait for it.
		if _, err := tx.Exec(ctx, `SET LOCAL lock_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = '10min'; SET LOCAL tcp_user_timeout = 0`); err != nil {
			return err
		}
		loaded, err = pool.Load(ctx, tx, name, input)
		return err
	})
	return loaded, err
}

type countedReader struct {
	io.Reader
	bytes atomic.Int64
}

func (c *countedReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes.Add(int64(n))
	return n, err
}

func (a commands) showLoadProgress(name string, input *countedReader) (stop func()) {
	done := make(chan struct{})
	go func() {
		for before := int64(0); ; {
			select {
			case <-done:
				return
			case <-time.After(loadProgressInterval):
			}
			read, waiting := input.bytes.Load(), ""
			if read == before {
				waiting = "; waiting for input, or for another load into the pool"
			}
			before = read
			a.Say(fmt.Sprintf("%s: read %s MB%s", report.Printable(name), human.Count(read>>20), waiting))
		}
	}()
	return func() { done <- struct{}{} }
}

// filesToLoad replaces each folder by the files beneath it.
func (a commands) filesToLoad(args []string) (files []string, err error) {
	if len(args) == 0 {
		return []string{standardInput}, nil
	}
	for _, arg := range args {
		found := []string{arg}
		if arg != standardInput {
			info, err := os.Stat(arg)
			if err == nil && info.IsDir() {
				found, err = a.filesIn(arg)
			}
			if cause, ok := errors.AsType[*fs.PathError](err); ok {
				err = fmt.Errorf("cannot read %s (%w): check the path", cause.Path, cause.Err)
			}
			if err != nil {
				return nil, err
			}
		}
		files = append(files, found...)
	}
	return files, nil
}

func (a commands) filesIn(folder string) (files []string, err error) {
	skipped := 0
	// With the separator, a folder that is a symbolic link is entered.
	root := folder + string(filepath.Separator)
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		extension, hidden := strings.ToLower(filepath.Ext(path)), strings.HasPrefix(entry.Name(), ".")
		switch {
		case entry.IsDir() && hidden:
			return fs.SkipDir
		case entry.IsDir():
		case !hidden && (extension == ".xml" || extension == ".gz"):
			files = append(files, path)
		default:
			skipped++
		}
		return nil
	})
	if skipped > 0 {
		a.Say(fmt.Sprintf("%s: skipped %d of its files, which are hidden or not named *.xml or *.gz", folder, skipped))
	} else if err == nil && len(files) == 0 {
		a.Say(folder + " has no files")
	}
	return files, err
}
