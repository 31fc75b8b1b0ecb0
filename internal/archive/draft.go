package archive

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/metrics"
)

// draft is a segment whose files are still being spooled.
type draft struct {
	manifest format.Manifest
	// files has a writer for each of the manifest's tables.
	files []*format.FileWriter
	// search is nil in a segment that needs no search file.
	search *format.SearchWriter
	// objects is nil until a row names a large object.
	objects *format.ObjectWriter
	// named has the OIDs in its rows.
	named map[uint32]bool
}

func newDraft(manifest format.Manifest) (*draft, error) {
	d := &draft{manifest: manifest, named: map[uint32]bool{}}
	d.manifest.Tables = append([]format.Table(nil), manifest.Tables...)
	for slot, table := range manifest.Tables {
		file, err := format.NewFileWriter(table.Columns, table.Key, bloomColumns(&manifest, slot)...)
		if err != nil {
			d.close()
			return nil, err
		}
		d.files = append(d.files, file)
	}
	if manifest.Search != nil {
		var err error
		d.manifest.Search = &format.Search{Fields: slices.Clone(manifest.Search.Fields)}
		if d.search, err = format.NewSearchWriter(d.manifest.Search); err != nil {
			d.close()
			return nil, err
		}
	}
	return d, nil
}

// bloomColumns names the columns of a data file that get a bloom filter. An integer key gets one only if
// the rule has search fields: the manifest's bounds find it well enough, and cost no space.
func bloomColumns(m *format.Manifest, slot int) (names []string) {
	searched := m.Search != nil && len(m.Search.Fields) > 0
	for _, column := range m.Tables[slot].Columns {
		scattered := column.Unbounded() || column.Encoding == "uuid"
		if slot == 0 && slices.Contains(m.Tables[0].Key, column.Name) && (scattered || searched && column.Integer()) {
			names = append(names, column.Name)
		}
	}
	return names
}

func (d *draft) close() {
	for _, file := range d.files {
		_ = file.Spool.Close() // a temporary file
	}
	if d.search != nil {
		_ = d.search.File.Spool.Close()
	}
	if d.objects != nil {
		_ = d.objects.File.Spool.Close()
	}
}

// record finishes a draft's files under a new name, and enters the segment in the ledger as SegmentWriting.
// That comes before any file is stored, so that whatever a crash leaves can be found.
func (w *Writer) record(ctx context.Context, d *draft, lane int) (segment ledger.Segment, err error) {
	m := &d.manifest
	m.Segment, m.Objects = newSegmentName(), nil
	if d.objects != nil {
		file, err := d.objects.File.Finish(format.ObjectsKey(m.Rule, m.Segment))
		if err != nil {
			return segment, err
		}
		m.Objects = &file
	}
	m.Format = m.OldestFormat()
	for slot, file := range d.files {
		if m.Tables[slot].File, err = file.Finish(m.DataKey(m.Tables[slot])); err != nil {
			return segment, err
		}
		m.Tables[slot].Bounds = file.KeyBounds()
	}
	if d.search != nil {
		if m.Search.File, err = d.search.File.Finish(format.SearchKey(m.Rule, m.Segment)); err != nil {
			return segment, err
		}
	}
	segment = ledger.Segment{
		Name: m.Segment, Archive: w.Store.URL(), Rule: m.Rule, Run: m.Run, Lane: lane,
		State: ledger.SegmentWriting, Files: m.Keys(), Checksum: m.Checksum(), Newest: m.Newest,
	}
	return segment, w.book.Inventory.AddSegment(ctx, segment, m.ReadAt)
}

// upload stores a recorded draft's files, all but the manifest.
func (w *Writer) upload(ctx context.Context, d *draft) error {
	m := &d.manifest
	for slot, table := range m.Tables {
		if table.Path != "" {
			if err := w.Store.Put(ctx, table.Path, d.files[slot].Spool); err != nil {
				return err
			}
			metrics.Written(ctx, m.Rule, table.Bytes)
		}
	}
	if d.search != nil && m.Search.Path != "" {
		if err := w.Store.Put(ctx, m.Search.Path, d.search.File.Spool); err != nil {
			return err
		}
	}
	if m.Objects != nil {
		if err := w.Store.Put(ctx, m.Objects.Path, d.objects.File.Spool); err != nil {
			return err
		}
		metrics.Written(ctx, m.Rule, m.Objects.Bytes)
	}
	return nil
}

// newSegmentName sorts by time, and is never used twice, not even by a retry.
func newSegmentName() string {
	return time.Now().UTC().Format("20060102T150405.000Z") + "-" + strings.ToLower(rand.Text()[:8])
}

// maxPaths is how many paths a manifest lists one by one, as every reader can follow them.
const maxPaths = 500

func joinsOf(rule *plan.Rule) (joins []format.Join) {
	add := func(join *plan.Node, parent, also int) int {
		columns, parentColumns := join.JoinColumns()
		added := format.Join{Table: join.Slot, Parent: parent, Also: also, Columns: columns, ParentColumns: parentColumns}
		if join.Kind != nil {
			added.KindColumn, added.Kind = join.Kind.Column, join.Kind.Value
		}
		joins = append(joins, added)
		return len(joins)
	}
	// numbers has, for each node, the joins that find its rows.
	numbers, byPath := map[*plan.Node][]int{rule.Root: {0}}, !rule.MorePathsThan(maxPaths)
	for _, join := range rule.Joins() {
		node := join.Target()
		for _, parent := range numbers[join.Parent] {
			if byPath || numbers[node] == nil {
				numbers[node] = append(numbers[node], add(join, parent, 0))
			} else {
				numbers[node][0] = add(join, parent, numbers[node][0])
			}
		}
	}
	return joins
}

// hasColumnsOf reports whether the segment has each of the rule's tables with the columns that it has now.
func hasColumnsOf(m *format.Manifest, rule *plan.Rule) bool {
	if len(m.Tables) != len(rule.Tables) {
		return false
	}
	for slot, live := range rule.Tables {
		table, columns := m.Tables[slot], rule.ArchivedColumns(slot)
		if table.Schema != live.Schema || table.Name != live.Name || len(table.Columns) != len(columns) {
			return false
		}
		for i, column := range columns {
			if table.Columns[i].Name != column.Name || table.Columns[i].Type != column.Type {
				return false
			}
		}
	}
	return true
}

// searchDataOf says where a segment keeps its units' ages and search fields. It needs no search file if the root rows have all of that.
func searchDataOf(rule *plan.Rule, root format.Table) (*format.AgeColumn, *format.Search) {
	var age *format.AgeColumn
	if column := rule.Age.Column; column != nil {
		age = &format.AgeColumn{Column: column.Name, UnitNanos: int64(rule.Age.Unit), TimeZone: rule.Age.TimeZone}
		if _, err := age.Reader(root); err != nil {
			age = nil
		}
	}
	nests := slices.ContainsFunc(rule.Nodes[1:], func(node *plan.Node) bool { return node.Slot == 0 })
	if age != nil && len(rule.Search) == 0 && !nests {
		return age, nil
	}
	return age, &format.Search{Fields: format.FieldsOf(rule.Rule)}
}
