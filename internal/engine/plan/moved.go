package plan

import (
	"github.com/ebb/ebb/internal/engine/age"
	"github.com/ebb/ebb/internal/engine/resolve"
)

// These have moved to packages resolve and age.
var (
	FindTable      = resolve.Table
	CheckCondition = resolve.CheckCondition
	SearchPath     = resolve.SearchPath
	CheckNames     = resolve.CheckNames
	HoldMeaning    = resolve.HoldMeaning
)

// AgeFinding has moved to package age.
type AgeFinding = age.Finding
