package restore

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// insertTriggers selects the users' triggers that fire on an insert into the tables $1, or a partition that has been made of one since.
const insertTriggers = `FROM pg_trigger WHERE tgrelid = ANY($1::oid[] || ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = ANY($1::oid[])))
	AND ` + catalog.UsersTrigger + ` AND tgtype & 4 <> 0 AND tgenabled <> 'D'`

func membersOf(tables []*target) (oids []uint32) {
	for _, t := range tables {
		for _, member := range t.Members {
			oids = append(oids, member.OID)
		}
	}
	return oids
}

// insertTriggerNames names the triggers and rules that an insert sets off. One on any table can change the rows of another.
func (s *segment) insertTriggerNames(ctx context.Context, tx pgx.Tx) ([]string, error) {
	rows, _ := tx.Query(ctx, `SELECT tgname::text `+insertTriggers+`
		UNION SELECT rulename::text FROM pg_rewrite WHERE ev_class = ANY($1::oid[]) AND ev_type = '3' AND ev_enabled <> 'D' ORDER BY 1`, membersOf(s.tables))
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// disableTriggers switches the insert triggers off, and returns the SQL that sets them as they were. No other
// transaction ever sees them off. session_replication_role would switch off the foreign keys as well.
func disableTriggers(ctx context.Context, tx pgx.Tx, tables []*target) (enable string, err error) {
	rows, _ := tx.Query(ctx, `SELECT tgrelid::regclass::text, quote_ident(tgname), CASE tgenabled WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' ELSE '' END `+
		insertTriggers+` ORDER BY tgrelid, tgname`, membersOf(tables))
	var off, on strings.Builder
	var table, trigger, mode string
	_, err = pgx.ForEachRow(rows, []any{&table, &trigger, &mode}, func() error {
		fmt.Fprintf(&off, "ALTER TABLE ONLY %s DISABLE TRIGGER %s;", table, trigger)
		fmt.Fprintf(&on, "ALTER TABLE ONLY %s ENABLE %s TRIGGER %s;", table, mode, trigger)
		return nil
	})
	if err == nil && off.Len() > 0 {
		_, err = tx.Exec(ctx, off.String())
	}
	if postgres.Code(err) == pgerrcode.InsufficientPrivilege {
		return "", fmt.Errorf("--without-triggers needs a role that owns the tables (%s): use one, or restore --into another schema", err.Error())
	}
	return on.String(), err
}
