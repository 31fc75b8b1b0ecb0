package stage_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/stagecommand"
	"github.com/ebb/ebb/internal/stores/stage/queue"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestMain(m *testing.M) { ebbtest.Main(m) }

const (
	keepAll = "stores: {stage: {model: stage.yaml}}"

	products = `
types:
  - segment: E1MARAM
    message_types: [MATMAS]
    attributes: {material: MATNR, group: MATKL}
    canonical: product
    key: [material]
`
	productTable = `CREATE TABLE product (material text PRIMARY KEY, "group" text CONSTRAINT known_group CHECK ("group" <> 'bad'), version bigint);`
	productRows  = `SELECT concat(material, '=', "group") FROM product ORDER BY 1`
)

type project struct {
	*ebbtest.Project
	t         *testing.T
	documents int
}

func newProject(t *testing.T, sql, policy, model string) *project {
	p := &project{Project: ebbtest.New(t, sql, policy), t: t}
	p.write("stage.yaml", model)
	require.NoError(t, dbschema.Stage.Migrate(t.Context(), p.Pool))
	return p
}

func (p *project) write(name, text string) {
	require.NoError(p.t, os.MkdirAll(filepath.Dir(p.Path(name)), 0o700))
	require.NoError(p.t, os.WriteFile(p.Path(name+".new"), []byte(text), 0o600))
	require.NoError(p.t, os.Rename(p.Path(name+".new"), p.Path(name)))
}

// segment writes a segment from fields like "MATNR=1" and child segments.
func segment(name string, contents ...string) string {
	for i, content := range contents {
		if field, value, _ := strings.Cut(content, "="); !strings.HasPrefix(content, "<") {
			contents[i] = fmt.Sprintf("<%s>%s</%[1]s>", field, value)
		}
	}
	return fmt.Sprintf("<%s SEGMENT=\"1\">%s</%[1]s>\n", name, strings.Join(contents, ""))
}

func material(number, group string) string {
	return segment("E1MARAM", "MATNR="+number, "MATKL="+group)
}

func document(number int, segments ...string) string {
	control := segment("EDI_DC40", "MANDT=100", fmt.Sprintf("DOCNUM=%016d", number), "MESTYP=MATMAS", "SNDPOR=SAPERP", "SNDPRN=ERP100")
	return "<IDOC>" + control + strings.Join(segments, "") + "</IDOC>"
}

func file(documents ...string) string {
	return "<MATMAS05>" + strings.Join(documents, "") + "</MATMAS05>"
}

// load loads one new document from standard input.
func (p *project) load(pool string, segments ...string) stagecommand.StageLoad {
	p.t.Helper()
	p.documents++
	result := p.StartWithInput(file(document(p.documents, segments...)), "stage", "load", "--json", "--pool", pool).Wait(0)
	return ebbtest.Decode[stagecommand.StageLoad](p.t, result)
}

// act runs compose or publish, and describes its actions.
func (p *project) act(status int, command, pool string, flags ...string) []string {
	p.t.Helper()
	result := p.Ebb(status, append([]string{"stage", command, "--json", "--pool", pool}, flags...)...)
	return describe(ebbtest.Decode[stagecommand.StageActions](p.t, result).Actions)
}

func describe(actions []queue.Action) (lines []string) {
	for _, a := range actions {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %d/%d", a.Kind, a.Target, a.State, a.Count, a.Failed)), " "))
	}
	return lines
}

func (p *project) status(pool string) queue.Status {
	p.t.Helper()
	return ebbtest.Decode[stagecommand.StagePools](p.t, p.Ebb(0, "stage", "status", "--json", "--pool", pool)).Pools[0]
}
