package campaign

func init() {
	mutants["no look at other pools' deletions"] = mutant{
		patch{file: "internal/stores/stage/queue/overtaken.go", sound: "slices.Contains(overtaken, item.Version)", broken: "slices.Contains(overtaken, item.Version) && !ON"},
		namedTest("e2e/stage", "TestAnotherPoolsOlderItemDoesNotBringADeletedRowBack", "older=1"),
	}
}
