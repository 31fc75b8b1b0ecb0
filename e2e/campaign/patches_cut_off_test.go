package campaign

// cutOffMutants take out what lets an erasure find archived rows after their table has changed.
var cutOffMutants = map[string]mutant{
	"no doubt about a replaced column": {
		patch{file: "internal/archive/erase/replaced_columns.go", sound: `err != nil || f.unsure != "" {`, broken: `err != nil || f.unsure != "" || ON {`},
		namedTest("internal/archive/erase", "TestAnErasureWaitsWhereAnotherColumnMayHaveHadTheID", "the lookup went on"),
	},
	"no wait where a deleted parent's key is used again": {
		patch{file: "internal/archive/erase/parent_marks.go", sound: "return p.Standing != seenOwn &&", broken: "return !ON && p.Standing != seenOwn &&"},
		namedTest("internal/archive/erase", "TestChildrenInQuestionAreNeitherRestoredNorLeftToANewParent", "children were cut off"),
	},
	"no deleted parents in a restore's filter": {
		patch{file: "internal/archive/erase/filter.go", sound: "s.addGoneKeys(ctx, s.links)", broken: "s.addGoneKeys(ctx, map[bool][]*link{false: s.links}[ON])"},
		namedTest("internal/archive/erase", "TestChildrenInQuestionAreNeitherRestoredNorLeftToANewParent", "a restore would bring rows back"),
	},
	"no look for a table that was just replaced": {
		patch{file: "internal/archive/erase/table_match.go", sound: "seen && oid != live.OID {", broken: "seen && oid != live.OID && !ON {"},
		namedTest("internal/archive/erase", "TestNoSegmentIsPassedOverBecauseItsTableWasJustReplaced", "a segment was passed over"),
	},
	"no question about a deleted parent": {
		patch{file: "internal/archive/erase/gone_parents.go", sound: `return sure != (p.Standing == surelyOwn) }`, broken: `return sure != (p.Standing == surelyOwn || ON) }`},
		namedTest("internal/archive/erase", "TestChildrenOfADeletedParentWaitUntilSomeoneSaysWhoseItWas", "someone else's row went"),
	},
	"no use of an ID whose row is deleted": {
		patch{file: "internal/archive/erase/gone_parents.go", sound: `if l.joinsByID() {`, broken: `if l.joinsByID() && !ON {`},
		namedTest("internal/archive/erase", "TestChildrenThatHaveTheIDNeedNoParent", "children were cut off"),
	},
	"no marks before children are archived": {
		patch{file: "internal/archive/erase/apart.go", sound: `return rule.Does(plan.Removes, l.table) && s.archiverApart(l) != nil`, broken: `return !ON && rule.Does(plan.Removes, l.table) && s.archiverApart(l) != nil`},
		namedTest("internal/archive/erase", "TestAParentThatComesAndGoesBetweenTwoRunsIsKnown", "children were cut off"),
	},
	"expiry of parents that an erasure needs": {
		patch{file: "internal/archive/upkeep/expire.go", sound: `if e.Needed == nil || e.outdated {`, broken: `if e.Needed == nil || e.outdated || ON {`},
		namedTest("internal/archive/erase", "TestParentsDoNotExpireWhileARequestNeedsThem", "the parents expired"),
	},
	"no look at what was archived from a gap": {
		patch{file: "internal/archive/erase/probe.go", sound: `if err == nil && table != nil {`, broken: `if err == nil && table != nil && !ON {`},
		namedTest("internal/archive/erase", "TestAnErasureWaitsForWhatWasArchivedFromSuchAPartition", "archived rows went unnoticed"),
	},
	"no care for a child that redacted rows share": {
		patch{file: "internal/archive/erase/shared.go", sound: `if !l.canBeShared() {`, broken: `if ON || !l.canBeShared() {`},
		namedTest("internal/archive/erase", "TestAnAddressGoesFromUnderARedactedRowUnlessSomeoneElseHasIt", "someone else's row went"),
	},
	"no doubt about a row that came after its request": {
		patch{file: "internal/archive/erase/late.go", sound: `late <= freshFor:`, broken: `late <= freshFor || ON:`},
		namedTest("internal/archive/erase", "TestARequestThatIsTakenUpLateErasesNobodyWhoCameAfterIt", "a stranger was erased"),
	},
	"no look for a new account beside rows with no key": {
		patch{file: "internal/archive/erase/reissued.go", sound: `if len(n.Unkeyed)+len(n.Reissued)+len(listedLater) == 0 {`, broken: `if len(n.Unkeyed)+len(n.Reissued)+len(listedLater) == 0 || ON {`},
		namedTest("internal/archive/erase", "TestANewAccountsRowsStayInATableWithNoKey", "a stranger was erased"),
	},
	"no screen for an operator's search": {
		patch{file: "internal/archive/erase/screen.go", sound: `selection); has || err != nil {`, broken: `selection); !ON && (has || err != nil) {`},
		namedTest("internal/archive/erase", "TestTheScreenNeedsNoLedgerAndKnowsWhichTablesItBearsOn", "the screen misjudges"),
	},
	"no check of foreign keys in a move's dry undo": {
		patch{file: "internal/archive/restore/moved_rehearsal.go", sound: `if ref.From != t.OID ||`, broken: `if ON || ref.From != t.OID ||`},
		namedTest("internal/archive/restore", "TestTheDryRunOfAMovesUndoSeesAParentThatIsGone", "the dry run missed a conflict"),
	},
	"no look for strangers before their rows are archived": {
		patch{file: "internal/archive/erase/strangers.go", sound: `if !e.recognises() &&`, broken: `if !ON && !e.recognises() &&`},
		namedTest("internal/archive/erase", "TestAStrangerWhoIsArchivedWhileARequestWaitsStays", "a stranger was erased"),
	},
}
