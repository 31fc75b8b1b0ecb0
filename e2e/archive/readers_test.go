//go:build readers

package archive_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

const readersPrelude = `
import glob, pyarrow.dataset as arrow
from pyspark.sql import SparkSession
spark = (SparkSession.builder.master('local[1]').config('spark.ui.enabled', 'false').config('spark.driver.host', '127.0.0.1')
    .config('spark.sql.shuffle.partitions', '1').getOrCreate())
def show(query):
    for row in spark.sql(query).collect():
        print(*row, sep='|')
`

// One program asks everything, because Spark takes long to start.
func TestSparkAndPyarrowGetRightAnswers(t *testing.T) {
	fresh := ebbtest.New(t, `
		CREATE TABLE docs (id int PRIMARY KEY, at timestamptz, state text, score float8);
		INSERT INTO docs SELECT n, '2020-01-01Z', CASE n % 2 WHEN 0 THEN 'done' ELSE 'open' END, CASE n WHEN 5 THEN 'NaN' ELSE 1::float8 END
		FROM generate_series(1, 1000) n`, docsPolicy)
	fresh.Run(0)
	released := releasedArchive(t)
	released.Ebb(0, "archive", "reindex", "--take-over")
	released.Ebb(0, "archive", "rewrite")

	program := readersPrelude + fmt.Sprintf(`
files = glob.glob(%q)
print(spark.read.parquet(*files).where("state = 'done'").count(), spark.read.parquet(*files).where("score > 2").count())
print(arrow.dataset(files).count_rows(filter=arrow.field('state') == 'done'))
print(arrow.dataset(glob.glob(%q)).to_table(filter=arrow.field('note') == '').num_rows)
`, fresh.Path("archive/public.docs/*/*.parquet"), released.Path("archive/public.orders/*/*.parquet")) +
		released.Ebb(0, "archive", "sql", "--pyspark").Stdout +
		changingShop(t).Ebb(0, "archive", "sql", "--pyspark").Stdout +
		`spark.conf.set("spark.sql.parquet.filterPushdown", True)` + "\n" + // rewritten files need no help
		`show("SELECT count(*) FROM public_orders WHERE details = '{\"coupon\": \"C7\"}'")` + "\n" +
		`show("SELECT token, hour, total, small, day, local FROM public_orders WHERE id = 1")` + "\n"
	for _, query := range []string{shopTotals, shopSeven} {
		program += fmt.Sprintf("show(%q)\n", strings.ReplaceAll(query, "shop.", "shop_"))
	}
	program += releasedArchive(t).Ebb(0, "archive", "sql", "--pyspark").Stdout + `show("SELECT count(*) FROM public_orders WHERE details = '{\"coupon\": \"C7\"}'")` + "\n"

	python := cmp.Or(os.Getenv("EBBTEST_PYTHON"), "python3")
	cmd := exec.CommandContext(t.Context(), python, "-c", program)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = t.TempDir(), &stderr
	cmd.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost", "PYSPARK_PYTHON="+python)
	out, err := cmd.Output()
	require.NoError(t, err, "%s%s", out, &stderr)
	require.Equal(t, []string{
		"500 1", "500", "67", "1", "c4ca4238-a0b9-2382-0dcc-509a6f75849b|12:00:01.000001|1.01|-1|1969-12-02|1969-12-31 23:01:00", "300|599|1", wantSeven, "1",
	}, strings.Split(strings.TrimSpace(string(out)), "\n"))
}

const docsPolicy = `
archive: {url: archive}
pace: {workers: 1}
rules: [{name: docs, table: docs, age: at, keep: 1d, action: archive}]`
