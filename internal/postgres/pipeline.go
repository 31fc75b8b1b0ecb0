package postgres

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Pipeline is a transaction that saves round trips. A statement whose answer is not needed at once
// waits, and travels with the next one whose answer is. Statements still run in the order given.
type Pipeline struct {
	conn *pgx.Conn
	// opening has the transaction's first statements until they are sent, and readers has what reads each.
	opening *pgconn.Batch
	readers []func(pgx.Rows) error
	later   pgx.Batch
	// prepares means that the session can keep statements, and unprepared has those that it is to keep.
	prepares   bool
	unprepared []string
	// failed is the first error of a statement that had waited. Every later call returns it.
	failed error
}

// WritePipelined is Write for a transaction that is repeated so often that its round trips count.
func (l Label) WritePipelined(ctx context.Context, pool *pgxpool.Pool, timeout time.Duration, work func(*Pipeline) error) error {
	return l.onConnection(ctx, pool, func(conn *pgx.Conn) error { return l.pipeline(ctx, conn, timeout, work) })
}

func (l Label) pipeline(ctx context.Context, conn *pgx.Conn, timeout time.Duration, work func(*Pipeline) error) (err error) {
	p := &Pipeline{conn: conn, opening: &pgconn.Batch{}}
	if p.prepares, err = ownsSession(ctx, p.conn); err != nil {
		return err
	}
	p.Open(Typed{SQL: "BEGIN ISOLATION LEVEL READ COMMITTED"}, nil)
	if err := p.openWithSettings(ctx, settingsFor(timeout, writerIdleTimeout)); err != nil {
		return err
	}
	if tenant := TenantOf(ctx); tenant.Schema != "" {
		p.Open(tenant.statement(), nil)
	}
	if l.Prefix != "" {
		p.Open(l.emit(), nil)
	}
	if err = work(p); err == nil {
		err = p.Commit(ctx)
	}
	if err != nil {
		_ = p.Rollback(ctx) // the first error is the one that counts
	}
	return err
}

func (p *Pipeline) openWithSettings(ctx context.Context, settings string) error {
	if !p.prepares {
		p.Open(Typed{SQL: settings}, nil)
		return nil
	}
	prepared, err := p.conn.Prepare(ctx, settings, settings) // pgx asks the server only once
	if err == nil {
		p.opening.ExecPrepared(prepared.Name, nil, nil, nil)
		p.readers = append(p.readers, nil)
	}
	return err
}

// Typed is a statement with its parameters' types, so that the server need not be asked for them first.
type Typed struct {
	SQL   string
	Args  []any
	Types []uint32
}

// Opening reports whether nothing has been sent yet, so that Open may be called.
func (p *Pipeline) Opening() bool { return p.opening != nil }

// Open adds a statement to those that travel with BEGIN. read, which may be nil, gets its rows.
//
// pgx would ask the server to describe a new statement ahead of BEGIN, and so without ebb's settings.
func (p *Pipeline) Open(statement Typed, read func(pgx.Rows) error) {
	values := make([][]byte, len(statement.Args))
	for i, arg := range statement.Args {
		var err error
		values[i], err = p.conn.TypeMap().Encode(statement.Types[i], pgx.BinaryFormatCode, arg, nil)
		p.failed = cmp.Or(p.failed, err)
	}
	p.opening.ExecParams(statement.SQL, values, statement.Types, []int16{pgx.BinaryFormatCode}, nil)
	p.readers = append(p.readers, read)
}

// Later adds a statement that travels with the next Exec, or ahead of any other call.
func (p *Pipeline) Later(sql string, args ...any) *pgx.QueuedQuery {
	return p.later.Queue(sql, args...)
}

// LaterPrepared is Later for a statement of ebb's own that every batch repeats, and whose best
// plan is the same for all parameters. Where the session can keep it, it is planned only once.
func (p *Pipeline) LaterPrepared(sql string, args ...any) *pgx.QueuedQuery {
	if p.prepares {
		p.unprepared = append(p.unprepared, sql)
	}
	return p.Later(sql, args...)
}

// CommitLazily lets COMMIT return before it is on disk, unless a standby is to confirm commits. A crash may
// then take the whole transaction back, until any later commit of the usual kind has made it last.
func (p *Pipeline) CommitLazily() {
	p.LaterPrepared(`SELECT set_config('synchronous_commit', 'off', true) WHERE current_setting('synchronous_standby_names') = ''`)
}

