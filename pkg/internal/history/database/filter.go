package database

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"allot.dev/allot/pkg/internal/history"
)

// filter builds a WHERE clause. Only constants go into its text: every value is a parameter.
type filter struct {
	conditions []string
	args       []any
}

// param returns the placeholder of a new parameter.
func (f *filter) param(value any) string {
	f.args = append(f.args, value)
	return "$" + strconv.Itoa(len(f.args))
}

func (f *filter) add(condition string) { f.conditions = append(f.conditions, condition) }

// equal adds a condition unless the value is empty.
func (f *filter) equal(column, value string) {
	if value != "" {
		f.add(column + " = " + f.param(text(value)))
	}
}

// among adds a condition that no row meets if there are no values.
func among[S ~string](f *filter, column string, values []S) {
	if len(values) == 0 {
		f.add("FALSE")
		return
	}
	params := make([]string, len(values))
	for i, value := range values {
		params[i] = f.param(text(value))
	}
	f.add(column + " IN (" + strings.Join(params, ", ") + ")")
}

// within keeps to a scope. The column has a row's time, and value returns a time in the form of that column.
func (f *filter) within(scope history.Scope, column string, value func(time.Time) any) {
	if scope.All {
		return
	}
	names := slices.Sorted(maps.Keys(scope.Namespaces))
	among(f, "namespace", names)
	if len(names) == 0 {
		return
	}

	var cases strings.Builder
	for _, name := range names {
		since := value(scope.Namespaces[name])
		cases.WriteString(" WHEN " + f.param(text(name)) + " THEN " + column + " >= " + f.param(since))
	}
	f.add("CASE namespace" + cases.String() + " END")
}

func (f *filter) where() string {
	if len(f.conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(f.conditions, " AND ")
}
