package activities

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/job"
)

func TestAResultKeepsTheSharedRulesAndTheTenantsThatFailed(t *testing.T) {
	var report job.Report
	for n := range 1000 {
		report.Rules = append(report.Rules, job.RuleReport{Rule: fmt.Sprint("a.t", n), Template: "a", Status: job.StatusCompleted})
	}
	last := []job.RuleReport{{Rule: "a.u", Template: "a", Status: job.StatusFailed}, {Rule: "shared", Status: job.StatusCompleted}}
	report.Rules = append(report.Rules, last...)

	few := withFewTenants(report)
	require.Equal(t, last, few.Rules[tenantsInResult-1:])
	require.Equal(t, 901, few.RulesLeftOut)
}
