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
	"a take-over trusts the archive to be erased": {
		patch{file: "internal/engine/ledger/erasure.go", sound: `if err != nil || len(r.Requests) == 0 {`,
			broken: "if ON && againAfter != nil {\n_, err = tx.Exec(ctx, `UPDATE ebb.erasure SET clean_before = now()`)\n}\nif err != nil || len(r.Requests) == 0 {"},
		namedTest("e2e/erase", "TestATakeOverErasesFromFilesThatCameBackWithTheDatabase", "the backup's files have escaped the erasure"),
	},
	"a take-over compares no large objects": {
		patch{file: "internal/archive/upkeep/takeover.go", sound: `s.Objects == nil ||`, broken: `s.Objects == nil || ON ||`},
		namedTest("internal/archive/upkeep", "TestATakeOverKeepsTheCopyOfALargeObjectThatHasOtherContents", "the only copy of a large object is gone"),
	},
	"copies are known only by name": {
		patch{file: "internal/archive/erase/moved_and_restored.go", sound: `return g.findRecordedCopies(ctx)`, broken: "if ON {\nreturn nil\n}\nreturn g.findRecordedCopies(ctx)"},
		namedTest("internal/archive/restore", "TestAnErasureKnowsACopyWhateverItIsCalled", "a copy escapes the erasures"),
	},
	"a finished erasure misses the undo of a move": {
		patch{file: "internal/engine/ledger/erased_tables.go", sound: `// The tables count as refilled`, broken: "if ON {\nreturn nil\n}\n//"},
		namedTest("internal/archive/erase", "TestAFinishedRequestLooksAgainAtTheRowsThatAnUndoMovesBack", "an erased person is back unseen"),
	},
	"no look for a renumbered person": {
		patch{file: "internal/archive/erase/anchors.go", sound: `&& len(signs) > 0 {`, broken: `&& len(signs) > 0 && !ON {`},
		namedTest("internal/archive/erase", "TestARequestStopsIfThePersonGetsAnotherIDThatIsTheirKey", "a renumbered person is missed"),
	},
	"a restore knows no parents that are yet to be erased": {
		patch{file: "internal/archive/erase/filter.go", sound: `if len(apart) == 0 {`, broken: `if len(apart) == 0 || ON {`},
		namedTest("internal/archive/restore", "TestChildrenStayOutWhoseParentsAnErasureHasYetToReach", "the person's child came back"),
	},
	"a restore takes rows that wait for a review": {
		patch{file: "internal/archive/erase/filter.go", sound: `err == nil && (entry.InDoubt()`, broken: `err == nil && !ON && (entry.InDoubt()`},
		namedTest("internal/archive/restore", "TestRowsStayOutThatWaitForAReview", "a row came back that may be the person's"),
	},
	"an erasure that is done again takes a stranger's archived rows": {
		patch{file: "internal/archive/erase/notes.go", sound: `case n.lapsed(moment):`, broken: `case n.lapsed(moment) && !ON:`},
		namedTest("e2e/erase", "TestTakeOversKeepAStrangerWhoWasArchivedUnderAnErasedID", "a stranger's only copy is gone"),
	},
	"no review of children with a lapsed ID": {
		patch{file: "internal/archive/erase/verdict.go", sound: `if !l.hasID() {`, broken: `if !l.hasID() || ON {`},
		namedTest("internal/archive/erase", "TestAChildWithTheIDThatWasArchivedInALapseWaitsForAReview", "an erasure has ended with a child left"),
	},
	"no review of children with a lapsed key": {
		patch{file: "internal/archive/erase/verdict.go", sound: `&& during(s.notes.keyLapses,`, broken: `&& !ON && during(s.notes.keyLapses,`},
		namedTest("internal/archive/erase", "TestAChildWithAnErasedKeyThatWasArchivedInALapseWaitsForAReview", "a child that may be a stranger's is gone"),
	},
	"a new tenant gets an earlier one's copy": {
		patch{file: "internal/archive/erase/tenant_copies.go", sound: `slices.Contains(c.Remade, name.Schema) {`, broken: `slices.Contains(c.Remade, name.Schema) && !ON {`},
		namedTest("internal/archive/erase", "TestATenantsRequestLeavesTheCopiesOfOtherTenants", "an earlier tenant's rows are gone"),
	},
	"a copy's comment names only its first source": {
		patch{file: "internal/engine/ledger/copies.go", sound: `script != "" {`, broken: `script != "" && !ON {`},
		namedTest("internal/archive/restore", "TestATenantsErasureRefusesACopyThatHasAnothersRows", "another tenant's rows would go"),
	},
	"a new request forgets the lapses of an open one": {
		patch{file: "internal/archive/erase/lapsed_parents.go", sound: `return own[id] }`, broken: `return own[id] && !ON }`},
		namedTest("internal/archive/erase", "TestAskingAgainDoesNotSettleWhoseAKeyWasInALapse", "a new request has gone past the review"),
	},
	"no run remembers that a parent's key was free": {
		patch{file: "internal/archive/erase/parent_marks.go", sound: "} else {\n\t\t\t\tfresh", broken: "} else if !ON {\nfresh"},
		namedTest("internal/archive/erase", "TestARunRemembersThatAParentsKeyWasFree", "the child is left with no question"),
	},
	"a second take-over does not know the backup's ledger": {
		patch{file: "internal/archive/owner.go", sound: `former || akin,`, broken: `former || akin && !ON,`},
		namedTest("e2e/erase", "TestTakeOversKeepAStrangerWhoWasArchivedUnderAnErasedID", "a take-over has left a second copy"),
	},
	"a rule completes although its pass was lost": {
		patch{file: "internal/engine/purge/pass.go", sound: `case state.Pass < finished:`, broken: `case state.Pass < finished && !ON:`},
		namedTest("internal/engine/purge", "TestARuleWhosePassTheLedgerHasLostIsUnfinished", "a lost pass counts as done"),
	},
	"a tenant's erasure reaches the others' copies": {
		patch{file: "internal/archive/erase/tenant_copies.go", sound: `if s.isAnotherTenants(table.OID) {`, broken: `if s.isAnotherTenants(table.OID) && !ON {`},
		namedTest("internal/archive/erase", "TestATenantsRequestLeavesTheCopiesOfOtherTenants", "another tenant's rows are gone"),
	},
}
