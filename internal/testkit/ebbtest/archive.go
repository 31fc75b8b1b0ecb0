package ebbtest

import (
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/testkit/archivetest"
)

// Archived is archivetest.Rows for the folder "archive".
func (p *Project) Archived(folder, list string) []string {
	p.t.Helper()
	return archivetest.Rows(p.t, p.Path("archive"), folder, list)
}

// ArchiveFiles lists every file in the archive, relative to it.
func (p *Project) ArchiveFiles() []string {
	p.t.Helper()
	return archivetest.Files(p.t, p.Path("archive"))
}

// RequireTidyArchive is archivetest.RequireTidy for the folder "archive".
func (p *Project) RequireTidyArchive() {
	p.t.Helper()
	archivetest.RequireTidy(p.t, p.Path("archive"))
}

func isReceipt(name string) bool { return strings.HasPrefix(name, "_receipts/") }

// WithoutReceipts leaves the receipts, which never expire, out of an archive's files.
func WithoutReceipts(files []string) []string { return slices.DeleteFunc(files, isReceipt) }
