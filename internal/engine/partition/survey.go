package partition

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// smallBytes is the size up to which a partition is read under a lock, which takes some milliseconds.
const smallBytes = 1 << 20

// survey is all that decides which partitions a table gets.
type survey struct {
	*Layout
	policy.Ahead
	present Value
	// margin is how many empty periods an open partition keeps when it is closed, since new rows have overtaken earlier tries.
	margin int
	// top is the open partition and rest the default one. Either may be nil.
	top, rest *source
}

// source is a partition that gives up part of its range.
type source struct {
	catalog.Member
	bytes int64
	// groups count its rows, in the order of their keys. None reaches across a boundary.
	groups []group
	// nulls counts those with no key.
	nulls int64
	// named says what knows it by name, and stays why else its rows must not be moved. Either may be "".
	named, stays string
}

type group struct {
	least Value
	rows  int64
}

func (s *source) rowsIn(r Range) (rows int64) {
	for _, g := range s.groups {
		if r.Has(g.least) {
			rows += g.rows
		}
	}
	return rows
}

func (s *source) rows() int64 { return s.nulls + s.rowsIn(Range{MinValue, MaxValue}) }

// takeSurvey reads the open and the default partition whole, under a reader's lock.
func takeSurvey(ctx context.Context, tx pgx.Tx, p *policy.Policy, oid uint32, ahead policy.Ahead) (s *survey, err error) {
	s = &survey{Ahead: ahead}
	if s.Layout, err = readLayout(ctx, tx, oid); err != nil {
		return nil, err
	}
	if err := s.Key.Fits(ahead.Every); err != nil {
		return nil, Unfit(err.Error())
	}
	if open := s.open(); open != nil {
		if open.member == nil || !strings.HasSuffix(open.member.Bound, "(MAXVALUE)") {
			return nil, unfit("its last partition is being detached, or ends beyond all times: attach one that ends at MAXVALUE")
		}
		if s.top, err = s.readSource(ctx, tx, p, *open.member); err != nil {
			return nil, err
		}
	}
	if s.fallback != nil {
		if s.rest, err = s.readSource(ctx, tx, p, *s.fallback); err != nil {
			return nil, err
		}
	}
	if s.present, err = s.Layout.present(ctx, tx); err != nil || s.Key.IsTime() {
		return s, err
	}
	return s, s.followIDs(ctx, tx)
}

// followIDs raises the present to where the rows are, since the application may bring ids of its own. A few ids far ahead are strays.
func (s *survey) followIDs(ctx context.Context, tx pgx.Tx) error {
	for _, p := range slices.Backward(s.bounded()) {
		if p.To-1 <= s.present || p.member == nil || s.Table.Members[0].RowSecurity {
			break
		}
		var used bool
		err := tx.QueryRow(ctx, fmt.Sprintf("SELECT EXISTS (SELECT FROM %s WHERE %s)", s.Table.SQL(), s.Key.Within(p.Range))).Scan(&used)
		if err != nil {
			return err
		}
		if used {
			s.present = p.To - 1
		}
	}
	for _, from := range []*source{s.rest, s.top} {
		for i := 0; from != nil && i < len(from.groups); i++ {
			g := from.groups[i]
			if s.present == MinValue || g.rows > movedAtOnce || g.least < s.Key.Above(s.Every, s.Key.Above(s.Every, s.present)) {
				s.present = max(s.present, g.least)
			}
		}
	}
	if s.present == MinValue {
		s.present = 0
		if len(s.parts) > 0 {
			s.present = max(0, s.parts[0].From)
		}
	}
	return nil
}

// The share that a partition has in a key to its table goes with a detach, and comes back with the attach. A table
// that is detached is still published by a publication of all tables or of its schema. PostgreSQL 14 goes on
// taking a table for unpublished that was written to before its attach.
const sourceSQL = `
SELECT pg_relation_size($1::oid),
	coalesce((SELECT min(pg_describe_object(classid, objid, 0)) FROM pg_depend d WHERE refclassid = 'pg_class'::regclass AND refobjid = $1 AND deptype = 'n'
		AND NOT EXISTS (SELECT FROM pg_depend own WHERE (own.classid, own.objid, own.refclassid, own.refobjid) = (d.classid, d.objid, d.refclassid, d.refobjid) AND own.deptype IN ('a', 'i'))
		AND NOT (classid = 'pg_class'::regclass AND objid = $1)
		AND NOT EXISTS (SELECT FROM pg_constraint k WHERE classid = 'pg_constraint'::regclass AND k.oid = objid AND conparentid <> 0)),
		(SELECT 'publication ' || min(quote_ident(pubname)) FROM pg_publication_tables WHERE (schemaname, tablename) = ($2::name, $3::name)),
		(SELECT 'function ' || min(oid::regprocedure::text) FROM pg_proc WHERE oid >= 16384 AND prosrc ~* ('(^|\W)' || regexp_replace($3::text, '\W', '.', 'g') || '(\W|$)')), ''),
	coalesce((SELECT format('its trigger %s would fire', min(quote_ident(tgname))) FROM pg_trigger WHERE tgrelid = $1 AND tgparentid = 0 AND NOT tgisinternal AND tgtype & 8 = 8 HAVING count(*) > 0),
		(SELECT format('its trigger %I is set otherwise than the table''s', own.tgname) FROM pg_trigger own JOIN pg_trigger above ON above.oid = own.tgparentid
			WHERE own.tgrelid = $1 AND own.tgenabled <> above.tgenabled LIMIT 1),
		(SELECT 'it has rules' FROM pg_rewrite WHERE ev_class = $1 LIMIT 1),
		(SELECT format('publication %s would carry the move to subscribers', min(quote_ident(pubname))) FROM pg_publication p WHERE puballtables
			OR EXISTS (SELECT FROM pg_depend home JOIN pg_depend listed USING (classid, objid) JOIN pg_namespace n ON n.oid = home.refobjid
				WHERE classid = to_regclass('pg_catalog.pg_publication_namespace') AND nspname IN ($2, $4::name)
					AND home.refclassid = 'pg_namespace'::regclass AND listed.refclassid = 'pg_publication'::regclass AND listed.refobjid = p.oid) HAVING count(*) > 0),
		(SELECT format('PostgreSQL 14 would stop sending their changes to publication %s', min(quote_ident(pubname))) FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
			WHERE prrelid IN (SELECT relid FROM pg_partition_ancestors($1::oid)) AND current_setting('server_version_num')::int < 150000 HAVING count(*) > 0), '')`

