package stagecommand

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/ebb/ebb/internal/stores/stage/idoc"
)

// inDocumentOrder sorts each sender's files by their first documents, among the places that they have.
// The pool would reach the same result in any order, but only by repeating raw items.
func inDocumentOrder(ctx context.Context, files []string) []string {
	places, ranks := map[idoc.Identity][]int{}, make([]string, len(files))
	for i, name := range files {
		if ctx.Err() != nil {
			return files
		}
		if first := firstDocument(name); first != nil && first.Rank() != "" {
			places[first.Sender()], ranks[i] = append(places[first.Sender()], i), first.Rank()
		}
	}
	sorted := slices.Clone(files)
	for _, own := range places {
		byRank := slices.SortedFunc(slices.Values(own), func(a, b int) int { return cmp.Compare(ranks[a], ranks[b]) })
		// Where a number is used twice, only the given order tells the sender's old numbers from its new.
		if len(slices.CompactFunc(slices.Clone(byRank), func(a, b int) bool { return ranks[a] == ranks[b] })) < len(own) {
			continue
		}
		for i, place := range own {
			sorted[place] = files[byRank[i]]
		}
	}
	return sorted
}

// firstDocument returns nil for a pipe, which can be read only once, and for a faulty file, which the load reports.
func firstDocument(name string) *idoc.Document {
	if info, err := os.Stat(name); name == standardInput || err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	return idoc.First(file)
}
