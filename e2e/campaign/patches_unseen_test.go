package campaign

// unseenMutants take out what guards against that which ebb cannot see: inside functions, behind triggers, and in a lost ledger.
var unseenMutants = map[string]mutant{
	"no doubt about built statements": {
		patch{file: "internal/engine/reads/unseen.go", sound: `if t.unseen == "" {`, broken: `if t.unseen == "" || ON {`},
		namedTest("internal/engine/reads", "TestAFunctionThatHidesItsStatementsReadsEveryTable", "other tables are read by"),
	},
	"no search path from a function's caller": {
		patch{file: "internal/engine/reads/text.go", sound: "here := visit{", broken: "if ON {\nref.home = \"\"\n}\nhere := visit{"},
		namedTest("internal/engine/reads", "TestWhatSQLReads", `hosting\(id\)`),
	},
	"no look for rows that a trigger removes with no copy": {
		patch{file: "internal/engine/purge/strays.go", sound: "return slices.Contains(w.lostBefore, lost) ||", broken: "return ON || slices.Contains(w.lostBefore, lost) ||"},
		namedTest("internal/engine/purge", "TestATriggerRemovesNoRowWithoutACopyBesideARuleThatKeepsOne", "rows went with no copy"),
	},
	"no look for a table that a trigger empties": {
		patch{file: "internal/engine/purge/strays.go", sound: "changed.Updated+changed.Deleted == 0 {", broken: "changed.Updated+changed.Deleted == 0 || ON {"},
		namedTest("internal/engine/purge", "TestATriggerEmptiesNoTableBesideARuleThatKeepsCopies", "rows went with no copy"),
	},
	"no look at a domain's check": {
		patch{file: "internal/engine/reads/unnamed.go", sound: "if p.inFunction {", broken: "if p.inFunction && !ON {"},
		namedTest("internal/engine/reads", "TestDefaultArgumentsAndDomainsAreFollowed", "other tables are read by"),
	},
	"no count of rows that a trigger pulls in": {
		patch{file: "internal/engine/purge/strays.go", sound: "if !w.Query.Does(plan.Removes, table) {", broken: "if ON || !w.Query.Does(plan.Removes, table) {"},
		namedTest("internal/engine/purge", "TestRowsThatATriggerPullsIntoACascadeAreCounted", "rows went uncounted"),
	},
	"no stand-in for a restore's hold": {
		patch{file: "internal/archive/holds.go", sound: "range standIns {", broken: "range standIns {\nif ON {\nbreak\n}"},
		namedTest("e2e/archive", "TestAHoldThatOnlyTheArchiveHasStopsEveryRule", "a restored row went again"),
	},
	"no doubt after a restart": {
		patch{file: "internal/engine/ledger/reach.go", sound: "return confirmed != now, err", broken: "if ON {\nconfirmed.Server = now.Server\n}\nreturn confirmed != now, err"},
		namedTest("internal/engine/ledger", "TestALedgerMayLackHoldsUntilItsRunningServerHasConfirmedThem", "a restarted ledger is trusted"),
	},
	"no doubt about an extension": {
		patch{file: "internal/engine/reads/text.go", constant: "functionSQL", sound: "deptype = 'e' AND", broken: "deptype = 'e' OR"},
		namedTest("internal/engine/reads", "TestAFunctionThatHidesItsStatementsReadsEveryTable", "other tables are read by PERFORM pgstattuple"),
	},
	"no doubt about a name in code points": {
		patch{file: "internal/engine/reads/unseen.go", sound: "return escapedName", broken: "return !ON && escapedName"},
		namedTest("internal/engine/reads", "TestAFunctionThatHidesItsStatementsReadsEveryTable", "other tables are read by PERFORM FROM U&"),
	},
	"no place beside an address": {
		patch{file: "internal/engine/ledger/reach.go", sound: "account fs.FS) string {", broken: "account fs.FS) string {\nif ON {\nreturn \"\"\n}"},
		namedTest("internal/engine/ledger", "TestACloneAtTheOriginalsAddressIsNoFailoverIfItIsReachedFromElsewhere", "a clone is admitted"),
	},
	"no doubt about swapped columns": {
		patch{file: "internal/archive/restore/column_names.go", sound: "if place < 0 ||", broken: "if ON || place < 0 ||"},
		namedTest("internal/archive/restore", "TestARestoreAsksWhetherTwoColumnsSwappedTheirNames", "the restore guessed"),
	},
}