// Flush sends all the statements that are waiting.
func (p *Pipeline) Flush(ctx context.Context) error {
	if p.failed == nil && p.opening != nil {
		p.failed = p.sendOpening(ctx)
	}
	for _, sql := range p.unprepared {
		if p.failed == nil {
			_, p.failed = p.conn.Prepare(ctx, sql, sql)
		}
	}
	p.unprepared = nil
	if p.failed == nil && p.later.Len() > 0 {
		later := p.later
		p.later = pgx.Batch{}
		p.failed = p.conn.SendBatch(ctx, &later).Close()
	}
	return p.failed
}

func (p *Pipeline) sendOpening(ctx context.Context) (err error) {
	results := p.conn.PgConn().ExecBatch(ctx, p.opening)
	p.opening = nil
	for i := 0; results.NextResult(); i++ {
		rows := pgx.RowsFromResultReader(p.conn.TypeMap(), results.ResultReader())
		if p.readers[i] != nil && err == nil {
			err = p.readers[i](rows)
		}
		rows.Close()
	}
	return cmp.Or(results.Close(), err)
}

// Exec implements pgx.Tx. A statement with parameters takes along those that are waiting.
func (p *Pipeline) Exec(ctx context.Context, sql string, args ...any) (tag pgconn.CommandTag, err error) {
	if len(args) > 0 {
		p.Later(sql, args...).Exec(func(done pgconn.CommandTag) error {
			tag = done
			return nil
		})
		err = p.Flush(ctx)
		return tag, err
	}
	if err := p.Flush(ctx); err != nil {
		return tag, err
	}
	return p.conn.Exec(ctx, sql) // this may be several statements
}

// flushed sends the waiting statements. If one has failed, it returns a context under which pgx sends
// nothing more, and Commit and Err return the failure.
func (p *Pipeline) flushed(ctx context.Context) context.Context {
	if p.Flush(ctx) == nil {
		return ctx
	}
	ended, cancel := context.WithCancel(ctx)
	cancel()
	return ended
}

// Err returns the error of a statement that had waited, which is the cause of any error after it.
func (p *Pipeline) Err() error { return p.failed }

// Query implements pgx.Tx.
func (p *Pipeline) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return p.conn.Query(p.flushed(ctx), sql, args...)
}

// QueryRow implements pgx.Tx.
func (p *Pipeline) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return p.conn.QueryRow(p.flushed(ctx), sql, args...)
}

// SendBatch implements pgx.Tx.
func (p *Pipeline) SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults {
	return p.conn.SendBatch(p.flushed(ctx), batch)
}

// CopyFrom implements pgx.Tx.
func (p *Pipeline) CopyFrom(ctx context.Context, table pgx.Identifier, columns []string, rows pgx.CopyFromSource) (int64, error) {
	return p.conn.CopyFrom(p.flushed(ctx), table, columns, rows)
}

// Prepare implements pgx.Tx.
func (p *Pipeline) Prepare(ctx context.Context, name, sql string) (*pgconn.StatementDescription, error) {
	return p.conn.Prepare(p.flushed(ctx), name, sql)
}

// Conn implements pgx.Tx. The caller must Flush first.
func (p *Pipeline) Conn() *pgx.Conn { return p.conn }

// LargeObjects is not available, since only pgx can make its result. Call the server's lo_ functions instead.
func (p *Pipeline) LargeObjects() pgx.LargeObjects { panic("a pipeline has no large object API") }

// Commit implements pgx.Tx. COMMIT travels alone, because the answers before it decide whether it may be sent.
func (p *Pipeline) Commit(ctx context.Context) error {
	tag, err := p.Exec(ctx, "COMMIT")
	if err == nil && tag.String() == "ROLLBACK" {
		return pgx.ErrTxCommitRollback
	}
	return err
}

// Rollback implements pgx.Tx.
func (p *Pipeline) Rollback(ctx context.Context) error {
	if p.Opening() {
		return nil
	}
	_, err := p.conn.Exec(ctx, "ROLLBACK")
	return err
}

// Begin implements pgx.Tx with a savepoint.
func (p *Pipeline) Begin(ctx context.Context) (pgx.Tx, error) {
	_, err := p.Exec(ctx, "SAVEPOINT ebb_nested")
	return &savepoint{Pipeline: p}, err
}

type savepoint struct {
	*Pipeline
	ended bool
}

func (s *savepoint) Commit(ctx context.Context) error { return s.end(ctx, "RELEASE ebb_nested") }

func (s *savepoint) Rollback(ctx context.Context) error {
	if !s.ended {
		s.failed = nil // whatever failed came after the savepoint
	}
	return s.end(ctx, "ROLLBACK TO ebb_nested; RELEASE ebb_nested")
}

func (s *savepoint) end(ctx context.Context, sql string) error {
	if s.ended {
		return pgx.ErrTxClosed
	}
	s.ended = true
	_, err := s.Exec(ctx, sql)
	return err
}