func (s *survey) readSource(ctx context.Context, tx pgx.Tx, p *policy.Policy, member catalog.Member) (*source, error) {
	if member.Kind != catalog.KindTable {
		return nil, unfit("its partition %s is not a plain table, so ebb cannot narrow it: attach a plain one in its place", member)
	}
	from := &source{Member: member}
	if err := tx.QueryRow(ctx, sourceSQL, member.OID, member.Schema, member.Name, s.Table.Schema).Scan(&from.bytes, &from.named, &from.stays); err != nil || from.bytes == 0 {
		return from, err
	}
	if member.RowSecurity {
		return nil, unfit("row security hides the rows of %s from this role: give it BYPASSRLS", member)
	}
	standby, err := postgres.HasStandby(ctx, tx)
	if err != nil {
		return nil, err
	}
	if standby && !s.MovesAlways {
		from.stays = cmp.Or(from.stays, "a reader on a standby could miss them as they move"+moveRemedy)
	}
	holds, err := ledger.HoldsIfAny(ctx, tx)
	if err != nil {
		return nil, err
	}
	if hold := holdNaming(holds, member.Relation); hold != "" {
		from.named = hold
	} else if mentions(p.Text, member.Relation) {
		from.named = "the policy"
	}
	var least *string
	var count int64
	rows, _ := tx.Query(ctx, fmt.Sprintf("SELECT min(%s)::text, count(*) FROM %s GROUP BY %s ORDER BY min(%[1]s)", postgres.Ident(s.Key.Column), member.SQL(), s.groupingSQL()))
	_, err = pgx.ForEachRow(rows, []any{&least, &count}, func() error {
		if least == nil {
			from.nulls += count
			return nil
		}
		value, err := s.Key.Parse(*least)
		from.groups = append(from.groups, group{value, count})
		return err
	})
	return from, err
}

// groupingSQL tells rows apart that have a boundary or a partition between them.
func (s *survey) groupingSQL() string {
	key, edges := postgres.Ident(s.Key.Column)+"::"+s.Key.typeName, []string{}
	for _, p := range s.parts {
		if p.From != MinValue {
			edges = append(edges, s.Key.Literal(p.From))
		}
	}
	period := fmt.Sprintf("floor(%s::numeric / %d)", key, s.Every.IDs)
	if s.Every.Period.Months > 0 {
		period = fmt.Sprintf("date_trunc('month', %s)", key)
	} else if s.Key.IsTime() {
		period = fmt.Sprintf("floor((extract(epoch FROM %s) * 1e6 - %d) / %d)", key, aMonday, widthOf(s.Every))
	}
	return fmt.Sprintf("%s, width_bucket(%s, ARRAY[%s]::%s[])", period, key, strings.Join(edges, ", "), s.Key.typeName)
}

// placeColumns are those that change as a row moves.
var placeColumns = regexp.MustCompile(`\b(tableoid|ctid|xmin)\b`)

// mentions errs toward yes.
func mentions(text string, table catalog.Relation) bool {
	text, name := strings.ToLower(text), strings.ToLower(table.Name)
	return strings.Contains(text, name) || strings.Contains(text, strings.ReplaceAll(name, `"`, `""`)) || placeColumns.MatchString(text)
}

// holdNaming names a hold that is on the partition itself, or reads it, or might. A row that left the partition would leave that hold.
func holdNaming(holds []ledger.HoldCondition, partition catalog.Relation) string {
	for _, hold := range holds {
		if hold.Table == partition.OID || hold.Table == 0 || mentions(hold.Where, partition) {
			return fmt.Sprintf("hold %q", hold.Name)
		}
	}
	return ""
}

// mayMakeSQL finds a publication that gives each partition under its own name, while a subscriber may be reading it.
const mayMakeSQL = `
SELECT pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'CREATE'), coalesce((
	SELECT min(quote_ident(pubname)) FROM pg_publication_tables JOIN pg_namespace n ON nspname = schemaname
	JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = tablename JOIN pg_partition_tree($1::oid) ON relid = c.oid AND level > 0
	WHERE EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database() AND plugin = 'pgoutput')), '')
FROM pg_class WHERE oid = $1`

// checkMayMake returns an Unfit if this role cannot add a partition, or a subscriber would stop at one.
func (l *Layout) checkMayMake(ctx context.Context, db postgres.Querier, p *policy.Policy) error {
	var allowed bool
	var publication string
	switch err := db.QueryRow(ctx, mayMakeSQL, l.Table.OID).Scan(&allowed, &publication); {
	case err != nil:
		return err
	case publication != "" && !p.Replication.ConsumersCope:
		return unfit("publication %s gives each partition under its own name, and a subscriber stops at a table that it lacks: "+
			"publish the table itself with publish_via_partition_root = true or, if the consumers cope, write replication: {new_tables: allow} in the policy", publication)
	case !allowed:
		return unfit("this role must own the table, and have CREATE on schema %s", l.Table.Schema)
	}
	return nil
}
