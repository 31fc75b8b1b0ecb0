package stagecommand

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/job"
)

type stageDemo struct {
	Loads   []StageLoad `json:"loads"`
	Cleanup job.Report  `json:"cleanup"`
}

// Demo returns ebb demo stage.
func Demo(a *app.App) *cobra.Command {
	return a.DemoCommand("stage", "Load sample IDocs, compose and publish them, and clean up", StagePolicy, commands{a}.demoStage)
}

func (a commands) demoStage(ctx context.Context, c app.Cluster) error {
	dir := filepath.Dir(a.Settings.Policy)
	if err := os.WriteFile(filepath.Join(dir, "stage.yaml"), []byte(StageModel), 0o640); err != nil {
		return err
	}
	if _, err := a.Pool.Exec(ctx, StageSQL); err != nil {
		return err
	}
	if err := dbschema.Stage.Migrate(ctx, a.Pool); err != nil {
		return err
	}
	var result stageDemo
	request, err := a.RequestRun(ctx, nil, time.Time{}, false)
	if err != nil {
		return err
	}
	if err := a.StartWorker(ctx, c); err != nil {
		return err
	}
	const all, changed = 5000, 1000
	for _, delivery := range []struct {
		file             string
		after, materials int
	}{{"all-materials.xml", 0, all}, {"changes.xml", all, changed}} {
		loaded, err := a.deliverMaterials(ctx, c, filepath.Join(dir, delivery.file), delivery.after, delivery.materials)
		if err != nil {
			return err
		}
		result.Loads = append(result.Loads, loaded)
	}
	if result.Cleanup, err = a.Housekeep(ctx, c, request, false); err != nil {
		return err
	}
	return app.ShowOutcome(a.App, result, result.Cleanup.Status, func(w io.Writer) {
		for i, title := range []string{"1. Every material arrives", "2. Some of them change"} {
			fmt.Fprintf(w, "\n%s\n", title)
			result.Loads[i].Print(w)
		}
		fmt.Fprintln(w, "\n3. Cleanup archives what is composed, superseded or finished")
		report.Run(w, result.Cleanup)
		fmt.Fprintf(w, "the policy, the model, the IDocs and the archive are in %s\n", dir)
	})
}

// deliverMaterials writes a file of IDocs, loads it, and waits until its items are published.
func (a commands) deliverMaterials(ctx context.Context, c app.Cluster, file string, after, materials int) (loaded StageLoad, err error) {
	var idocs bytes.Buffer
	if err := WriteMaterials(&idocs, after, materials); err != nil {
		return loaded, err
	}
	if err := os.WriteFile(file, idocs.Bytes(), 0o640); err != nil {
		return loaded, err
	}
	pool, err := a.openPool(ctx, "materials")
	if err != nil {
		return loaded, err
	}
	a.Say("loading " + file)
	if loaded, err = a.loadFiles(ctx, pool, []string{file}); err != nil {
		return loaded, err
	}
	if loaded.StageActions, err = a.awaitActions(ctx, c, true, []int64{loaded.Action}); err != nil {
		return loaded, err
	}
	return loaded, app.ExitFor(loaded.Status)
}

// StagePolicy cleans up at once, so that the demo has something to show.
const StagePolicy = `archive:
  url: archive
stores:
  stage:
    model: stage.yaml
    cleanup: {keep: 0, action: archive}
`

// StageModel takes materials and their texts into the tables of StageSQL.
const StageModel = `max_composition_size: 10000
types:
  - segment: E1MARAM
    message_types: [MATMAS]
    attributes: {material: MATNR, product_group: MATKL}
    canonical: product
    key: [material]
  - segment: E1MAKTM
    message_types: [MATMAS]
    attributes: {material: E1MARAM.MATNR, language: SPRAS_ISO, text: MAKTX}
    canonical: product_text
    key: [material, language]
targets:
  products: {table: product, types: [product]}
  texts: {table: product_text, types: [product_text]}
pools:
  materials: {compose: on_load, publish: on_compose}
`

// StageSQL creates the targets of StageModel.
const StageSQL = `
CREATE TABLE product (material text PRIMARY KEY, product_group text, version bigint NOT NULL);
CREATE TABLE product_text (material text, language text, text text, version bigint NOT NULL, PRIMARY KEY (material, language));`

// material has three segments that StageModel takes, one duplicate, and five that it has no use for.
const material = `<IDOC BEGIN="1">
<EDI_DC40 SEGMENT="1"><TABNAM>EDI_DC40</TABNAM><MANDT>100</MANDT><DOCNUM>%016[1]d</DOCNUM><IDOCTYP>MATMAS05</IDOCTYP><MESTYP>MATMAS</MESTYP><SNDPOR>SAPERP</SNDPOR><SNDPRT>LS</SNDPRT><SNDPRN>ERPCLNT100</SNDPRN></EDI_DC40>
<E1MARAM SEGMENT="1"><MSGFN>005</MSGFN><MATNR>%018[2]d</MATNR><MTART>HAWA</MTART><MBRSH>M</MBRSH><MATKL>%03[3]d</MATKL><MEINS>PCE</MEINS><BRGEW>0.250</BRGEW><GEWEI>KGM</GEWEI>
<E1MAKTM SEGMENT="1"><MSGFN>005</MSGFN><SPRAS>D</SPRAS><MAKTX>Schraubenschl` + "\xfc" + `ssel %[2]d</MAKTX><SPRAS_ISO>DE</SPRAS_ISO></E1MAKTM>
<E1MAKTM SEGMENT="1"><MSGFN>005</MSGFN><SPRAS>E</SPRAS><MAKTX>Spanner %[2]d</MAKTX><SPRAS_ISO>EN</SPRAS_ISO></E1MAKTM>
<E1MAKTM SEGMENT="1"><MSGFN>004</MSGFN><SPRAS>E</SPRAS><MAKTX>Spanner %[2]d</MAKTX><SPRAS_ISO>EN</SPRAS_ISO></E1MAKTM>
<E1MARCM SEGMENT="1"><MSGFN>005</MSGFN><WERKS>1000</WERKS><EKGRP>001</EKGRP><DISMM>PD</DISMM>
<E1MARDM SEGMENT="1"><MSGFN>005</MSGFN><LGORT>0001</LGORT><PSTAT>DL</PSTAT></E1MARDM>
<E1MARDM SEGMENT="1"><MSGFN>005</MSGFN><LGORT>0002</LGORT><PSTAT>DL</PSTAT></E1MARDM>
</E1MARCM>
<E1MARMM SEGMENT="1"><MSGFN>005</MSGFN><MEINH>PCE</MEINH><UMREZ>1</UMREZ><UMREN>1</UMREN></E1MARMM>
<E1MBEWM SEGMENT="1"><MSGFN>005</MSGFN><BWKEY>1000</BWKEY><VPRSV>S</VPRSV><STPRS>4.20</STPRS></E1MBEWM>
</E1MARAM>
</IDOC>
`

// WriteMaterials writes, in ISO-8859-1, one document for each material from 1 on. Their numbers
// follow after.
func WriteMaterials(to io.Writer, after, materials int) error {
	w := bufio.NewWriter(to)
	fmt.Fprintln(w, `<?xml version="1.0" encoding="ISO-8859-1"?>`+"\n<MATMAS05>")
	for i := 1; i <= materials; i++ {
		fmt.Fprintf(w, material, after+i, i, (after+i)%47)
	}
	fmt.Fprintln(w, "</MATMAS05>")
	return w.Flush()
}
