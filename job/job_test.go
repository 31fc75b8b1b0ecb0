package job_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/job"
)

func TestMistypedRequestNeverMeansAllRules(t *testing.T) {
	for _, input := range []string{
		`{"rule": "x"}`, `{"rules": []}`, `{"rules": null}`, `{"rules": "x"}`, `{"rules": [1]}`, `["x"]`, `"x"`,
		`{"rules": ["x"], "asof": "2024-01-01T00:00:00Z"}`, `{"as_of": "yesterday"}`,
	} {
		require.Error(t, json.Unmarshal([]byte(input), new(job.Request)), input)
	}
}

func TestRequestSurvivesItsEncoding(t *testing.T) {
	for _, sent := range []job.Request{
		{},
		{Rules: []string{"a", "b"}, AsOf: time.Date(2024, 5, 1, 0, 0, 0, 0, time.UTC), PolicyHash: "p", Database: "d", StartedBy: "s"},
	} {
		data, err := json.Marshal(sent)
		require.NoError(t, err)
		var received job.Request
		require.NoError(t, json.Unmarshal(data, &received))
		require.Equal(t, sent, received)
	}
}
