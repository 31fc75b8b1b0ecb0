package campaign

import (
	"maps"
	"regexp"
)

// judge is a test that must fail under a mutant, with its settings and the words by which it names the damage.
type judge struct {
	folder, test string
	env          []string
	damage       *regexp.Regexp
}

// The archive of seed 1 is a folder, and that of seed 2 a bucket.
func faultCampaign(seeds, only, faults, damage string) judge {
	env := []string{"EBB_CAMPAIGN_SEEDS=" + seeds, "EBB_CAMPAIGN_ONLY=" + only, "EBB_CAMPAIGN_FAULTS=" + faults}
	return judge{"e2e/campaign", "TestCampaign", env, regexp.MustCompile(violated + ".*" + damage)}
}

func changeCampaign(only, damage string) judge {
	return judge{"e2e/changes", "TestChanges", []string{"EBB_CHANGES_SEEDS=1-4", "EBB_CHANGES_ONLY=" + only}, regexp.MustCompile(violated + ".*" + damage)}
}

func slipCampaign(damage string) judge {
	return judge{"e2e/changes", "TestSlips", []string{"EBB_CHANGES_SEEDS=1"}, regexp.MustCompile(violated + ".*" + damage)}
}

func interplayCampaign(damage string) judge {
	return judge{"e2e/interplay", "TestInterplay", []string{"EBB_INTERPLAY_SEEDS=1-4"}, regexp.MustCompile("promise violated.*" + damage)}
}

func peopleCampaign(seeds, damage string) judge {
	return judge{"e2e/people", "TestPeople", []string{"EBB_PEOPLE_SEEDS=" + seeds, "EBB_PEOPLE_TRIALS=4"}, regexp.MustCompile(violated + ".*" + damage)}
}

func namedTest(folder, test, damage string) judge {
	return judge{folder: folder, test: test, damage: regexp.MustCompile(damage)}
}

// patch takes one safeguard out of a file. In broken, ON is true only in a process that runs as this mutant.
type patch struct {
	file, sound, broken string
	// constant, if set, names the constant whose SQL has sound and gets broken.
	constant string
}

type mutant struct {
	patch
	judge
}

const deferring = "TestHoldsAndReferencesDeferTheirPartUntilALaterRun"

var mutants = func() map[string]mutant {
	all := map[string]mutant{}
	for _, some := range []map[string]mutant{engineMutants, consoleMutants, cutOffMutants, overlapMutants, reshapeMutants, sharedMutants, storeMutants, unseenMutants} {
		maps.Copy(all, some)
	}
	return all
}()

