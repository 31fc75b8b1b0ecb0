package policy

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// schema is the part of JSON Schema that the test reads.
type schema struct {
	Properties map[string]*schema `json:"properties"`
	Others     json.RawMessage    `json:"additionalProperties"`
	Defs       map[string]*schema `json:"$defs"`
	Enum       []string           `json:"enum"`
	Pattern    string             `json:"pattern"`
	Maximum    int                `json:"maximum"`
}

func TestSchemaMatchesTheParser(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("../../docs/ebb.schema.json")
	require.NoError(t, err)
	var root schema
	require.NoError(t, json.Unmarshal(data, &root))
	defs, rule := root.Defs, root.Defs["rule"].Properties

	for mapping, keys := range map[*schema][]string{
		&root: policyKeys, defs["archive"]: archiveKeys, defs["pace"]: paceKeys, defs["rule"]: ruleKeys,
		defs["child"]: childKeys, defs["tombstone"]: tombstoneKeys, defs["ageExpression"]: ageKeys, defs["keepPerRow"]: keepKeys,
		rule["archive"]: ruleArchiveKeys, defs["switch"]: switchKeys, defs["partitions"]: partitionKeys, rule["keep_last"]: keepLastKeys, defs["schedule"]: scheduleKeys,
		defs["appearance"]: appearanceKeys, defs["webhook"]: notifyKeys, root.Properties["replication"]: replicationKeys,
	} {
		require.ElementsMatch(t, keys, slices.Collect(maps.Keys(mapping.Properties)))
		require.JSONEq(t, "false", string(mapping.Others))
	}
	for choice, words := range map[*schema][]string{
		rule["action"]: actions, rule["branch"]: branches, rule["age_unit"]: ageUnits,
		defs["partitionsWord"]: partitionChoices, rule["unset_ages"]: unsetChoices, defs["upkeep"]: maintainChoices, defs["event"]: events,
	} {
		require.ElementsMatch(t, words, choice.Enum)
	}
	for _, reference := range regexp.MustCompile(`"#/\$defs/(\w+)"`).FindAllSubmatch(data, -1) {
		require.Contains(t, defs, string(reference[1]))
	}
	require.Equal(t, labelPattern.String(), defs["name"].Pattern)
	require.Equal(t, maxWorkers, defs["pace"].Properties["workers"].Maximum)
	require.Equal(t, maxBatchRows, defs["pace"].Properties["batch_rows"].Maximum)

	period := regexp.MustCompile(defs["period"].Pattern)
	for _, unit := range periodUnits {
		for _, spelling := range unit.spellings {
			require.Regexp(t, period, "3 "+spelling)
		}
	}
	require.NotRegexp(t, period, "30m")
}

func TestManualNamesEveryKeyAndItsExamplesParse(t *testing.T) {
	t.Setenv("SHARD", "1")
	data, err := os.ReadFile("../../docs/reference/policy.md")
	require.NoError(t, err)
	for _, key := range slices.Concat(policyKeys, archiveKeys, paceKeys, ruleKeys, childKeys) {
		require.True(t, strings.Contains(string(data), "`"+key+"`"), key)
	}
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(data, -1)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		mustParse(t, string(example[1]))
	}
}
