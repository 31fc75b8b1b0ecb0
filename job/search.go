package job

// The search attributes that a run sets, if the namespace has all three.
const (
	// SearchRule lists the rules of a run, or of one of its child workflows.
	SearchRule = "EbbRule"
	// SearchOutcome is the Status with which a run ended.
	SearchOutcome = "EbbOutcome"
	// SearchStartedBy names the person, schedule or client that started a run.
	SearchStartedBy = "EbbStartedBy"
)

// SearchAttributes gives the type with which each search attribute must be registered.
func SearchAttributes() map[string]string {
	return map[string]string{SearchRule: "KeywordList", SearchOutcome: "Keyword", SearchStartedBy: "Keyword"}
}
