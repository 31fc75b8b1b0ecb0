package job

// Bytes is what a removal does to storage.
type Bytes struct {
	// Removed estimates what the rows took in their tables and indexes.
	Removed int64 `json:"removed"`
	// Freed is how much smaller the tables' files get. New rows reuse the rest of Removed.
	Freed int64 `json:"freed"`
	// Archive is the size of the files with the rows' copies.
	Archive int64 `json:"archive"`
}

// Add adds other's bytes to b.
func (b *Bytes) Add(other Bytes) {
	b.Removed += other.Removed
	b.Freed += other.Freed
	b.Archive += other.Archive
}
