package people_test

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/archive/restore"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// wander is what happens before anyone asks to be erased.
func (tr *trial) wander() {
	if tr.tenants && tr.chance(2) {
		tr.did("a new tenant")
		tr.addSchema("t_c")
	}
	tr.run()
	for range tr.random.IntN(3) {
		rule := pick(tr, append(tr.archiveRules(tr.home), "")...)
		switch into := !tr.tenants && tr.chance(2); {
		case rule == "":
			tr.undo()
		case into && rule != "items" && (rule != "orders" || tr.orders == together):
			tr.did("a restore into a schema", rule)
			tr.restore(restore.Request{Query: search.Query{Rule: rule}, Into: "recovered"})
		default:
			tr.did("a restore", rule)
			tr.restore(restore.Request{Query: search.Query{Rule: rule}})
		}
	}
}

func (tr *trial) run() {
	tr.did("a run")
	tr.lastRun = tr.Run()
}

// archiveRules lists those of a schema, parents first.
func (tr *trial) archiveRules(schema string) (rules []string) {
	for _, table := range tables {
		if tr.actions[table] == "archive" || table == "orders" && tr.orders != moved && tr.orders != undoable || table == "items" && tr.orders == itemsFirst {
			rules = append(rules, table+when(tr.tenants, "."+schema))
		}
	}
	return rules
}

func (tr *trial) restore(request restore.Request) ledger.RestoreOutcome {
	ctx, pool := tr.T.Context(), tr.Connect()
	book := ledger.New(pool)
	request.Archive = tr.Policy.Archive.URL
	encoded, err := json.Marshal(request)
	require.NoError(tr.T, err)
	entry, _, err := book.RestoreBook.BeginRestore(ctx, encoded, "a test")
	require.NoError(tr.T, err)
	require.NoError(tr.T, restore.Kind.Do(ctx, attempt.Job{Pool: pool, Policy: tr.Policy, Token: entry.Token}))
	entry, err = book.RestoreBook.EndRestore(ctx, entry.Token, job.StatusCompleted, "")
	require.NoError(tr.T, err)
	return entry.Outcome
}

func (tr *trial) undo() {
	tr.did("an undo")
	undo, err := restore.PlanUndo(tr.T.Context(), ledger.New(tr.Pool), restore.Request{Query: search.Query{Run: tr.lastRun}})
	require.NoError(tr.T, err)
	undo.Perform(tr.T.Context(), func(request restore.Request) (ledger.RestoreOutcome, error) { return tr.restore(request), nil })
}

// dump returns the SQL that gives the application's tables their present rows again.
func (tr *trial) dump() string {
	var names []string
	var inserts string
	for _, schema := range tr.schemas {
		for _, table := range tables {
			name := schema + "." + table
			columns := tr.Text("SELECT string_agg(attname, ', ') FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 AND attgenerated = ''", name)
			rows := tr.Text("SELECT coalesce(json_agg(r), '[]')::text FROM " + name + " r")
			names = append(names, name)
			inserts += fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM json_populate_recordset(NULL::%[1]s, %[3]s);", name, columns, postgres.Literal(rows))
		}
	}
	return "SET LOCAL session_replication_role = replica; TRUNCATE " + strings.Join(names, ", ") + ";" + inserts
}

func (tr *trial) bringBack(dump string) {
	tr.did("an old dump")
	tr.Exec(dump)
}

func (tr *trial) loseLedger() {
	tr.did("a lost ledger")
	tr.Exec("DROP SCHEMA ebb CASCADE")
	tr.Pool.Reset()
	ctx, pool := tr.T.Context(), tr.Connect()
	require.NoError(tr.T, dbschema.Ledger.Migrate(ctx, pool))
	keeper, err := upkeep.NewKeeper(ctx, pool, tr.Policy)
	require.NoError(tr.T, err)
	_, err = keeper.Reindex(ctx, true)
	require.NoError(tr.T, err)
}
