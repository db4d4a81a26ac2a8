package lint

// Severity separates what does not work from what may not be meant.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Rule is the kind of a finding. Scripts may rely on its name.
type Rule string

const (
	invalid              Rule = "invalid"
	missingReference     Rule = "missing-reference"
	misspeltCohort       Rule = "misspelt-cohort"
	noNamespaceSelector  Rule = "no-namespace-selector"
	namespaceNotSelected Rule = "namespace-not-selected"
	cohortCycle          Rule = "cohort-cycle"
	inactiveQueue        Rule = "inactive-queue"
	noQuota              Rule = "no-quota"
	wrongUnit            Rule = "unit-slip"
	uncoveredResource    Rule = "uncovered-resource"
	noReclaim            Rule = "no-reclaim"
	reclaimDefeated      Rule = "reclaim-defeated"
	orderDefeated        Rule = "order-defeated"
	noEffect             Rule = "no-effect"
	quotaExceedsNodes    Rule = "quota-exceeds-nodes"
	noMatchingNodes      Rule = "no-matching-nodes"
	unavailableNodes     Rule = "unavailable-nodes"
	podExceedsNodes      Rule = "pod-exceeds-nodes"
	missingLevel         Rule = "missing-level"
	neverFits            Rule = "never-fits"
	blockedJob           Rule = "blocked-job"
	unsupported          Rule = "unsupported"
	differs              Rule = "differs"
)

// Report is the answer. Its JSON is a stable interface.
type Report struct {
	Findings []Finding `json:"findings"`
	// Notes say what could not be checked, or had to be assumed.
	Notes []string `json:"notes,omitempty"`
}

// Finding is one mistake, with its fix.
type Finding struct {
	Severity Severity `json:"severity"`
	Rule     Rule     `json:"rule"`
	Object   string   `json:"object"`
	Message  string   `json:"message"`
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line,omitempty"`
}

// Errors counts the findings of that severity.
func (r *Report) Errors() (count int) {
	for _, f := range r.Findings {
		if f.Severity == Error {
			count++
		}
	}
	return count
}
