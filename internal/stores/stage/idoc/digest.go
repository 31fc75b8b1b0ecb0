package idoc

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
)

// digest sums up a document's elements and the text of its fields, so that neither its envelope, its
// encoding nor its indentation counts. Pools store the result, so the method must never change.
type digest struct {
	// on is true inside a document.
	on   bool
	hash hash.Hash
	// pending gathers small writes.
	pending []byte
}

func (d *digest) start() {
	if d.hash == nil {
		d.hash = sha256.New()
	}
	d.hash.Reset()
	d.pending = d.pending[:0]
	d.on = true
}

// The marks that open and close an element are bytes that XML does not allow.
func (d *digest) open(name string) {
	if d.on {
		d.pending = append(append(append(d.pending, 1), name...), 2)
	}
}

func (d *digest) close(text []byte) {
	if !d.on {
		return
	}
	d.pending = append(append(d.pending, text...), 3)
	if len(d.pending) > bufferBytes {
		d.hash.Write(d.pending)
		d.pending = d.pending[:0]
	}
}

func (d *digest) finish() string {
	d.on = false
	d.hash.Write(d.pending)
	return hex.EncodeToString(d.hash.Sum(nil)[:16])
}
