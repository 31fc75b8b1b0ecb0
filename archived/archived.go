// Package archived lets an application find the rows that ebb has archived, as ebb archive search does.
//
// It leaves out the units of people who wait to be erased. It changes nothing, and works with a role that may only read.
package archived

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/ops/lookup"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/job"
)

// ErrWithheld is wrapped by the error of a search that cannot tell who waits to be erased, as without the key.
var ErrWithheld = lookup.ErrWithheld

// Options name one database.
type Options struct {
	// DatabaseURL and PolicyFile are required.
	DatabaseURL, PolicyFile string
	// Key is the text of the database's EBB_KEY. It is needed while anyone waits to be erased.
	Key string
	// TaskQueue is that of the database's workers. The default is "ebb".
	TaskQueue string
}

// Archive is safe for concurrent use.
type Archive struct {
	options Options
	pool    *pgxpool.Pool
}

// Open checks the policy, and connects to the database.
func Open(ctx context.Context, options Options) (*Archive, error) {
	if options.DatabaseURL == "" || options.PolicyFile == "" {
		return nil, errors.New("archived.Options needs both a DatabaseURL and a PolicyFile")
	}
	if _, err := stores.Load(options.PolicyFile); err != nil {
		return nil, err
	}
	pool, err := postgres.Connect(ctx, options.DatabaseURL)
	if err != nil {
		return nil, err
	}
	return &Archive{options, pool}, nil
}

// Close closes the connections.
func (a *Archive) Close() { a.pool.Close() }

// Query chooses units of one rule. With no filter it chooses all.
type Query struct {
	// Rule is the rule's name. A tenant's is RULE.SCHEMA.
	Rule string
	// Match has values for key columns and search fields. A unit must have one of the values for each name.
	Match map[string][]string
	// From and To bound the age. From is included, and To is not.
	From, To time.Time
	// Offset passes over the first units, and Limit, unless it is 0, bounds how many are returned.
	Offset, Limit int
}

// Result is some of a query's units, in the order in which they were archived.
type Result struct {
	Units []Unit `json:"units"`
	// Total counts all of the query's units, whatever the Offset and the Limit.
	Total int `json:"total"`
	// Notes say what the search has left out, such as another rule's rows of the same table.
	Notes []string `json:"notes,omitempty"`
}

// Search reads the policy afresh, and returns the units in memory.
func (a *Archive) Search(ctx context.Context, q Query) (Result, error) {
	if q.Offset < 0 || q.Limit < 0 {
		return Result{}, errors.New("a query's Offset and Limit cannot be negative")
	}
	p, err := stores.Load(a.options.PolicyFile)
	if err != nil {
		return Result{}, err
	}
	source := lookup.Source{Pool: a.pool, Policy: p, TaskQueue: cmp.Or(a.options.TaskQueue, job.DefaultTaskQueue), Key: a.key}
	answer, err := source.Find(ctx, lookup.Question{
		Query: search.Query{Rule: q.Rule, Match: q.Match, From: q.From.UTC(), To: q.To.UTC()}, Offset: int64(q.Offset), Limit: int64(q.Limit),
	})
	if err != nil {
		return Result{}, err
	}
	result := Result{Units: []Unit{}, Total: int(answer.Total), Notes: answer.Notes}
	for _, unit := range answer.Units {
		result.Units = append(result.Units, Unit{unit})
	}
	return result, nil
}

func (a *Archive) key() (secret.Key, error) {
	key, err := secret.Parse(a.options.Key)
	if errors.Is(err, secret.ErrMissing) {
		err = errors.New("archived.Options has no Key: give it the text of the database's " + secret.Variable)
	}
	return key, err
}

// Unit is an archived row with its children. Its JSON is that of ebb archive search --json.
type Unit struct{ unit search.Unit }

// Age is the time by which the rule found the unit old.
func (u Unit) Age() time.Time { return u.unit.Age }

// Root is the row of the rule's own table.
func (u Unit) Root() Row { return Row{u.unit.Root} }

// Children has every other row of the unit once, parents first.
func (u Unit) Children() (rows []Row) {
	for _, child := range u.unit.Children {
		rows = append(rows, Row{child})
	}
	return rows
}

// MarshalJSON implements json.Marshaler.
func (u Unit) MarshalJSON() ([]byte, error) { return json.Marshal(u.unit) }

// Row is an archived row. Its JSON is an object with the columns in their order.
type Row struct{ row search.Row }

// Table is the name that the row's table had, with its schema.
func (r Row) Table() string { return r.row.Table.String() }

// Columns lists the names that the row's columns had.
func (r Row) Columns() []string { return r.row.Table.ColumnNames() }

// Get returns a value as text that PostgreSQL reads. It returns false for NULL, and for a column that the row lacks.
func (r Row) Get(column string) (string, bool) { return r.row.Get(column) }

// MarshalJSON implements json.Marshaler.
func (r Row) MarshalJSON() ([]byte, error) { return json.Marshal(r.row) }
