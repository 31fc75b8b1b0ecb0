package campaign

// sharedMutants take out what makes an erasure wait for shared children and for partitions that it misses.
var sharedMutants = map[string]mutant{
	"no look for an archived child's other parents": {
		patch{file: "internal/archive/erase/shared.go", sound: "if b.via == nil ||", broken: "if ON || b.via == nil ||"},
		namedTest("internal/archive/erase", "TestAChildOfTwoPeopleStaysWhereverItIs", "someone else's row went"),
	},
	"no look for an orphan's other parents": {
		patch{file: "internal/archive/erase/shared.go", sound: "range s.otherWays(l) {", broken: "range s.otherWays(l) {\nif ON {\nbreak\n}"},
		namedTest("internal/archive/erase", "TestALiveChildOfTwoPeopleStaysWhenOneParentIsArchived", "elements differ"),
	},
	"no look for live rows with a redacted parent's key": {
		patch{file: "internal/archive/erase/disputed.go", sound: "return disputed, a.read(", broken: "if ON && l.parentStays {\nreturn disputed, nil\n}\nreturn disputed, a.read("},
		namedTest("internal/archive/erase", "TestAnArchivedChildStaysIfSomeoneElsesLiveRowHasItsRedactedParentsKey", "someone else's row went"),
	},
	"no key that speaks for other partitions": {
		patch{file: "internal/engine/plan/relatives.go", sound: "if len(from.Ancestors) == 0 ||", broken: "if ON || len(from.Ancestors) == 0 ||"},
		namedTest("internal/engine/purge", "TestAPartitionThatLacksTheOthersKeyKeepsWhatItRefersTo", "rows were orphaned"),
	},
	"no look for archived rows that share a live child": {
		patch{file: "internal/archive/erase/links.go", sound: "if l.canBeShared()", broken: "if !ON && l.canBeShared()"},
		namedTest("internal/archive/erase", "TestALiveChildStaysWhileSomeoneElsesArchivedRowSharesIt", "someone else's row went"),
	},
	"no doubt in a table that is listed later": {
		patch{file: "internal/archive/erase/reissued.go", sound: "return n.again ||", broken: "return ON || n.again ||"},
		namedTest("internal/archive/erase", "TestATableThatIsListedAfterAnIDHasANewAccountKeepsTheNewcomersRows", "a stranger was erased"),
	},
	"no memory of a shared child": {
		patch{file: "internal/archive/erase/left.go", sound: "st.link.isShared {", broken: "st.link.isShared && !ON {"},
		namedTest("internal/archive/erase", "TestASharedAddressIsNamedUntilItIsOnePersonsAlone", `\[\], and foretold: \[rows of public.addresses`),
	},
	"no look for partitions that a cascade misses": {
		patch{file: "internal/archive/erase/partitions.go", sound: "if l.unlinks != nil ||", broken: "if ON || l.unlinks != nil ||"},
		namedTest("internal/archive/erase", "TestAnErasureWaitsForAPartitionWithoutTheOthersKey", "does not contain"),
	},
}
