package brake

import (
	"context"
	"slices"
)

// A foreign key may be on a partition while a rule names the whole table, or the other way round.

// findDeciders names the deciders, and puts today's into the memory.
func (j *judgement) findDeciders(ctx context.Context) error {
	var oids []uint32
	for _, table := range j.q.Deciders() {
		oids = append(oids, table.OID)
	}
	if len(oids) > 0 {
		err := j.tx.QueryRow(ctx, `
			SELECT ARRAY(SELECT format('%I.%I', nspname, relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
				WHERE c.oid IN (SELECT coalesce(pg_partition_root(given)::oid, given) FROM unnest($1::oid[]) AS given) ORDER BY 1)`, oids).Scan(&j.Memory.Deciders)
		if err != nil {
			return err
		}
	}
	j.deciders = j.Memory.Deciders
	if j.unchanged() {
		j.deciders = slices.Compact(slices.Sorted(slices.Values(slices.Concat(j.deciders, j.Against.Memory.Deciders))))
	}
	return nil
}

// decidersInFull adds each name under which a rule can remove the deciders' rows: their partitions and inheritors, and what they inherit from.
func (j *judgement) decidersInFull(ctx context.Context) (names []string, err error) {
	var oids []uint32
	for _, table := range j.q.Deciders() {
		oids = append(oids, table.Ancestors...)
		for _, member := range table.Members {
			oids = append(oids, member.OID)
		}
	}
	err = j.tx.QueryRow(ctx, `
		SELECT ARRAY(SELECT format('%I.%I', nspname, relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = ANY($1))`, oids).Scan(&names)
	return append(names, j.deciders...), err
}
