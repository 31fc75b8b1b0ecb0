package campaign

import "maps"

func init() { maps.Copy(mutants, cutOffMutants) }

// cutOffMutants take out what lets an erasure find archived rows after their table has changed.
var cutOffMutants = map[string]mutant{
	"no doubt about a replaced column": {
		patch{file: "internal/archive/erase/replaced_columns.go", sound: `err != nil || f.unsure != "" {`, broken: `err != nil || f.unsure != "" || ON {`},
		namedTest("internal/archive/erase", "TestAnErasureWaitsWhereAnotherColumnMayHaveHadTheID", "the lookup went on"),
	},
	"no use of the keys of deleted parents": {
		patch{file: "internal/archive/erase/parent_marks.go", sound: "if len(gone.values) == 0 {", broken: "if len(gone.values) == 0 || ON {"},
		namedTest("internal/archive/erase", "TestAWaitingRequestReachesChildrenWhoseParentsAreDeleted", "children were cut off"),
	},
}
