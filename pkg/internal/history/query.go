package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Reader answers questions whose Check has passed. It shows all that is within the scope, and names every preemptor.
type Reader interface {
	Jobs(ctx context.Context, scope Scope, query JobsQuery) (*JobList, error)
	Usage(ctx context.Context, scope Scope, query UsageQuery) (*Usage, error)
}

// Scope is what a caller may see. The zero value is nothing.
type Scope struct {
	All bool `json:"all,omitempty"`
	// Namespaces has the time at which each was created. What came before belongs to an earlier owner of the name.
	Namespaces map[string]time.Time `json:"namespaces,omitempty"`
	// Users are the names that the caller's jobs get, for JobsQuery.Mine.
	Users []string `json:"users,omitempty"`
}

// The limits of a question and its answer.
const (
	DefaultJobs, MaxJobs = 50, 1000
	// UsageRows is the length of a page of usage.
	UsageRows = 2000
	// MaxText bounds a name in bytes. A longer one is stored, and looked for, by its beginning.
	MaxText = 512
)

// JobsQuery asks for a page of ended jobs. An empty field selects all.
type JobsQuery struct {
	Namespace    string    `json:"namespace,omitempty"`
	ClusterQueue string    `json:"clusterQueue,omitempty"`
	LocalQueue   string    `json:"localQueue,omitempty"`
	User         string    `json:"user,omitempty"`
	Outcomes     []Outcome `json:"outcomes,omitempty"`
	// Mine selects the caller's own jobs.
	Mine bool `json:"mine,omitempty"`
	// Name selects the jobs of that name, and the elements of an array of that name. Kind is in any letter case.
	Name string    `json:"name,omitempty"`
	Kind string    `json:"kind,omitempty"`
	UID  types.UID `json:"uid,omitempty"`
	// Search is a part of the name or of the user.
	Search string `json:"search,omitempty"`
	// Since and Until select the jobs that ended at or after the one, and before the other.
	Since *metav1.Time `json:"since,omitempty"`
	Until *metav1.Time `json:"until,omitempty"`

	// Sort is ByEnd unless set. The order is descending, so the latest come first, unless Ascending is set.
	Sort      SortKey `json:"sort,omitempty"`
	Ascending bool    `json:"ascending,omitempty"`
	Limit     int     `json:"limit,omitempty"`
	Offset    int     `json:"offset,omitempty"`
	// After is the Next of the page before. Unlike Offset, it is not upset by jobs that end meanwhile.
	After *Cursor `json:"after,omitempty"`
	// Runs asks for each job's runs.
	Runs bool `json:"runs,omitempty"`
}

// SortKey is what jobs are sorted by.
type SortKey string

// The keys to sort by.
const (
	ByEnd        SortKey = "ended"
	BySubmission SortKey = "submitted"
	ByName       SortKey = "name"
	ByUser       SortKey = "user"
	ByOutcome    SortKey = "outcome"
	ByWait       SortKey = "wait"
	ByRunTime    SortKey = "runTime"
)

var sortKeys = []SortKey{ByEnd, BySubmission, ByName, ByUser, ByOutcome, ByWait, ByRunTime}

// Cursor is a place among jobs that are sorted ByEnd.
type Cursor struct {
	Ended metav1.Time `json:"ended"`
	UID   types.UID   `json:"uid"`
}

// JobList is a page of ended jobs. It is shorter than the limit if their runs would make it too large.
type JobList struct {
	Jobs []Job `json:"jobs"`
	// Total counts the jobs of all pages. It is 0 for a question with After.
	Total int `json:"total"`
	// Next is set if the jobs are sorted ByEnd, and more follow.
	Next *Cursor `json:"next,omitempty"`
	Gaps []Gap   `json:"gaps,omitempty"`
}

// Check returns what is wrong with the question, if anything.
func (q *JobsQuery) Check() error {
	for _, outcome := range q.Outcomes {
		if !slices.Contains(Outcomes, outcome) {
			return fmt.Errorf("%.40q is no outcome; choose from %v", outcome, Outcomes)
		}
	}
	switch {
	case len(q.Outcomes) > len(Outcomes):
		return errors.New("an outcome is named twice")
	case q.Sort != "" && !slices.Contains(sortKeys, q.Sort):
		return fmt.Errorf("jobs cannot be sorted by %.40q; choose from %v", q.Sort, sortKeys)
	case q.Limit < 0 || q.Limit > MaxJobs:
		return fmt.Errorf("the limit is %d, and may be up to %d", q.Limit, MaxJobs)
	case q.Offset < 0:
		return errors.New("the offset is negative")
	case q.After != nil && (q.Offset > 0 || q.Sort != "" && q.Sort != ByEnd):
		return errors.New("after goes only with the order by end, and without an offset")
	case q.Mine && q.User != "":
		return errors.New("ask either for your own jobs or for a user's")
	}
	return nil
}

