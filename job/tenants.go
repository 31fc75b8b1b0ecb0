package job

// TemplateReport sums up what a rule with schemas did in all of them.
type TemplateReport struct {
	// RuleReport has the worst status, and names each table without its schema. It has no reason, notes or upkeep.
	RuleReport
	// Schemas counts the tenants, and Completed those in which the rule completed.
	Schemas   int `json:"schemas"`
	Completed int `json:"completed"`
}
