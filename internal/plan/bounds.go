package plan

import (
	"context"
	"fmt"
	"regexp"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// rangeBound matches the bound of a partition by one column of times or numbers.
var rangeBound = regexp.MustCompile(`^FOR VALUES FROM \((?:'([^']*)'|([-\d.]+)|MINVALUE)\) TO \((?:'([^']*)'|([-\d.]+)|MAXVALUE)\)$`)

// span is what the catalog says of one column in a partition. An open end is "".
type span struct {
	column   *catalog.Column
	from, to string
}

// spans lists the range bounds of a member and of the partitions above it. Names never count.
func (r *Rule) spans(member catalog.Member) []span {
	var found []span
	for parent := r.Table().Member(member.Parent); parent != nil; member, parent = *parent, r.Table().Member(parent.Parent) {
		if parts := rangeBound.FindStringSubmatch(member.Bound); parts != nil && parent.RangeKey != "" {
			found = append(found, span{r.Table().Column(parent.RangeKey), parts[1] + parts[2], parts[3] + parts[4]})
		}
	}
	return found
}

func (r *Rule) isAge(column string) bool {
	return r.Age.Column != nil && r.Age.Column.Name == column
}

// compare has the server compare a bound with the first age that is not old.
func (a age) compare(ctx context.Context, db postgres.Querier, bound, operator string, limit Point) (holds bool, err error) {
	sqlType := a.sqlType
	if sqlType == typeCount {
		sqlType = "numeric"
	}
	err = db.QueryRow(ctx, fmt.Sprintf("SELECT $1::text::%s %s %s", sqlType, operator, a.literal(limit)), bound).Scan(&holds)
	return holds, err
}

// wholeLeafYoung reports whether a leaf's bound rules out every old age.
func (r *Rule) wholeLeafYoung(ctx context.Context, db postgres.Querier, leaf catalog.Member) (bool, error) {
	for _, s := range r.spans(leaf) {
		if r.isAge(s.column.Name) && s.from != "" {
			if young, err := r.age.compare(ctx, db, s.from, ">=", r.ageLimit()); young || err != nil {
				return young, err
			}
		}
	}
	return false, nil
}
