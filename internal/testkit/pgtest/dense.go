package pgtest

import (
	"fmt"
	"strings"
)

// DenseSQL makes tables t0, t1 and so on. Each has a key to all above it, and rows 1 to 3, which refer to those of their own number.
func DenseSQL(tables int) string {
	sql := "CREATE TABLE t0 (id int PRIMARY KEY, at timestamptz DEFAULT '2001-01-01Z'); INSERT INTO t0 VALUES (1), (2), (3);"
	for table := 1; table < tables; table++ {
		sql += fmt.Sprintf("CREATE TABLE t%d (id int PRIMARY KEY);", table)
		for parent := range table {
			sql += fmt.Sprintf("ALTER TABLE t%d ADD p%d int REFERENCES t%[2]d ON DELETE CASCADE; CREATE INDEX ON t%[1]d (p%[2]d);", table, parent)
		}
		sql += fmt.Sprintf("INSERT INTO t%d SELECT id%s FROM t0;", table, strings.Repeat(", id", table))
	}
	return sql
}
