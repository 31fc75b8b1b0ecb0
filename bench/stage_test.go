//go:build bench

package bench

import (
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"

	"github.com/ebb/ebb/internal/cli/stagecommand"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func newStageProject(t *testing.T, db *pgtest.DB) *ebbtest.Project {
	p := ebbtest.On(t, db, "", "stores: {stage: {model: stage.yaml}}")
	types, _, _ := strings.Cut(stagecommand.StageModel, "targets:")
	_, types, _ = strings.Cut(types, "types:\n")
	require.NoError(t, os.WriteFile(p.Path("stage.yaml"), []byte("types:\n"+types), 0o600))
	p.Ebb(0, "migrate", "--store", "stage")
	return p
}

// TestStageLoad loads a gigabyte of IDocs, in which every third segment gives an item.
func TestStageLoad(t *testing.T) {
	p := newStageProject(t, pgtest.On(t, newServer(t)))
	documents := scaled(820_000)
	file, err := os.Create(p.Path("in.xml"))
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, errors.Join(stagecommand.WriteMaterials(file, 0, documents), file.Sync()))
	size, err := file.Seek(0, io.SeekCurrent)
	require.NoError(t, err)

	bare := timed(func() {
		decoder := xml.NewDecoder(bufio.NewReaderSize(io.NewSectionReader(file, 0, size), 64<<10))
		decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) {
			return charmap.ISO8859_1.NewDecoder().Reader(input), nil
		}
		for err == nil {
			_, err = decoder.Token()
		}
		require.ErrorIs(t, err, io.EOF)
	})
	var load *ebbtest.Process
	took := timed(func() {
		load = p.Start("stage", "load", "--pool", "p", "in.xml")
		load.Wait(0)
	})
	require.EqualValues(t, 3*documents, p.Int(`SELECT count(*) FROM ebb_stage.raw_item`))
	detail := fmt.Sprintf("%d MB, %d raw items", size/megabyte, 3*documents)
	atMost(t, "stage load against a token pass", took/bare, 2, fmt.Sprintf("%.1f s against %.1f s; %s", took, bare, detail))
	atMost(t, "stage load, peak MB", float64(load.PeakMemory())/megabyte, 256, detail)
}

// TestStageCompose times the action itself, without the command's start-up, which would flatter the
// ratio. The full pool retains as many composed raw items as current canonical ones.
func TestStageCompose(t *testing.T) {
	const rounds, spacing = 3, 10
	retained, fresh := scaled(5_000_000), scaled(100_000)
	server := newServer(t)
	full := newStageProject(t, pgtest.On(t, server))
	full.Exec(fmt.Sprintf(`
		INSERT INTO ebb_stage.pool VALUES ('p', %[1]d);
		INSERT INTO ebb_stage.composition VALUES ('p', %[1]d);
		INSERT INTO ebb_stage.raw_item
		SELECT 'p', n, n, 'E1MARAM', 'product', format('["%%s"]', material), jsonb_build_object('material', material, 'product_group', '010')
		FROM generate_series(1, %[1]d) n, lpad((n * %[2]d)::text, 18, '0') material;
		INSERT INTO ebb_stage.item (pool, type, key, attributes, composed_in) SELECT pool, type, key, attributes, 0 FROM ebb_stage.raw_item`,
		retained, spacing))
	settle(full.DB)
	full.Worker()

	for _, keys := range []struct {
		name string
		of   func(round, i int) int
	}{
		{"keys after the retained ones", func(round, i int) int { return (retained+1)*spacing + round*fresh + i }},
		{"keys spread among the retained ones", func(round, i int) int { return i*(retained/fresh)*spacing + 1 + round }},
	} {
		var inEmpty, inFull []float64
		for round := range rounds {
			var idocs strings.Builder
			fmt.Fprintf(&idocs, "<T><IDOC><EDI_DC40><DOCNUM>%s %d</DOCNUM><MESTYP>MATMAS</MESTYP></EDI_DC40>", keys.name, round)
			for i := range fresh {
				fmt.Fprintf(&idocs, `<E1MARAM SEGMENT="1"><MATNR>%018d</MATNR><MATKL>020</MATKL></E1MARAM>`, keys.of(round, i))
			}
			idocs.WriteString("</IDOC></T>")
			empty := newStageProject(t, pgtest.On(t, server))
			inEmpty = append(inEmpty, compositionSeconds(t, empty, idocs.String(), fresh, "--with-worker"))
			inFull = append(inFull, compositionSeconds(t, full, idocs.String(), fresh))
		}
		atMost(t, "stage compose in a full pool against an empty one, "+keys.name, median(inFull)/median(inEmpty), 1.5,
			fmt.Sprintf("%d items beside %d: %.2f s against %.2f s", fresh, retained, inFull, inEmpty))
	}
}

func compositionSeconds(t *testing.T, p *ebbtest.Project, idocs string, items int, flags ...string) float64 {
	p.StartWithInput(idocs, "stage", "load", "--pool", "p").Wait(0)
	result := p.Ebb(0, append([]string{"stage", "compose", "--pool", "p", "--json"}, flags...)...)
	action := ebbtest.Decode[stagecommand.StageActions](t, result).Actions[0]
	require.EqualValues(t, items, p.Int(`SELECT count(*) FROM ebb_stage.item WHERE composed_in = $1`, action.ID))
	return action.FinishedAt.Sub(*action.StartedAt).Seconds()
}