// UsageQuery asks for hours and waits. An empty field selects all.
type UsageQuery struct {
	// Since and Until are the first and the last day in UTC, as in 2026-03-31. Both are required.
	Since string `json:"since"`
	Until string `json:"until"`
	// By is what to sum by. Hours are also always summed by resource.
	By []Dimension `json:"by,omitempty"`

	Namespace    string `json:"namespace,omitempty"`
	ClusterQueue string `json:"clusterQueue,omitempty"`
	User         string `json:"user,omitempty"`
	// Resource narrows the hours, and not the waits.
	Resource corev1.ResourceName `json:"resource,omitempty"`
	// Offset is the Next of the page before.
	Offset int `json:"offset,omitempty"`
}

// Dimension is something that usage can be summed by.
type Dimension string

// The dimensions.
const (
	Day          Dimension = "day"
	ClusterQueue Dimension = "clusterQueue"
	Namespace    Dimension = "namespace"
	LocalQueue   Dimension = "localQueue"
	User         Dimension = "user"
	Flavor       Dimension = "flavor"
)

// Dimensions lists them in the order in which rows are sorted.
var Dimensions = []Dimension{Day, ClusterQueue, Namespace, LocalQueue, User, Flavor}

// Group has a value for each dimension that was asked for. The User is empty for hours that have none.
type Group struct {
	Day          string `json:"day,omitempty"`
	ClusterQueue string `json:"clusterQueue,omitempty"`
	Namespace    string `json:"namespace,omitempty"`
	LocalQueue   string `json:"localQueue,omitempty"`
	User         string `json:"user,omitempty"`
	Flavor       string `json:"flavor,omitempty"`
}

// Usage is a page of the sums of some days.
type Usage struct {
	Hours []Hours `json:"hours"`
	Waits []Waits `json:"waits"`
	// Next is the Offset of the next page, or 0 if there is none.
	Next int   `json:"next,omitempty"`
	Gaps []Gap `json:"gaps,omitempty"`
	// Limited is true if the question was about all namespaces, and the caller may see only some.
	Limited bool `json:"limited,omitempty"`
}

// Hours is what a group's jobs held of a resource, running ones included: cores, bytes or whole units, times hours.
type Hours struct {
	Group    `json:",inline"`
	Resource corev1.ResourceName `json:"resource"`
	// Hours is the sum of the other two.
	Hours         float64 `json:"hours"`
	OwnHours      float64 `json:"ownHours"`
	BorrowedHours float64 `json:"borrowedHours"`
}

// Waits is how long a group's ended jobs waited for their first start. Each counts on the day of that start, and
// under the first of its flavors.
type Waits struct {
	Group `json:",inline"`
	Jobs  int64 `json:"jobs"`
	// Seconds is the sum over those jobs.
	Seconds        int64 `json:"seconds"`
	LongestSeconds int64 `json:"longestSeconds"`
}

// Days returns the start of the first day, and the end of the last.
func (q *UsageQuery) Days() (from, to time.Time, err error) {
	from, fromErr := time.Parse(time.DateOnly, q.Since)
	last, lastErr := time.Parse(time.DateOnly, q.Until)
	if fromErr != nil || lastErr != nil {
		return from, to, errors.New("since and until must be days, as in 2026-03-31")
	}
	if from.After(last) {
		return from, to, errors.New("since is after until")
	}
	return from, last.AddDate(0, 0, 1), nil
}

// Check returns what is wrong with the question, if anything.
func (q *UsageQuery) Check() error {
	for _, dimension := range q.By {
		if !slices.Contains(Dimensions, dimension) {
			return fmt.Errorf("usage cannot be summed by %.40q; choose from %v", dimension, Dimensions)
		}
	}
	if q.Offset < 0 {
		return errors.New("the offset is negative")
	}
	_, _, err := q.Days()
	return err
}
