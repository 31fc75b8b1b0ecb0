package archive

import (
	"context"
	"slices"

	"github.com/ebb/ebb/internal/ledger"
	"github.com/ebb/ebb/internal/metrics"
)

// draft is a segment whose files are still being spooled.
type draft struct {
	manifest Manifest
	// files has a writer for each of the manifest's tables.
	files []*fileWriter
	// search is nil in a segment that needs no search file.
	search *searchWriter
}

func newDraft(manifest Manifest) (*draft, error) {
	d := &draft{manifest: manifest}
	d.manifest.Format = formatVersion
	d.manifest.Tables = append([]Table(nil), manifest.Tables...)
	for slot, table := range manifest.Tables {
		file, err := newFileWriter(table.Columns, table.Key, manifest.bloomed(slot)...)
		if err != nil {
			d.close()
			return nil, err
		}
		d.files = append(d.files, file)
	}
	if manifest.Search != nil {
		var err error
		d.manifest.Search = &Search{Fields: slices.Clone(manifest.Search.Fields)}
		if d.search, err = newSearchWriter(d.manifest.Search); err != nil {
			d.close()
			return nil, err
		}
	}
	return d, nil
}

// bloomed names the columns of a data file that get a bloom filter. Bounds serve an integer key
// well enough in an archive that is to stay lean.
func (m *Manifest) bloomed(slot int) (names []string) {
	searched := m.Search != nil && len(m.Search.Fields) > 0
	for _, column := range m.Tables[slot].Columns {
		scattered := column.Encoding == encodingText || column.Encoding == "uuid" || column.Encoding == "bytes"
		if slot == 0 && slices.Contains(m.Tables[0].Key, column.Name) && (scattered || searched && column.Integer()) {
			names = append(names, column.Name)
		}
	}
	return names
}

func (d *draft) close() {
	for _, file := range d.files {
		_ = file.spool.Close() // it has no name, and nothing is lost with it
	}
	if d.search != nil {
		_ = d.search.file.spool.Close()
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
		m.Tables[slot].Bounds = file.keyBounds()
	}
	if d.search != nil {
		if m.Search.File, err = d.search.file.finish(searchKey(m.Rule, m.Segment)); err != nil {
			return segment, err
		}
	}
	segment = ledger.Segment{
		Name: m.Segment, Archive: a.Store.URL(), Rule: m.Rule, Run: m.Run, Lane: lane,
		State: ledger.SegmentWriting, Files: m.keys(), Checksum: m.checksum(), Newest: m.Newest,
	}
	if err := a.Ledger.AddSegment(ctx, segment); err != nil {
		return segment, err
	}
	for slot, table := range m.Tables {
		if table.Path != "" {
			if err := a.Store.Put(ctx, table.Path, d.files[slot].spool); err != nil {
				return segment, err
			}
			metrics.Written(ctx, m.Rule, table.Bytes)
		}
	}
	if d.search != nil && m.Search.Path != "" {
		if err := a.Store.Put(ctx, m.Search.Path, d.search.file.spool); err != nil {
			return segment, err
		}
	}
	return segment, putManifest(ctx, a.Store, m)
}
