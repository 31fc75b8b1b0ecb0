package catalog

import (
	"context"
	"fmt"
	"regexp"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// rangeBound matches the bound of a partition by one column of times or numbers.
var rangeBound = regexp.MustCompile(`^FOR VALUES FROM \((?:'([^']*)'|([-\d.]+)|MINVALUE)\) TO \((?:'([^']*)'|([-\d.]+)|MAXVALUE)\)$`)

// Span is what the catalog says of one column in a partition. An open end is "".
type Span struct {
	Column   *Column
	From, To string
}

// Spans lists the range bounds of a member and of the partitions above it. A partition's name is never taken for its range.
func (t *Table) Spans(member Member) []Span {
	var found []Span
	for parent := t.Member(member.Parent); parent != nil; member, parent = *parent, t.Member(parent.Parent) {
		if parts := rangeBound.FindStringSubmatch(member.Bound); parts != nil && parent.RangeKey != "" {
			found = append(found, Span{t.Column(parent.RangeKey), parts[1] + parts[2], parts[3] + parts[4]})
		}
	}
	return found
}

// LatestFirst lists a member's partitions that are ranges of one column, from the highest down.
func (t *Table) LatestFirst(ctx context.Context, db postgres.Querier, parent Member) ([]Member, error) {
	var partitions []Member
	var starts []string
	for _, member := range t.Members {
		if parts := rangeBound.FindStringSubmatch(member.Bound); member.Parent == parent.OID && parts != nil {
			partitions, starts = append(partitions, member), append(starts, parts[1]+parts[2])
		}
	}
	// The empty union gives the bounds the column's collation.
	rows, _ := db.Query(ctx, fmt.Sprintf(`
		SELECT place FROM (SELECT (NULL::%s).%s, 0 WHERE false UNION ALL
			SELECT nullif(start, '')::%s, place FROM unnest($1::text[]) WITH ORDINALITY AS given(start, place)) AS bounds(start, place)
		ORDER BY start DESC NULLS LAST`, parent.SQL(), postgres.Ident(parent.RangeKey), t.Column(parent.RangeKey).Type), starts)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (Member, error) {
		var place int
		if err := row.Scan(&place); err != nil {
			return Member{}, err
		}
		return partitions[place-1], nil
	})
}
