package erase

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/postgres"
)

// While a request waits, the person may get another ID, or their tenant another name. Then the request would erase nobody, or somebody else.

// anchor is where a person's own row was when their request was taken up. It is kept among their marks.
type anchor struct {
	Table uint32   `json:"table"`
	Name  string   `json:"name"`
	Key   []string `json:"key"`
	// Signs are hashes by which the row is known if its key changes.
	Signs []string `json:"signs,omitempty"`
}

// signsOf selects an own row's signs: each unique UUID, and each other unique value together with each time. So a new account of
// the same address has other signs, unless the table has no times.
func signsOf(at *place) string {
	row := postgres.Ident(at.table.Name)
	signs := []string{"NULL::text"}
	sign := func(when, text string) {
		signs = append(signs, fmt.Sprintf("CASE WHEN %s THEN %s END", when, hashSQL(text)))
	}
	var unique, times []string
	for _, column := range at.table.Columns {
		switch value := row + "." + postgres.Ident(column.Name); {
		case slices.Contains(at.reads, column.Name) || slices.Contains(at.chosen.columns, column.Name):
		case column.BaseType == pgtype.TimestampOID || column.BaseType == pgtype.TimestamptzOID:
			times = append(times, value)
		case !at.table.UniqueBy([]string{column.Name}):
		case column.BaseType == pgtype.UUIDOID:
			sign(value+" IS NOT NULL", value+"::text")
		default:
			unique = append(unique, value)
		}
	}
	for _, value := range unique {
		if times == nil {
			sign(value+" IS NOT NULL", value+"::text")
		}
		for _, moment := range times {
			sign(fmt.Sprintf("(%s, %s) IS NOT NULL", value, moment), fmt.Sprintf("%s::text || ' ' || extract(epoch FROM %s)", value, moment))
		}
	}
	return "array_remove(ARRAY[" + strings.Join(signs, ", ") + "], NULL)"
}

// findAnchors shows the anchor of each own row, as a mark.
func (s *subject) findAnchors(ctx context.Context, tx pgx.Tx, see func(person int, mark string)) error {
	for _, at := range s.places {
		if !at.isAccount || at.chosen.table == nil {
			continue
		}
		var value int
		var key, signs []string
		rows, _ := tx.Query(ctx, fmt.Sprintf("SELECT ebb_number - 1, %s, %s FROM %s%s WHERE %s",
			textsOf(postgres.Ident(at.table.Name), at.chosen.columns), signsOf(at), resolve.Aliased(at.table), at.join(), at.theirs()))
		_, err := pgx.ForEachRow(rows, []any{&value, &key, &signs}, func() error {
			mark, err := json.Marshal(anchor{at.table.OID, at.table.Name, key, signs})
			for _, person := range at.people[value] {
				see(person, string(mark))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// checkAnchors refuses people whose own rows are still there, but out of the request's reach.
func (s *subject) checkAnchors(ctx context.Context, tx pgx.Tx) error {
	replacements, err := ledger.Replacements(ctx, tx)
	if err != nil {
		return err
	}
	keys, signs, names := map[uint32][][]string{}, map[uint32][]string{}, map[uint32]string{}
	for _, mark := range s.ring.of(marks) {
		var a anchor
		if strings.HasPrefix(mark[1], "{") && json.Unmarshal([]byte(mark[1]), &a) == nil {
			for _, r := range replacements {
				if r.Original == a.Table && r.Partition != a.Name {
					a.Table = r.Successor
				}
			}
			keys[a.Table], signs[a.Table], names[a.Table] = append(keys[a.Table], a.Key), append(signs[a.Table], a.Signs...), a.Name
		}
	}
	for oid, rows := range keys {
		i := slices.IndexFunc(s.places, func(at *place) bool { return at.isAccount && at.table.OID == oid })
		if i < 0 {
			if err := s.checkTenantStays(ctx, tx, oid, names[oid]); err != nil {
				return err
			}
			continue
		}
		at := s.places[i]
		if len(at.chosen.columns) != len(rows[0]) {
			continue // the table has another key now
		}
		changed, err := at.hasOtherID(ctx, tx, rows, signs[oid])
		if err != nil {
			return err
		}
		if changed {
			return refusal("the person's row of %s has had another ID since the request: erase them under both with ebb erase, and cancel this request", at.table)
		}
	}
	return nil
}

// hasOtherID reports whether one of some own rows has an ID that is not the request's. It reads the whole table only if a key is gone, or is another row's.
func (at *place) hasOtherID(ctx context.Context, tx pgx.Tx, keys [][]string, signs []string) (changed bool, err error) {
	anchored := at.chosen.with(keys).renamed("anchored")
	if err := supply(ctx, tx, anchored); err != nil {
		return false, err
	}
	rows := "FROM " + resolve.Aliased(at.table) + " WHERE "
	otherID := cond.And("("+at.where()+") IS NOT TRUE", "("+at.compared()+") IS NOT NULL")
	signed := signsOf(at) + " && $1::text[]"
	var present int
	err = tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*) FILTER (WHERE %s), coalesce(bool_or(%s), false) %s", signed, otherID, rows+anchored.where()), signs).Scan(&present, &changed)
	if err == nil && !changed && present < len(keys) && len(signs) > 0 {
		err = tx.QueryRow(ctx, fmt.Sprintf("SELECT EXISTS (SELECT %s)", rows+cond.And(signed, otherID)), signs).Scan(&changed)
	}
	return changed, err
}

func (s *subject) checkTenantStays(ctx context.Context, tx pgx.Tx, table uint32, name string) error {
	var moved bool
	err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_class WHERE oid = $1 AND relname = $2::name)`, table, name).Scan(&moved)
	if err == nil && moved && s.written.HasTenants() {
		return refusal("the person's tenant has been renamed since the request: ask again under its new name, and cancel this request")
	}
	return err
}

func markOf(person int, hash string) []string { return []string{strconv.Itoa(person), hash} }
