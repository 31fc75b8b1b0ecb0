package format

import "github.com/parquet-go/parquet-go"

const (
	pendingRowsAtMost  = 63
	pendingBytesAtMost = 64 << 10
)

// pendingRows keeps copies of small rows, since the Parquet writer takes many at once far faster than one by one.
type pendingRows struct {
	rows   []parquet.Row
	values []parquet.Value
	bytes  []byte
}

// addCopy reports whether there was room for the row.
func (p *pendingRows) addCopy(row parquet.Row, size int) bool {
	if len(p.rows) == pendingRowsAtMost || len(p.bytes)+size > pendingBytesAtMost {
		return false
	}
	first := len(p.values)
	p.values = append(p.values, row...)
	copied := p.values[first:]
	for i := range copied {
		value := &copied[i]
		if kind := value.Kind(); kind == parquet.ByteArray || kind == parquet.FixedLenByteArray {
			start := len(p.bytes)
			p.bytes = append(p.bytes, value.ByteArray()...)
			*value = kind.Value(p.bytes[start:]).Level(0, value.DefinitionLevel(), value.Column())
		}
	}
	p.rows = append(p.rows, copied)
	return true
}

func (p *pendingRows) reset() {
	clear(p.rows[:cap(p.rows)]) // the writer's own row may have been put behind them
	p.rows, p.values, p.bytes = p.rows[:0], p.values[:0], p.bytes[:0]
}
