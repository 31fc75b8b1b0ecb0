package campaign

// overlapMutants take out what a take-over or a batch needs when something else happens at the same time.
var overlapMutants = map[string]mutant{
	"a take-over keeps the units that are unchanged": {
		patch{file: "internal/archive/upkeep/doubtful.go", sound: "len(s.Tables[0].Key) == 0 ||", broken: "ON || len(s.Tables[0].Key) == 0 ||"},
		namedTest("e2e/archive", "TestAFailoverThatLosesCommitsLeavesOneCopyForEachRemoval", "only the unit that differs is there twice"),
	},
	"a take-over keeps half of a unit": {
		patch{file: "internal/archive/upkeep/doubtful.go", sound: "range slices.Backward(s.Joins) {", broken: "range slices.Backward(s.Joins) {\nif ON {\nbreak\n}"},
		namedTest("e2e/archive", "TestAFailoverThatLosesCommitsLeavesOneCopyForEachRemoval", "a_child_that_only_the_archive_has"),
	},
	"a take-over misses a renamed table": {
		patch{file: "internal/archive/upkeep/doubtful.go", sound: "err != nil || database != s.Database {", broken: "err != nil || database != s.Database || ON {"},
		namedTest("e2e/archive", "TestAFailoverThatLosesCommitsLeavesOneCopyForEachRemoval", `does not contain "keeps its copies`),
	},
	"no new start for a restore when an erasure learns": {
		patch{file: "internal/engine/ledger/erasure_attempt.go", sound: `if err == nil && (more.ParentKeys != nil`, broken: `if err == nil && !ON && (more.ParentKeys != nil`},
		namedTest("internal/archive/erase", "TestAnErasureStartsRestoresOverOnlyWhenItMust", "a restore missed what an erasure learnt"),
	},
	"no look at whether an erasure can reach a restore": {
		patch{file: "internal/archive/restore/restore.go", sound: `r.entry != nil && !erase.MayReach(`, broken: `r.entry != nil && ON || r.entry != nil && !erase.MayReach(`},
		namedTest("internal/archive/restore", "TestOnlyARestoreOfASubjectsTableStartsOverForAnErasure", "a restore went past an erasure"),
	},
	"no new start for a restore under another policy": {
		patch{file: "internal/engine/ledger/erasure_attempt.go", sound: `// A restore under another policy`, broken: "if ON {\nreturn nil\n}\n//"},
		namedTest("internal/archive/restore", "TestOnlyARestoreOfASubjectsTableStartsOverForAnErasure", "a restore went past another policy's erasure"),
	},
	"no wait for an erasure in a move's undo": {
		patch{file: "internal/engine/ledger/moved.go", sound: `if err != nil || !busy {`, broken: `if err != nil || !busy || ON {`},
		namedTest("internal/archive/restore", "TestUndoOfAMoveWaitsOnlyForAnErasureThatCouldMissItsRows", "rows moved beside an erasure"),
	},
}
