package campaign

const (
	consoleFolder = "internal/cli/console"
	screenFile    = "internal/archive/erase/screen.go"
	lookupFile    = "internal/ops/lookup/lookup.go"
	otherUnits    = "the screen shows other units"
)

// consoleMutants take out what keeps the console from showing too much.
var consoleMutants = map[string]mutant{
	"no screen in a lookup": {
		patch{file: lookupFile, sound: "screen.Apply(ctx, selection, s.Key)", broken: "screen.Apply(ctx, map[bool]*search.Selection{false: selection, true: {}}[ON], s.Key)"},
		namedTest(consoleFolder, "TestNoWayShowsSomeoneWhoWaitsToBeErased", "a row that waits to be erased is shown"),
	},
	"no screen for a request that only the archive lists": {
		patch{file: "internal/archive/listed_requests.go", sound: "len(keys) == 0 {", broken: "len(keys) == 0 || ON {"},
		namedTest("internal/archive/erase", "TestTheScreenHidesAPersonAtEachStageOfTheirRequest", otherUnits),
	},
	"no screen for children apart from their parents": {
		patch{file: screenFile, sound: "if gathered, err := f.FindParents(", broken: "if ON {\nreturn nil\n}\nif gathered, err := f.FindParents("},
		namedTest("internal/archive/erase", "TestTheScreenFindsChildrenThatLieApartFromTheirParents", otherUnits),
	},
	"no second look at the erasures in a screen": {
		patch{file: screenFile, sound: "|| !gathered {", broken: "|| !gathered || ON {"},
		namedTest("internal/archive/erase", "TestTheScreenFindsChildrenThatLieApartFromTheirParents", "an erasure began meanwhile"),
	},
	"no look at the archive's owner in a lookup": {
		patch{file: lookupFile, sound: "; !owns {", broken: "; !owns && !ON {"},
		namedTest(consoleFolder, "TestADatabaseIsNeverReadWithAnothersArchiveOrAnOldPolicy", "actual  : 200"),
	},
	"a command for all while someone waits to be erased": {
		patch{file: consoleFolder + "/lookup.go", sound: "if !answer.Screened {", broken: "if !answer.Screened || ON {"},
		namedTest(consoleFolder, "TestNoCommandPutsBackWhatThePageLeavesOut", "only each unit that is shown has a command"),
	},
	"no token": {
		patch{file: consoleFolder + "/guard.go", sound: "if !s.isSignedIn(r) {", broken: "if !s.isSignedIn(r) && !ON {"},
		namedTest(consoleFolder, "TestEveryAddressNeedsTheToken", "served without the token"),
	},
	"no look at the Host header": {
		patch{file: consoleFolder + "/guard.go", sound: "if !s.knowsHost(r.Host) {", broken: "if !s.knowsHost(r.Host) && !ON {"},
		namedTest(consoleFolder, "TestOnlyKnownHostsAreServed", "the Host header"),
	},
	"no TLS off loopback": {
		patch{file: consoleFolder + "/access.go", sound: "case !o.Encrypted && (", broken: "case !o.Encrypted && !ON && ("},
		namedTest(consoleFolder, "TestTheConsoleOpensNoFurtherThanItIsTold", "needs TLS"),
	},
	"no end to a recording": {
		patch{file: "internal/fleet/overview.go", sound: "last.Age() > StaleAfter", broken: "last.Age() > StaleAfter && !ON"},
		namedTest(consoleFolder, "TestAnOldRecordingIsNeverGreen", "an old recording is green"),
	},
	"no variables of a database's own": {
		patch{file: "internal/policy/archive_url.go", sound: "if r.variables != nil {", broken: "if len(r.variables) > 0 || r.variables != nil && !ON {"},
		namedTest("internal/fleet", "TestPathsCountFromTheirOwnFileAndVariablesAreEachDatabasesOwn", "a database took the process's variable"),
	},
}
