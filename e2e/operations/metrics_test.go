package operations_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"google.golang.org/protobuf/proto"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func get(t *testing.T, url string) (code int, body string) {
	t.Helper()
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

func metricsURL(worker *ebbtest.Process) string {
	return regexp.MustCompile(`http://127\.0\.0\.1:\d+/metrics`).FindString(worker.Output().Stderr)
}

// shippedQueries lists the queries of the dashboard and of the alerts.
func shippedQueries(t *testing.T) (queries []string) {
	data, err := os.ReadFile("../../deploy/dashboard.json")
	require.NoError(t, err)
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal(data, &dashboard))
	variables := strings.NewReplacer("$__rate_interval", "5m", "$job", ".*", "$database", ".*", "$rule", ".*")
	for _, panel := range dashboard.Panels {
		require.NotEmpty(t, panel.Targets)
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	data, err = os.ReadFile("../../deploy/alerts.yaml")
	require.NoError(t, err)
	for _, match := range regexp.MustCompile(`expr: (.*)`).FindAllStringSubmatch(string(data), -1) {
		queries = append(queries, match[1])
	}
	return queries
}

// matchQueries requires that the page has each query's metric, with each label that it uses.
func matchQueries(t *testing.T, page string) {
	for _, query := range shippedQueries(t) {
		if strings.Contains(query, "ebb_partitions_short") {
			continue // it has a series only during a shortage, which the test of the alerts causes
		}
		series := regexp.MustCompile(`(?m)^` + regexp.MustCompile(`ebb_\w+`).FindString(query) + `\{.*`).FindString(page)
		require.NotEmpty(t, series, query)
		for _, match := range regexp.MustCompile(`by \(([^)]*)\)|(\w+)(?:=|!=|=~)"`).FindAllStringSubmatch(query, -1) {
			for label := range strings.SplitSeq(match[1]+match[2], ", ") {
				require.True(t, label == "job" || label == "alertname" || strings.Contains(series, label+`="`), "%s lacks %s for %s", series, label, query)
			}
		}
	}
}

func TestAWorkerCanBeWatched(t *testing.T) {
	t.Parallel()
	var pushed atomic.Int64
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var request collectorpb.ExportMetricsServiceRequest
		if body, err := io.ReadAll(r.Body); err != nil || proto.Unmarshal(body, &request) != nil {
			return
		}
		for _, scope := range request.GetResourceMetrics()[0].GetScopeMetrics() {
			for _, metric := range scope.GetMetrics() {
				if metric.GetName() == "ebb.rows.removed" {
					pushed.Store(metric.GetSum().GetDataPoints()[0].GetAsInt())
				}
			}
		}
	}))
	defer collector.Close()
	p := ebbtest.New(t, events(300), strings.Replace(smallBatches, "workers: 1", "rows_per_second: 200", 1)+"archive}")
	p.Setenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", collector.URL)
	worker := p.Worker("--listen", "0", "--log-format", "json")
	base := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(worker.Output().Stderr)
	// page lacks the labels that every series has.
	var labelled, page string
	await := func(line string) {
		eventually(t, "the page has "+line, func() bool {
			_, labelled = get(t, base+"/metrics")
			page = string(withoutDatabase([]byte(labelled)))
			return strings.Contains(page, "\n"+line+"\n")
		})
	}
	await(`ebb_backlog_units{rule="events"} 300`)
	require.Contains(t, page, `ebb_rule_behind{rule="events"} 1`)
	// Ten days, or a second less, since the cutoff is rounded down.
	require.Regexp(t, `ebb_backlog_age_seconds{rule="events"} 86(3999|4\d\d\d)\n`, page)

	p.Ebb(0, "run")
	await(`ebb_backlog_units{rule="events"} 0`)
	await(`ebb_rule_runs_total{rule="events",status="completed"} 1`)
	require.Contains(t, page, `ebb_rows_removed_total{rule="events",table="public.events"} 300`)
	require.Contains(t, page, `ebb_rows_archived_total{rule="events",table="public.events"} 300`)
	require.Regexp(t, `ebb_archive_written_bytes_total{rule="events"} [1-9]`, page)
	require.Regexp(t, `ebb_wait_seconds_total{reason="pace",rule="events"} \S*[1-9]`, page)
	matchQueries(t, labelled)
	for _, series := range regexp.MustCompile(`(?m)^ebb_.*`).FindAllString(labelled, -1) {
		require.Contains(t, series, `database="`+p.Name+`"`)
	}
	require.Equal(t, p.Name, statusOf(t, p, 0).Database)
	require.Regexp(t, `# TYPE temporal_request\w* counter`, page)
	instance := regexp.MustCompile(`service_instance_id="\w+"`)
	other := p.Worker("--listen", "0")
	_, otherPage := get(t, metricsURL(other))
	other.Kill()
	require.NotEqual(t, instance.FindString(page), instance.FindString(otherPage))

	code, _ := get(t, base+"/readyz")
	require.Equal(t, http.StatusOK, code)
	admin := pgtest.New(t)
	for _, step := range [][2]string{{"on", "read-only"}, {"off", "ready"}} {
		admin.Exec("ALTER DATABASE " + p.Name + " SET default_transaction_read_only = " + step[0])
		if step[0] == "on" {
			admin.Exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1 AND application_name = 'ebb'`, p.Name)
		}
		eventually(t, "/readyz says "+step[1], func() bool {
			_, answer := get(t, base+"/readyz")
			return strings.Contains(answer, step[1])
		})
	}
	p.WritePolicy("rules: 7")
	code, why := get(t, base+"/readyz")
	require.Equal(t, http.StatusServiceUnavailable, code)
	require.Contains(t, why, "policy")
	code, _ = get(t, base+"/healthz")
	require.Equal(t, http.StatusOK, code)

	worker.Signal(syscall.SIGTERM)
	var ofRun []string
	for line := range strings.Lines(worker.Wait(0).Stderr) {
		var record struct {
			Msg string
			Run int64
		}
		require.NoError(t, json.Unmarshal([]byte(line), &record), line)
		if record.Run == 1 {
			ofRun = append(ofRun, record.Msg)
		}
	}
	require.Equal(t, []string{"run began", "rule ended", "run ended"}, slices.Compact(ofRun))
	require.EqualValues(t, 300, pushed.Load())
}

func TestABrokenCollectorStopsNoJob(t *testing.T) {
	t.Parallel()
	collector := httptest.NewServer(http.NotFoundHandler())
	defer collector.Close()
	p := ebbtest.New(t, events(5), eventsRule)
	p.Setenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", collector.URL)
	p.Setenv("OTEL_METRIC_EXPORT_INTERVAL", "100")
	require.Equal(t, 1, strings.Count(p.StartRun().Wait(0).Stderr, "metrics may be lost"))
	require.Zero(t, p.Int(dueEvents))
}
