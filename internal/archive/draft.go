package archive

import (
	"context"

	"github.com/ebb/ebb/internal/ledger"
)

// draft is a segment whose files are still being spooled.
type draft struct {
	manifest Manifest
	// files has a writer for each of the manifest's tables.
	files []*fileWriter
}

func newDraft(manifest Manifest) (*draft, error) {
	d := &draft{manifest: manifest}
	d.manifest.Format = formatVersion
	d.manifest.Tables = append([]Table(nil), manifest.Tables...)
	for _, table := range manifest.Tables {
		file, err := newFileWriter(table.Columns, table.Key)
		if err != nil {
			d.close()
			return nil, err
		}
		d.files = append(d.files, file)
	}
	return d, nil
}

func (d *draft) close() {
	for _, file := range d.files {
		_ = file.spool.Close() // it has no name, and nothing is lost with it
	}
}

// publish stores a draft under a new name, the manifest last. The ledger learns the files' names
// first, so whatever a crash leaves can be found. The segment is still in SegmentWriting.
func (a *Archive) publish(ctx context.Context, d *draft, lane int) (segment ledger.Segment, err error) {
	m := &d.manifest
	m.Segment = newSegmentName()
	for slot, file := range d.files {
		if m.Tables[slot].File, err = file.finish(dataKey(m.Tables[slot], m.Oldest, m.Segment)); err != nil {
			return segment, err
		}
	}
	segment = ledger.Segment{
		Name: m.Segment, Archive: a.Store.URL(), Rule: m.Rule, Run: m.Run, Lane: lane,
		State: ledger.SegmentWriting, Files: m.keys(), Checksum: m.checksum(),
	}
	if err := a.Ledger.AddSegment(ctx, segment); err != nil {
		return segment, err
	}
	for slot, table := range m.Tables {
		if table.Path != "" {
			if err := a.Store.Put(ctx, table.Path, d.files[slot].spool); err != nil {
				return segment, err
			}
		}
	}
	return segment, putManifest(ctx, a.Store, m)
}
