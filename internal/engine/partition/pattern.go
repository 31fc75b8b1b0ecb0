package partition

import (
	"context"
	"fmt"
	"strings"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// Pattern is what a table's new partitions are made like. PostgreSQL passes on columns, checks, indexes,
// keys and triggers. The rest comes from the table, and from a sibling.
type Pattern struct {
	// Stem begins the partitions' names.
	Stem   string
	parent catalog.Relation
	key    Key

	unlogged, storage string
	// owner is "" if it is the current role.
	owner string
	// defaultGrantees would get privileges on any table that this role makes. A partition gets none, since a REVOKE on its table would miss them.
	defaultGrantees     []string
	rowSecurity, forced bool
	identity            string
	// identityIndex is the definition, from USING on, of the index that serves as the replica identity, and identityKey that of its primary key.
	identityIndex, identityKey string
	parentLacksIndex           bool
	habits                     []habit

	// given are the names that are promised to partitions which do not exist yet.
	given map[string]bool
}

// The sibling is the newest partition with a range. A table with none stands for its own.
const patternSQL = `
SELECT CASE WHEN s.relpersistence = 'u' AND s.relkind = 'r' THEN 'UNLOGGED ' ELSE '' END,
	concat((SELECT ' USING ' || quote_ident(amname) FROM pg_am WHERE oid = s.relam AND amname <> current_setting('default_table_access_method')),
		(SELECT ' WITH (' || string_agg(format('%s%I = %L', prefix, option_name, option_value), ', ') || ')'
			FROM (VALUES ('', s.reloptions), ('toast.', (SELECT reloptions FROM pg_class WHERE oid = s.reltoastrelid))) AS given(prefix, options),
				pg_options_to_table(options)),
		(SELECT ' TABLESPACE ' || quote_ident(spcname) FROM pg_tablespace WHERE oid = coalesce(nullif(p.reltablespace, 0), s.reltablespace))),
	CASE WHEN pg_get_userbyid(p.relowner) = current_user THEN '' ELSE p.relowner::regrole::text END,
	ARRAY(SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END FROM pg_default_acl, aclexplode(defaclacl)
		WHERE pg_get_userbyid(defaclrole) = current_user AND defaclobjtype = 'r' AND defaclnamespace IN (0, p.relnamespace) AND grantee <> defaclrole ORDER BY 1),
	p.relrowsecurity, p.relforcerowsecurity, s.relreplident::text,
	coalesce(substring(pg_get_indexdef(i.indexrelid) FROM ` + indexTail + `), ''),
	coalesce((SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conindid = i.indexrelid AND contype = 'p'), ''),
	i.indexrelid IS NOT NULL AND NOT EXISTS (SELECT FROM pg_index own WHERE own.indrelid = to_regclass($2) AND own.indisunique AND (own.indisprimary AND s.relreplident = 'd'
		OR substring(pg_get_indexdef(own.indexrelid) FROM ` + indexTail + `) = substring(pg_get_indexdef(i.indexrelid) FROM ` + indexTail + `)))
		AND to_regclass($2) IS NOT NULL
FROM pg_class p
JOIN pg_class s ON s.oid = coalesce((SELECT c.oid FROM pg_partition_tree(p.oid) JOIN pg_class c ON c.oid = relid
	WHERE c.relkind = 'r' ORDER BY pg_get_expr(c.relpartbound, 0) = 'DEFAULT', pg_get_expr(c.relpartbound, 0) LIKE '%(MAXVALUE)', c.oid DESC LIMIT 1), p.oid)
LEFT JOIN pg_index i ON i.indrelid = s.oid AND CASE s.relreplident WHEN 'i' THEN i.indisreplident WHEN 'd' THEN i.indisprimary END
WHERE p.oid = $1::text::regclass`

// indexTail matches the part of an index's definition that has no names of tables.
const indexTail = `' USING \w+ \(.*'`

// ReadPattern reads that of a table which has partitions.
func ReadPattern(ctx context.Context, db postgres.Querier, parent catalog.Relation, key Key) (*Pattern, error) {
	return ReadPatternLike(ctx, db, parent, parent, key)
}

// ReadPatternLike takes the stem of the names, the owner, row security, options and replica identity from a model,
// which may be a plain table. Both are found by schema and name. The parent may be new in this transaction or, in a dry run, missing.
func ReadPatternLike(ctx context.Context, db postgres.Querier, parent, model catalog.Relation, key Key) (*Pattern, error) {
	p := &Pattern{Stem: model.Name, parent: parent, key: key, given: map[string]bool{}}
	err := db.QueryRow(ctx, patternSQL, model.SQL(), parent.SQL()).Scan(&p.unlogged, &p.storage, &p.owner, &p.defaultGrantees,
		&p.rowSecurity, &p.forced, &p.identity, &p.identityIndex, &p.identityKey, &p.parentLacksIndex)
	if err == nil {
		p.habits, err = readHabits(ctx, db, model.SQL(), false)
	}
	return p, err
}

// New is a partition that is yet to be made.
type New struct {
	// Relation has no OID.
	catalog.Relation
	// Create makes it apart, and takes only a reader's lock on the table. Attach takes SHARE UPDATE EXCLUSIVE on the table,
	// SHARE ROW EXCLUSIVE on the tables at the other end of its foreign keys, and ACCESS EXCLUSIVE on a default partition.
	Create, Attach []string
}

// Make returns the statements that add an empty partition for a range. They belong in one transaction.
func (p *Pattern) Make(ctx context.Context, db postgres.Querier, r Range) (New, error) {
	name, err := p.Name(ctx, db, r)
	return p.make(name, p.key.Bound(r)), err
}

// MakeDefault is Make for the default partition.
func (p *Pattern) MakeDefault(ctx context.Context, db postgres.Querier) (New, error) {
	name, err := p.freeName(ctx, db, "_default")
	return p.make(name, "DEFAULT"), err
}

func (p *Pattern) make(name catalog.Relation, bound string) New {
	made := New{Relation: name}
	alter := "ALTER TABLE " + name.SQL() + " "
	create := func(format string, args ...any) { made.Create = append(made.Create, fmt.Sprintf(format, args...)) }
	create("CREATE %sTABLE %s (LIKE %s INCLUDING ALL EXCLUDING IDENTITY EXCLUDING COMMENTS EXCLUDING STATISTICS)%s", p.unlogged, name.SQL(), p.parent.SQL(), p.storage)
	if len(p.defaultGrantees) > 0 {
		create("REVOKE ALL ON %s FROM %s", name.SQL(), strings.Join(p.defaultGrantees, ", "))
	}
	if p.owner != "" {
		create("%sOWNER TO %s", alter, p.owner)
	}
	if p.rowSecurity {
		// With no policy of its own, the partition shows its rows only through the table.
		create("%sENABLE ROW LEVEL SECURITY", alter)
	}
	switch {
	case p.parentLacksIndex && p.identityKey != "":
		create("%sADD %s", alter, p.identityKey)
	case p.parentLacksIndex:
		create("CREATE UNIQUE INDEX ON %s%s", name.SQL(), p.identityIndex)
	}
	made.Attach = []string{AttachSQL(p.parent, name, bound)}
	for _, h := range p.habits {
		if h.Late {
			made.Attach = append(made.Attach, h.Before+name.SQL()+h.After)
		} else {
			made.Create = append(made.Create, h.Before+name.SQL()+h.After)
		}
	}
	switch p.identity {
	case "f":
		create("%sREPLICA IDENTITY FULL", alter)
	case "n":
		create("%sREPLICA IDENTITY NOTHING", alter)
	case "i":
		made.Attach = append(made.Attach, p.identityIndexSQL(name)...)
	}
	if p.forced {
		made.Attach = append(made.Attach, alter+"FORCE ROW LEVEL SECURITY")
	}
	return made
}

// identityIndexSQL has the server look the index up, since the server chooses its name.
func (p *Pattern) identityIndexSQL(name catalog.Relation) []string {
	if p.identityIndex == "" {
		return nil // the sibling's index has been dropped
	}
	return []string{postgres.Block(fmt.Sprintf("EXECUTE (SELECT format('ALTER TABLE %%s REPLICA IDENTITY USING INDEX %%I', indrelid::regclass, relname) "+
		"FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = %s::regclass AND indisunique AND indimmediate AND substring(pg_get_indexdef(indexrelid) FROM %s) = %s LIMIT 1)",
		postgres.Literal(name.SQL()), indexTail, postgres.Literal(p.identityIndex)))}
}

// AttachSQL makes a table a partition.
func AttachSQL(parent, partition catalog.Relation, bound string) string {
	return fmt.Sprintf("ALTER TABLE %s ATTACH PARTITION %s %s", parent.SQL(), partition.SQL(), bound)
}

// nameSQL shortens the table's name by whole characters, as the server counts their bytes.
const nameSQL = `
SELECT name, format('%I.%I', $1::text, name),
	EXISTS (SELECT FROM pg_class WHERE relname = name::name AND relnamespace = home.oid) OR EXISTS (SELECT FROM pg_type WHERE typname = name::name AND typnamespace = home.oid)
FROM pg_namespace home, generate_series(length($2::text), 0, -1) AS kept, concat(left($2, kept), $3::text) AS name
WHERE nspname = $1::text::name AND octet_length(name) <= 63 ORDER BY kept DESC LIMIT 1`

// Name finds a free name for a range's partition: TABLE_first, TABLE_p20270101, TABLE_p5000000 or TABLE_open. It gives no name twice.
func (p *Pattern) Name(ctx context.Context, db postgres.Querier, r Range) (catalog.Relation, error) {
	return p.freeName(ctx, db, p.key.suffix(r))
}

func (p *Pattern) freeName(ctx context.Context, db postgres.Querier, wanted string) (catalog.Relation, error) {
	name, suffix := catalog.Relation{Schema: p.parent.Schema}, wanted
	for n := 2; ; n++ {
		var taken bool
		if err := db.QueryRow(ctx, nameSQL, p.parent.Schema, p.Stem, suffix).Scan(&name.Name, &name.Display, &taken); err != nil {
			return name, err
		}
		if !taken && !p.given[name.Name] {
			p.given[name.Name] = true
			return name, nil
		}
		suffix = fmt.Sprintf("%s_%d", wanted, n)
	}
}
