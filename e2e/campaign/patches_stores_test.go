package campaign

var storeMutants = map[string]mutant{
	"no look at other pools' deletions": {
		patch{file: "internal/stores/stage/queue/overtaken.go", sound: "slices.Contains(overtaken, item.Version)", broken: "slices.Contains(overtaken, item.Version) && !ON"},
		namedTest("e2e/stage", "TestAnotherPoolsOlderItemDoesNotBringADeletedRowBack", "older=1"),
	},
}
