package plan

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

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

// spans lists the range bounds of a member and of the partitions above it. A partition's name is never taken for its range.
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

// OldLeaves lists a table's leaves, but for those of the rule's own whose bound rules out every old age.
func (r *Rule) OldLeaves(ctx context.Context, db postgres.Querier, table *catalog.Table) (old []catalog.Member, err error) {
	if table != r.Table() {
		return table.Leaves(), nil
	}
	for _, leaf := range table.Leaves() {
		young := false
		for _, s := range r.spans(leaf) {
			if !young && r.isAge(s.column.Name) && s.from != "" {
				if young, err = r.age.compare(ctx, db, s.from, ">=", r.ageLimit()); err != nil {
					return nil, err
				}
			}
		}
		if !young {
			old = append(old, leaf)
		}
	}
	return old, nil
}

// Expired reports whether a partition's bound, or that of one above it, ends by the cutoff. Any other
// partition may still be needed for new rows, however old those in it are.
func (r *Rule) Expired(ctx context.Context, db postgres.Querier, partition catalog.Member) (bool, error) {
	for _, s := range r.spans(partition) {
		key, isTime := r.keyAge(s.column)
		if !isTime || s.to == "" {
			continue
		}
		if expired, err := key.compare(ctx, db, s.to, "<=", key.limit(r.Cutoff)); expired || err != nil {
			return expired, err
		}
	}
	return false, nil
}

// lastZone is where each reading of the clock comes last.
var lastZone = time.FixedZone("UTC-12", -12*60*60)

// keyAge says how to read a partition key as a time, if it is one. The policy gives the zone of the
// age alone, so any other key without a zone must have expired in all of them.
func (r *Rule) keyAge(key *catalog.Column) (age, bool) {
	if r.isAge(key.Name) {
		return r.age, true
	}
	sqlType, isTime := map[uint32]string{pgtype.TimestamptzOID: typeInstant, pgtype.TimestampOID: typeLocal, pgtype.DateOID: typeDate}[key.BaseType]
	return age{sqlType: sqlType, zone: lastZone}, isTime
}
