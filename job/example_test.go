package job_test

import (
	"encoding/json"
	"fmt"

	"github.com/ebb/ebb/job"
)

// A request is read strictly, so a mistyped key is an error, and never means all rules.
func ExampleRequest() {
	var request job.Request
	err := json.Unmarshal([]byte(`{"rules": ["orders"], "window": "4h"}`), &request)
	fmt.Println(request.Rules, request.Window, err)

	fmt.Println(json.Unmarshal([]byte(`{"rule": "orders"}`), &request))
	// Output:
	// [orders] 4h <nil>
	// json: unknown field "rule": give no input, or one like {"rules": ["orders"]}
}
