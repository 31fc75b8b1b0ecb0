package stage_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/ops/doctor"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestDoctor(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", keepAll, products+"pools: {p: {compose: 10s}}")
	p.Setenv("TEMPORAL_ADDRESS", "")
	findings := func(status int) map[string]string {
		evidence := map[string]string{}
		for _, finding := range ebbtest.Decode[struct{ Findings []doctor.Finding }](t, p.Ebb(status, "doctor", "--json")).Findings {
			if strings.HasPrefix(finding.Check, "stage-") {
				evidence[finding.Check] = finding.Evidence
			}
		}
		return evidence
	}
	p.load("p", segment("E1MARAM", "MATNR=a", segment("E1MARMM"), segment("E1MARMM")))
	p.Exec(`INSERT INTO ebb_stage.action (pool, kind, target, trigger, state, started_at, finished_at)
		VALUES ('p', 'compose', '', 'auto', 'SUCCESS', now() - interval '25s', now())`)
	require.Equal(t, map[string]string{
		"stage-cleanup":  "raw items composed so far: 0",
		"stage-sleep":    "the sleep time is 10s, and the last 1 took 25s on average",
		"stage-segments": "E1MARMM in MATMAS (2)",
		"stage-worker":   "it has a sleep time, but no Temporal is configured or running",
	}, findings(1))

	p.WritePolicy("stores: {stage: {model: stage.yaml, cleanup: 7d}}")
	p.write("stage.yaml", products+"  - {segment: E1MARMM, attributes: {unit: MEINH}, canonical: unit, key: unit}")
	require.Empty(t, findings(0))

	p.write("stage.yaml", "types: []")
	require.Equal(t, map[string]string{"stage-model": "stage.yaml:1: types is empty: add a segment to load"}, findings(1))
}

func TestPoolsWorkWithTheGrantsThatDoctorPrints(t *testing.T) {
	t.Parallel()
	p := newProject(t, productTable, keepAll, products+"targets: {db: {table: product}}\npools: {p: {compose: on_load, publish: on_compose}}")
	role, url := p.Role("GRANT SELECT, INSERT, UPDATE ON product TO %s")
	for _, finding := range ebbtest.Decode[struct{ Findings []doctor.Finding }](t, p.Ebb(1, "doctor", "--json", "--role", role)).Findings {
		if finding.Check == "stage-grants" {
			p.Exec(finding.Remedy)
		}
	}
	p.Setenv("EBB_DATABASE_URL", url)
	p.write("in.xml", file(document(1, material("a", "1"))))
	p.Ebb(0, "stage", "load", "--pool", "p", "--with-worker", "in.xml")
	require.Equal(t, []string{"a=1"}, p.Texts(productRows))
}
