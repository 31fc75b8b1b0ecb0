package erase

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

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
}

// findAnchors shows the anchor of each own row, as a mark.
func (s *subject) findAnchors(ctx context.Context, tx pgx.Tx, see func(person int, mark string)) error {
	for _, at := range s.places {
		if !at.isAccount || at.chosen.table == nil {
			continue
		}
		var value int
		var key []string
		rows, _ := tx.Query(ctx, fmt.Sprintf("SELECT ebb_number - 1, %s FROM %s%s WHERE %s",
			textsOf(postgres.Ident(at.table.Name), at.chosen.columns), resolve.Aliased(at.table), at.join(), at.theirs()))
		_, err := pgx.ForEachRow(rows, []any{&value, &key}, func() error {
			mark, err := json.Marshal(anchor{at.table.OID, at.table.Name, key})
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
	keys, names := map[uint32][][]string{}, map[uint32]string{}
	for _, mark := range s.ring.of(marks) {
		var a anchor
		if strings.HasPrefix(mark[1], "{") && json.Unmarshal([]byte(mark[1]), &a) == nil {
			for _, r := range replacements {
				if r.Original == a.Table && r.Partition != a.Name {
					a.Table = r.Successor
				}
			}
			keys[a.Table], names[a.Table] = append(keys[a.Table], a.Key), a.Name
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
		anchored := at.chosen.with(rows).renamed("anchored")
		if err := supply(ctx, tx, anchored); err != nil {
			return err
		}
		changed, err := exists(ctx, tx, at.table, cond.And(anchored.where(), "("+at.where()+") IS NOT TRUE", "("+at.compared()+") IS NOT NULL"))
		if err != nil {
			return err
		}
		if changed {
			return refusal("the person's row of %s has had another ID since the request: erase them under both with ebb erase, and cancel this request", at.table)
		}
	}
	return nil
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
