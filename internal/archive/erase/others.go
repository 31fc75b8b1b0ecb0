package erase

import (
	"context"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
)

// This file reads other people's archived rows, which an erasure must not harm.

// ownRows picks the people's own among a table's rows in a segment.
type ownRows func(*verdict, tableMatch) (format.RowSet, error)

// eachOthersRow calls see with the value by which a lookup finds each archived row that is not among the people's own.
// It passes over a segment that cannot be judged, which the work on the archive reports.
func (a *eraser) eachOthersRow(ctx context.Context, segments []*search.Segment, by *lookup, own ownRows, see func([]string)) error {
	for _, segment := range segments {
		if err := a.eachOthersRowIn(ctx, segment, by, own, see); err != nil && !cannotJudge(err) {
			return err
		}
	}
	return nil
}

func (a *eraser) eachOthersRowIn(ctx context.Context, segment *search.Segment, by *lookup, own ownRows, see func([]string)) error {
	matches, err := a.archive.matchTables(ctx, segment.Manifest, by.table)
	if err != nil {
		return err
	}
	for _, f := range matches {
		values := map[int]int{}
		finder := a.archive.newVerdict(a.subject, segment)
		if _, err := finder.match(ctx, f, by, func(row, value int) { values[row] = value }); err != nil {
			return err
		}
		if len(values) == 0 {
			continue
		}
		v, err := a.judgeWithoutHolds(ctx, segment)
		var theirs format.RowSet
		if err == nil {
			theirs, err = own(v, f)
		}
		if v.close(); err != nil {
			return err
		}
		for row, value := range values {
			if !theirs.Has(row) {
				see(by.values[value])
			}
		}
	}
	return nil
}

func (a *eraser) judgeWithoutHolds(ctx context.Context, segment *search.Segment) (*verdict, error) {
	v, err := a.archive.judge(ctx, a.subject, segment, nil)
	if err == nil && v.contents != nil {
		err = v.dropBlockedUnits(ctx, nil)
	}
	return v, err
}
