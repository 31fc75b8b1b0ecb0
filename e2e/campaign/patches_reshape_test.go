package campaign

// reshapeMutants take out what keeps a replacement or a new partition from showing too little, or too much.
var reshapeMutants = map[string]mutant{
	"rows move behind a late reader": {
		patch{file: "internal/engine/partition/change.go", sound: "!c.amidReaders {", broken: "!c.amidReaders && !ON {"},
		namedTest("internal/engine/partition", "TestNoRowIsMovedBehindAReaderThatCameAfterTheWait", "a reader missed a row"),
	},
	"rows move beside a standby": {
		patch{file: "internal/engine/partition/survey.go", sound: "if standby && ", broken: "if standby && !ON && "},
		namedTest("internal/engine/partition", "TestNoRowIsMovedBesideAStandbyUnlessThePolicySaysSo", "does not contain"),
	},
	"a refilled partition is like the newest": {
		patch{file: "internal/engine/partition/maker.go", sound: "st.refills {", broken: "st.refills && !ON {"},
		namedTest("internal/engine/partition", "TestARefilledPartitionGetsAKeyThatOnlyOneOtherHas", "a restore lost a key"),
	},
	"rows are copied under a swap's lock": {
		patch{file: "internal/engine/tableswitch/swap.go", sound: "if s.unseen {", broken: "if s.unseen && !ON {"},
		namedTest("e2e/reshape", "TestNoSnapshotMissesARowThatWasBroughtOverLate", "a reader missed a row"),
	},
	"the first partition keeps its grants": {
		patch{file: "internal/engine/replace/definition.go", constant: "definitionSQL", sound: "WHERE target = 'TABLE ' || name AND", broken: "WHERE false AND"},
		namedTest("e2e/reshape", "TestAConvertedTableKeepsNoGrantBehindAndTakesALateRow", "a REVOKE would miss these"),
	},
	"no wait for the standbys": {
		patch{file: "internal/engine/tableswitch/wait.go", sound: "s.Pool, waiting); err != nil {", broken: "s.Pool, waiting); err != nil || ON {"},
		namedTest("e2e/reshape", "TestNoSnapshotOnAStandbyFindsTheTableEmpty", "a reader missed rows"),
	},
}
