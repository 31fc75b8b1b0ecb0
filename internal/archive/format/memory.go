package format

import (
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/parquet-go/parquet-go"
)

// largeRowBytes is the size from which a row is worth a garbage collection. Such a row is copied several
// times on its way, and left alone the collector lets the heap grow to twice the sum of those copies.
const largeRowBytes = 16 << 20

var largeRow sync.Mutex

// makeRoom lets one large row at a time be encoded, and frees what the last one left.
func makeRoom() (done func()) {
	largeRow.Lock()
	collect()
	return func() {
		collect()
		largeRow.Unlock()
	}
}

// collect runs the collector twice, because a buffer in a sync.Pool survives the first time.
func collect() {
	runtime.GC()
	debug.FreeOSMemory()
}

// sizeOf is about what a row takes before compression.
func sizeOf(row parquet.Row) int {
	size := 8 * len(row)
	for i := range row {
		if row[i].Kind() == parquet.ByteArray {
			size += len(row[i].ByteArray())
		}
	}
	return size
}
