package policy

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/yamlfile"
)

const (
	maxWorkers   = 32
	maxBatchRows = 10_000_000
	// defaultRulesAtOnce keeps ebb under 20 connections, with the default of two for each rule.
	defaultRulesAtOnce = 6
	// maxCount is far beyond any table, and leaves room to add to it.
	maxCount = 1_000_000_000_000_000
)

var (
	paceKeys    = []string{"workers", "batch_rows", "rows_per_second", "max_wal_per_second", "max_replica_lag", "rules_at_once"}
	defaultPace = Pace{Workers: 2, BatchRows: 10_000}

	// byteUnits step by 1024, as in PostgreSQL's own settings.
	byteUnits = map[string]int64{
		"b": 1, "kb": 1 << 10, "kib": 1 << 10, "mb": 1 << 20, "mib": 1 << 20, "gb": 1 << 30, "gib": 1 << 30,
	}
)

// Pace returns the inherited pace with the node's keys laid over it.
func (r Reader) Pace(node *yamlfile.Node, pace Pace) (Pace, error) {
	if key := node.Get("rules_at_once"); key != nil {
		return Pace{}, key.Errorf("rules_at_once is about all rules: move it to the pace at the top of the file")
	}
	return r.overlayPace(node, pace)
}

// filePace reads the pace at the top of the file, which may be nil.
func (r Reader) filePace(node *yamlfile.Node) (pace Pace, rulesAtOnce int, err error) {
	if node == nil {
		return defaultPace, defaultRulesAtOnce, nil
	}
	pace, err = r.overlayPace(node, defaultPace)
	if err != nil || node.Get("rules_at_once") == nil {
		return pace, defaultRulesAtOnce, err
	}
	count, err := node.Get("rules_at_once").Int(1, maxRules)
	return pace, int(count), err
}

func (r Reader) overlayPace(node *yamlfile.Node, pace Pace) (Pace, error) {
	fields, err := node.Fields(paceKeys)
	if err != nil {
		return Pace{}, err
	}
	for _, field := range fields {
		var count int64
		switch field.Name {
		case "workers":
			count, err = field.Int(1, maxWorkers)
			pace.Workers = int(count)
		case "batch_rows":
			count, err = field.Int(1, maxBatchRows)
			pace.BatchRows = int(count)
		case "rows_per_second":
			pace.RowsPerSecond, err = field.Int(1, maxCount)
		case "max_wal_per_second":
			pace.MaxWALPerSecond, err = byteSize(field)
		case "max_replica_lag":
			pace.MaxReplicaLag, err = r.Duration(field)
		}
		if err != nil {
			return Pace{}, err
		}
	}
	return pace, nil
}

func byteSize(node *yamlfile.Node) (int64, error) {
	text, err := node.Text()
	if err != nil {
		return 0, err
	}
	digits := text[:span(text, isDigit)]
	unit, known := byteUnits[strings.ToLower(strings.TrimSpace(text[len(digits):]))]
	count, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || !known || count == 0 || count > math.MaxInt64/unit {
		return 0, node.Errorf("%s must be a whole number above 0 with B, kB, MB or GB, as in 50MB, not %q", node.Name, text)
	}
	return count * unit, nil
}

// Duration reads a period of fixed length that is not zero.
func (r Reader) Duration(node *yamlfile.Node) (time.Duration, error) {
	period, err := r.period(node)
	if err != nil {
		return 0, err
	}
	if period.IsZero() || period.Months != 0 {
		return 0, node.Errorf("%s must be above 0 and not in months or years: write it as in 30s", node.Name)
	}
	return time.Duration(period.Days)*day + period.Rest, nil
}