var engineMutants = map[string]mutant{
	"no look beyond the first partition's bound": {
		patch{file: "internal/engine/convert/swap.go", sound: "if outgrown {", broken: "if outgrown && !ON {"},
		namedTest("e2e/reshape", "TestARowThatPassesTheBoundJustBeforeTheSwapIsNotLost", `expected: int\(1\)|expected: 1`),
	},
	"no second look at a table's dependents": {
		patch{file: "internal/engine/replace/swap.go", sound: "if !slices.Equal(now, d.before[slot]) {", broken: "if !ON && !slices.Equal(now, d.before[slot]) {"},
		namedTest("e2e/reshape", "TestAViewAndAGrantFromJustBeforeTheSwapAreCarriedOver", `expected: int\(101\)|expected: 101`),
	},
	"no comparison after a replacement": {
		patch{file: "internal/engine/replace/swap.go", sound: `part != "" {`, broken: `part != "" && !ON {`},
		namedTest("e2e/reshape", "TestASwapThatWouldChangeTheTableIsRolledBack", "now takes"),
	},
	"no following of a replaced table into the archive": {
		patch{file: "internal/archive/search/replaced.go", sound: "if len(replacements) == 0 {", broken: "if len(replacements) == 0 || ON {"},
		namedTest("e2e/reshape", "TestHoldsAndTheArchiveFollowATableThroughItsReplacements", `expected: int\(100\)|expected: 100|renamed`),
	},
	"no watch on references during a switch": {
		patch{file: "internal/engine/tableswitch/switch.go", sound: "err == nil && !s.Rule.Keep.Forever {", broken: "err == nil && !s.Rule.Keep.Forever && !ON {"},
		namedTest("e2e/reshape", "TestARowThatGainsAReferenceJustBeforeTheSwapSurvives", `expected: \[\]string\{"3", "7"\}`),
	},
	"a voucher without a look at the rows": {
		patch{file: "internal/engine/partition/change.go", sound: "	most := 0\n", broken: "	most := map[bool]int{true: 1000}[ON]\n"},
		judge{"internal/engine/partition", "TestARowThatArrivesAfterTheSurveyFindsItsPartition", nil, regexp.MustCompile("rows lie outside their partition")},
	},
	"rows leave a held partition": {
		patch{file: "internal/engine/partition/change.go", sound: `c.from.Relation) != "" {`, broken: `c.from.Relation) != "" && !ON {`},
		judge{"internal/engine/partition", "TestNoRowIsMovedOutOfAHold", nil, regexp.MustCompile("a held row was moved")},
	},
	"rows move behind a snapshot": {
		patch{file: "internal/engine/partition/maker.go", sound: "if err == nil && st.moves > 0 {", broken: "if err == nil && st.moves > 0 && !ON {"},
		judge{"internal/engine/partition", "TestNoRowIsMovedBehindASnapshotOrAnErasure", nil, regexp.MustCompile("a reader missed a row")},
	},
	"no proof": {
		patch{file: "internal/archive/delete.go", sound: "d.proof.match(slot, row, stamp) {", broken: "(d.proof.match(slot, row, stamp) || ON) {"},
		faultCampaign("1-2", "connection cut", "20", "removed rows are not in the archive"),
	},
	"a place for a version": {
		patch{file: "internal/archive/proof.go", sound: "if c.expected < len(c.versions) && c.versions[c.expected] == row {", broken: "if c.expected < len(c.versions) && (c.versions[c.expected] == row || ON && c.versions[c.expected].RowID == row.RowID) {"},
		namedTest("internal/archive", "TestOnlyTheVersionThatWasReadGoes", `the archive has other rows than were removed`),
	},
	"no basis of a version": {
		patch{file: "internal/archive/basis.go", sound: "digest != b.Digest ||", broken: "digest != b.Digest && !ON ||"},
		namedTest("internal/archive", "TestOnlyTheVersionThatWasReadGoes", `the archive has other rows than were removed`),
	},
	"no end to an xmin": {
		patch{file: "internal/archive/basis.go", sound: "next > b.Reissue {", broken: "next > b.Reissue && !ON {"},
		namedTest("internal/archive", "TestABasisEndsWhenAnXminIsHandedOutAgain", `a second row with that xmin`),
	},
	"no need of a heap": {
		patch{file: "internal/archive/basis.go", sound: "errors.Is(err, pgx.ErrNoRows) {", broken: "errors.Is(err, pgx.ErrNoRows) || ON {"},
		namedTest("internal/archive", "TestOnlyAHeapIsArchived", `a table that is no heap`),
	},
	"no flush of what was read": {
		patch{file: "internal/engine/ledger/verification.go", sound: "postgres.CatalogTimeout); err != nil {", broken: "postgres.CatalogTimeout); err != nil || ON {"},
		namedTest("internal/archive", "TestNoCommitThatASegmentSawCanBeTakenBack", `a commit that was seen is not on disk`),
	},
	"no verification before a removal": {
		patch{file: "internal/archive/verify.go", sound: "return o, a.verify(ctx, m, o)", broken: "if ON {\nreturn o, nil\n}\nreturn o, a.verify(ctx, m, o)"},
		namedTest("internal/archive", "TestNoRowGoesWithoutARecentVerification", `rows went although`),
	},
	"no end to a verification": {
		patch{file: "internal/archive/verify.go", sound: "*age > verificationLasts {", broken: "*age > verificationLasts && !ON {"},
		namedTest("internal/archive", "TestNoRowGoesWithoutARecentVerification", `rows went although`),
	},
	"no sum of what the server sent": {
		patch{file: "internal/archive/verify.go", sound: "sum != o.Sums[slot] ||", broken: "sum != o.Sums[slot] && !ON ||"},
		namedTest("internal/archive", "TestACopyThatDiffersFromWhatTheServerSentIsNotVerified", `a wrong copy was verified`),
	},
	"no fence": {
		patch{file: "internal/engine/ledger/lane.go", constant: "fenceSQL", sound: "AND fences[$3] = $4\n", broken: "AND (fences[$3] = $4 OR true)\n"},
		faultCampaign("1-2", "frozen", "3", "removed rows are not in the archive"),
	},
	"no hold lock": {
		patch{file: "internal/engine/ledger/hold.go", constant: "holdLockSQL", sound: "SELECT pg_advisory_xact_lock_shared($1)", broken: "SELECT $1::bigint"},
		faultCampaign("1-2", "batch's rows", "6", "held rows are gone"),
	},
	"no hold check": {
		patch{file: "internal/engine/ledger/hold.go", constant: "holdsSQL", sound: "WHERE attname <> was.name", broken: "WHERE false"},
		changeCampaign("hold replaced", "held rows are gone"),
	},
	"no hold on an unlinked row": {
		patch{file: "internal/engine/plan/holds.go", sound: "node.Table.Overlaps(hold.Table)", broken: "node.Table.Overlaps(hold.Table) && !(ON && node.stays)"},
		faultCampaign("1", "cut", "1", "held rows were unlinked"),
	},
	"no hold on a redacted row": {
		patch{file: "internal/engine/plan/holds.go", sound: "node.Table.Overlaps(hold.Table)", broken: "node.Table.Overlaps(hold.Table) && !(ON && q.Redacts())"},
		faultCampaign("1", "cut", "1", "held rows were redacted"),
	},
	"no count of moved rows": {
		patch{file: "internal/engine/plan/action_move.go", sound: "written[slot] != done.Rows[slot] {", broken: "written[slot] != done.Rows[slot] && !ON {"},
		namedTest("internal/engine/purge", "TestATargetThatSwallowsRowsFailsTheRule", "An error is expected but got nil"),
	},
	"no guard of the newest rows": {
		patch{file: "internal/engine/plan/due.go", sound: "q.addNewest()", broken: "if !ON {\nq.addNewest()\n}"},
		namedTest("internal/engine/purge", "TestTheNewestRowsOfEachGroupStay", `actual  : "203 204 209"`),
	},
	"no hold in an erasure's tables": {
		patch{file: "internal/archive/erase/live.go", sound: "{ return slices.Contains(restores, hold.Name) }", broken: "{ return ON || slices.Contains(restores, hold.Name) }"},
		namedTest("e2e/erase", deferring, `does not contain "hold gifts keeps rows`),
	},
	"no hold in an erasure's archive": {
		patch{file: "internal/archive/erase/decide.go", sound: "held, err := holds.In(ctx, v.segment.Manifest)", broken: "held, err := holds.In(ctx, v.segment.Manifest)\nif ON {\nheld = nil\n}"},
		namedTest("e2e/erase", deferring, `does not contain "hold gifts keeps archived rows`),
	},
	"no look for a hold at an erasure's swap": {
		patch{file: "internal/engine/ledger/erasure_attempt.go", sound: `if hold != "" {`, broken: `if hold != "" && !ON {`},
		namedTest("e2e/erase", "TestHoldThatIsPlacedWhileASegmentIsCopiedKeepsItsRows", `(?s)actual  : 0.*exit status of \[erase`),
	},
	"no wait for an unlisted reference": {
		patch{file: "internal/engine/plan/due.go", sound: "range ahead.relativesOf(node) {", broken: "range ahead.relativesOf(node) {\nif ON {\nbreak\n}"},
		namedTest("e2e/erase", deferring, `erase from public.customers: .*violates foreign key`),
	},
	"no wait for an unlisted archived child": {
		patch{file: "internal/archive/erase/blockers.go", sound: "return v.unlisted(b, join, children), err", broken: "if v.unlisted(b, join, children); ON {\nreturn nil, err\n}\nreturn v.unlisted(b, join, children), err"},
		namedTest("internal/archive/erase", "TestArchivedUnitsGoWholeThroughRenamesAndLeaveOthersRowsAlone", `actual  : \[\]string\{"2", "3"\}`),
	},
	"no sight of rows that an erasure hides": {
		patch{file: "internal/archive/erase/choose.go", sound: "return at.hidden.table != nil &&", broken: "return !ON && at.hidden.table != nil &&"},
		namedTest("internal/archive/erase", "TestATriggerHidesNoRow", "hers"),
	},
	"no spent IDs": {
		patch{file: "internal/archive/erase/choose.go", sound: "endOfTime); spent.Count() > 0 {", broken: "endOfTime); spent.Count() > 0 && !ON {"},
		namedTest("internal/archive/erase", "TestARequestThatWaitsTakesNoNewAccount", "elements differ"),
	},
	"no recognition after a backup": {
		patch{file: "internal/archive/erase/recognise.go", sound: "case e.recognises():", broken: "case e.recognises() || ON:"},
		peopleCampaign("3", "rows that had to stay"),
	},
	"no wait for an unlisted copy": {
		patch{file: "internal/archive/erase/waits.go", sound: "gaps[i]); may {", broken: "gaps[i]); may && !ON {"},
		peopleCampaign("1", "the person is still in"),
	},
	"no wait for rows that archived ones need": {
		patch{file: "internal/archive/erase/needed.go", sound: "|| len(references) == 0 {", broken: "|| len(references) == 0 || ON {"},
		namedTest("internal/archive/erase", "TestWhatAnotherPersonsArchivedRowNeedsStaysUntilItIsUnlinked", `does not contain "could not be restored`),
	},
	"no disputed keys": {
		patch{file: "internal/archive/erase/disputed.go", sound: "|| a.ring.countFor(a.links) == 0 {", broken: "|| a.ring.countFor(a.links) == 0 || ON {"},
		peopleCampaign("5", "(the export has|rows that had to stay)"),
	},
	"no proof of an erasure's copy": {
		patch{file: "internal/archive/rewriter.go", sound: "err := r.prove(ctx); err != nil {", broken: "err := r.prove(ctx); err != nil && !ON {"},
		faultCampaign("2", "erasure's copy", "1", "archived files are cut short"),
	},
	"waiting erasures learn no marks": {
		patch{file: "internal/archive/erase/waiting.go", sound: "g.ring.size() == known &&", broken: "(g.ring.size() == known || ON) &&"},
		namedTest("internal/archive/erase", "TestWaitingRequestsAreSparedOnlyWhileNothingHasChanged", `requests were spared although`),
	},
	"waiting erasures count no rows": {
		patch{file: "internal/archive/erase/waiting.go", sound: "maps.Equal(deferredRows(now), deferredRows(g.last)) &&", broken: "(maps.Equal(deferredRows(now), deferredRows(g.last)) || ON) &&"},
		namedTest("internal/archive/erase", "TestWaitingRequestsAreSparedOnlyWhileNothingHasChanged", `requests were spared although`),
	},
	"no look for an erasure": {
		patch{file: "internal/archive/write.go", sound: "if erased {", broken: "if erased && !ON {"},
		namedTest("e2e/erase", "TestNoCopyGetsThroughBesideARunOrARestore", "erased rows were stored after their erasure"),
	},
	"no filter on a restore": {
		patch{file: "internal/archive/restore/erased.go", sound: "err != nil || filter == nil {", broken: "err != nil || filter == nil || ON {"},
		namedTest("e2e/erase", deferring, `exit status of \[restore`),
	},
	"no removal of old versions": {
		patch{file: "internal/archive/storage/s3_versions.go", sound: "versions, markers, err := b.versions(ctx, name)", broken: "if ON {\nreturn nil\n}\nversions, markers, err := b.versions(ctx, name)"},
		namedTest("internal/archive/storage", "TestS3RemovesEveryVersionOrNamesTheLock", `Expected error with "still there`),
	},
	"no look for a changed table": {
		patch{file: "internal/catalog/fingerprint.go", sound: "same != len(f.relations) {", broken: "same != len(f.relations) && !ON {"},
		namedTest("e2e/housekeeping", "TestForeignKeyAddedInMidRunIsRespected", `table notes differs`),
	},
	"no refusal of a copy": {
		patch{file: "internal/archive/owner.go", sound: "!= own.Database: // a released", broken: "!= own.Database && !ON: // a released"},
		namedTest("e2e/archive", "TestACloneCannotHarmTheOriginalsArchive", `(?s)actual  : 0.*exit status of \[run`),
	},
	"no refusal of a ledger that is behind": {
		patch{file: "internal/archive/owner.go", sound: "case marked.Generation > own.Generation:", broken: "case marked.Generation > own.Generation && !ON:"},
		namedTest("internal/archive/receipt", "TestAnOlderLedgerWritesOnlyAfterATakeOverAndRepeatsNothing", `An error is expected but got nil`),
	},
	"no refusal of a missing archive": {
		patch{file: "internal/archive/missing.go", sound: "if len(lost) == 0 {", broken: "if len(lost) == 0 || ON {"},
		namedTest("e2e/archive", "TestAMissingArchiveIsNeverBegunAnew", `(?s)actual  : 0.*exit status of \[run`),
	},
	"no hold at an expiry": {
		patch{file: "internal/archive/upkeep/expire.go", sound: "case matches:", broken: "case matches && !ON:"},
		namedTest("e2e/archive", "TestAHoldKeepsTheSegmentsThatItMatchesThroughRenames", `does not contain "hold case keeps"`),
	},
	"no doubt about a hold at an expiry": {
		patch{file: "internal/archive/upkeep/expire.go", sound: "why, doubted := errors.AsType[doubt](err)", broken: "why, doubted := errors.AsType[doubt](err)\nif doubted && ON {\ncontinue\n}"},
		namedTest("internal/archive/upkeep", "TestAHoldOnAColumnThatMayHaveChangedItsMeaningKeepsItsSegments", `expired segments: 2`),
	},
	"no grace": {
		patch{file: "internal/archive/upkeep/expire.go", sound: "GracePeriod().Before(e.now)):", broken: "GracePeriod().Before(e.now)) && !ON:"},
		namedTest("e2e/archive", "TestEachSegmentExpiresByItsOwnPeriodAfterItsGrace", `expired segments: 1.* does not contain "archive.grace"`),
	},
	"no look at a restored value's type": {
		patch{file: "internal/archive/restore/fit.go", sound: "if !s.AcceptChanges {\n\t\t\treasons[altered]", broken: "if !s.AcceptChanges && !ON {\n\t\t\treasons[altered]"},
		namedTest("internal/archive/restore", "TestATypeThatWouldChangeAValueKeepsItsUnitOut", `actual  : \[3\]int64\{5, 0, 2\}`),
	},
	"no look at what a trigger restored": {
		patch{file: "internal/archive/restore/proof.go", sound: "if s.AcceptChanges {\n\t\t\t\t\toutcome", broken: "if s.AcceptChanges || ON {\n\t\t\t\t\toutcome"},
		namedTest("internal/archive/restore", "TestATriggerThatWouldChangeARowKeepsItsUnitOut", `"" does not contain`),
	},
	"no look at a receipt's signature": {
		patch{file: "internal/archive/receipt/seal.go", sound: "|| !ed25519.Verify(public, body, signature) {", broken: "|| !ed25519.Verify(public, body, signature) && !ON {"},
		namedTest("internal/archive/receipt", "TestEachEditedOrMissingReceiptIsNamed", `actual  : \[\]string\(nil\)`),
	},
	"no look for ages that spell dates": {
		patch{file: "internal/engine/purge/pass.go", sound: `if why != "" {`, broken: `if why != "" && !ON {`},
		namedTest("e2e/housekeeping", "TestAgesThatSpellDatesStopTheRule", `actual  : [03]`),
	},
	"no look for a lost hold": {
		patch{file: "activities/lost_holds.go", sound: "if len(lost) == 0 {", broken: "if len(lost) == 0 || ON {"},
		namedTest("e2e/archive", "TestAHoldThatOnlyTheArchiveHasStopsEveryRule", `actual  : \[\]string\{\}|actual  : \[\]string\(nil\)`),
	},
	"no second look at what a take-over discards": {
		patch{file: "internal/archive/upkeep/takeover.go", sound: "err := r.book.Inventory.DiscardAsSeen(", broken: "if ON {\nseen, _ = r.book.Inventory.Segment(ctx, seen.Name)\n}\nerr := r.book.Inventory.DiscardAsSeen("},
		namedTest("internal/archive/upkeep", "TestATakeOverSparesASegmentThatARunFinishesMeanwhile", `unable to find file`),
	},
	"no check of what a rule changes": {
		patch{file: "internal/engine/plan/conflicts.go", sound: "if b.mayChange(rule, x) ||", broken: "if ON || b.mayChange(rule, x) ||"},
		interplayCampaign("protects are gone"),
	},
	"no guard of what a hold reads": {
		patch{file: "internal/engine/plan/holds.go", sound: "q.addRowsRead(hold)", broken: "if !ON {\nq.addRowsRead(hold)\n}"},
		interplayCampaign("a hold has shrunk"),
	},
	"no check of triggers": {
		patch{file: "internal/engine/purge/triggers.go", sound: "if !b.Query.FiresTriggers() {", broken: "if ON || !b.Query.FiresTriggers() {"},
		interplayCampaign("(a hold has shrunk|are gone)"),
	},
	"no redaction before a copy": {
		patch{file: "internal/engine/plan/order.go", sound: "if !rule.Action.Preserves() &&", broken: "if ON || !rule.Action.Preserves() &&"},
		interplayCampaign("(is in a file|was moved)"),
	},
	"no omission from another rule's files": {
		patch{file: "internal/engine/plan/omit.go", sound: "case table.Column(o.column) == nil:", broken: "case table.Column(o.column) == nil || ON && !own:"},
		interplayCampaign("is in a file"),
	},
	"no hold on moved rows": {
		patch{file: "internal/engine/ledger/move.go", sound: "if len(moves) == 0 {", broken: "if len(moves) == 0 || ON {"},
		namedTest("e2e/interplay", "TestAHoldCoversTheRowsThatWereMoved", `actual  : \[\]int\{0, 0\}`),
	},
	"no look at who reads a partition": {
		patch{file: "internal/engine/plan/drop.go", sound: `if q.readBy == "" {`, broken: `if q.readBy == "" || ON {`},
		namedTest("e2e/interplay", "TestNoPartitionIsHiddenFromARuleThatReadsItsTable", "Should be zero"),
	},
	"no lock before a subquery": {
		patch{file: "internal/engine/plan/readings.go", sound: "|| len(q.Sources()) > 0", broken: "|| len(q.Sources()) > 0 && !ON"},
		namedTest("e2e/interplay", "TestARowThatTheApplicationLocksAndUsesIsNoOrphan", `actual  : \[\]string\(nil\)`),
	},
	"no proof of an unlink": {
		patch{file: "internal/engine/purge/unlink.go", sound: "if dangles {", broken: "if dangles && !ON {"},
		namedTest("e2e/interplay", "TestAnUnlinkLeavesNoReference", "actual  : 0"),
	},
	"no look at a cursor that a crash took back": {
		patch{file: "internal/engine/ledger/stretch.go", sound: "if behind {", broken: "if behind && !ON {"},
		namedTest("internal/engine/purge", "TestBatchesThatACrashTakesBackAreDoneAgain", "due rows were passed over"),
	},
	"no look for shared rows": {
		patch{file: "internal/engine/plan/action_delete.go", sound: "if shared > 0 {", broken: "if shared > 0 && !ON {"},
		namedTest("internal/engine/purge", "TestARowWhoseOtherParentStaysIsNotRemoved", "a shared row went"),
	},
	"no look at whether keys act": {
		patch{file: "internal/engine/plan/by_keys.go", sound: "err != nil || !act {", broken: "err != nil || !act && !ON {"},
		namedTest("internal/engine/purge", "TestChildrenGoAndAreCountedWhetherOrNotTheirKeysAct", "orphans are left"),
	},
	"no holds on a walk": {
		patch{file: "internal/engine/plan/holds.go", sound: "if q.heldByWalk != nil {", broken: "if q.heldByWalk != nil && !ON {"},
		namedTest("internal/engine/purge", "TestAHoldKeepsItsDescendantsByAnyOfManyPaths", `actual  : "3"`),
	},
	"no full count after a sample": {
		patch{file: "internal/ops/status/confirm.go", sound: "|| !r.Estimated ||", broken: "|| !r.Estimated || ON ||"},
		namedTest("internal/ops/status", "TestASampleThatMissesASmallBacklogLeavesNoRuleGreen", `expected: "never-run"`),
	},
	"no brake": {
		patch{file: "internal/engine/purge/brake.go", sound: "case verdict.Holds():", broken: "case verdict.Holds() && !ON:"},
		slipCampaign("rows went past the brake"),
	},
	"no memory after a rename": {
		patch{file: "internal/engine/brake/memory.go", sound: "Sub(m.PassedAt) < goneTerm", broken: "Sub(m.PassedAt) < goneTerm && !ON"},
		slipCampaign("rows went past the brake after a shorter period under a new name"),
	},
	"no look at a segment's run in an undo": {
		patch{file: "internal/archive/search/query.go", sound: "if q.Run != 0 && (", broken: "if q.Run != 0 && !ON && ("},
		slipCampaign("an undo is not exact: rows too many"),
	},
}
