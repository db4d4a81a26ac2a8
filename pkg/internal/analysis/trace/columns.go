package trace

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

var fields = []string{Name, Queue, Priority, Pods, Submit, Duration, TimeLimit, User}

var withoutGaps = strings.NewReplacer(" ", "", "\u00a0", "", "_", "", "-", "")

// fold makes "Time Limit", "timeLimit" and "time_limit" the same.
func fold(header string) string { return withoutGaps.Replace(strings.ToLower(header)) }

// field returns the field or resource that a name stands for, or "".
func (o Options) field(name string) string {
	folded := fold(name)
	for _, field := range fields {
		if fold(field) == folded {
			return field
		}
	}

	standard := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}
	for _, known := range slices.Concat(o.Resources, standard) {
		if fold(string(known)) == folded {
			return string(known)
		}
	}
	lower := strings.ToLower(name)
	domain, _, qualified := strings.Cut(lower, "/")
	if qualified && strings.Contains(domain, ".") && len(validation.IsQualifiedName(lower)) == 0 {
		return lower
	}

	if strings.HasPrefix(name, corev1.ResourceHugePagesPrefix) {
		return name
	}
	return ""
}

func (o Options) validate() error {
	for _, name := range slices.Sorted(maps.Keys(o.Columns)) {
		switch field := o.field(name); {
		case field == "":
			return fmt.Errorf("--column %s=%s: %q is neither a field (%s) nor a resource, "+
				"such as cpu or nvidia.com/gpu; write --column FIELD=HEADER",
				name, o.Columns[name], name, strings.Join(fields, ", "))
		case o.Columns[name] == "" && (field == Submit || field == Duration):
			return fmt.Errorf("--column %s=: a trace cannot do without %s; name its header", name, field)
		}
	}
	return nil
}

// sources returns the header of each field: the one that the user names, else the format's, else the field's own name.
// A column that the user has given a meaning loses the one that it had. The field user is the exception both ways,
// since one column often tells both whose a job is and which queue it goes to.
func (t *table) sources(options Options) map[string]string {
	sources := map[string]string{}
	for _, c := range t.columns {
		if field := options.field(c.header); field != "" {
			sources[field] = c.header
		}
	}
	maps.Copy(sources, t.defaults)
	for name, header := range options.Columns {
		if options.field(name) == User {
			continue
		}
		maps.DeleteFunc(sources, func(field, source string) bool {
			return field != Submit && field != Duration && field != User && fold(source) == fold(header)
		})
	}
	for name, header := range options.Columns {
		sources[options.field(name)] = header
	}
	maps.DeleteFunc(sources, func(_, header string) bool { return header == "" })
	return sources
}

// named returns the columns under a header.
func (t *table) named(header string) []column { return t.byHeader[fold(header)] }

func (t *table) add(c column) {
	t.columns = append(t.columns, c)
	if fold(c.header) != "" {
		t.byHeader[fold(c.header)] = append(t.named(c.header), c)
	}
}

func (t *table) headers() []string {
	var headers []string
	for _, c := range t.columns {
		if c.header != "" {
			headers = append(headers, c.header)
		}
	}
	return headers
}

// missing lists the required fields that the table lacks.
func (t *table) missing(options Options) []string {
	sources := t.sources(options)
	return slices.DeleteFunc([]string{Submit, Duration}, func(field string) bool {
		return len(t.named(sources[field])) > 0
	})
}

func (t *table) lacks(field string, options Options) error {
	if header := t.sources(options)[field]; header != "" {
		return fmt.Errorf("there is no column %q among %.40q; correct --column %s=%s",
			header, t.headers(), field, header)
	}
	return fmt.Errorf("there is no column %q among %.40q; say which it is with --column %s=HEADER",
		field, t.headers(), field)
}

// bind finds each field's column.
func (tr *Trace) bind(t *table, options Options) error {
	tr.columns = map[string]column{}
	sources := t.sources(options)
	used := map[int]bool{}
	for _, field := range slices.Sorted(maps.Keys(sources)) {
		found := t.named(sources[field])
		if len(found) == 0 {
			return t.lacks(field, options)
		}
		if len(found) > 1 {
			return fmt.Errorf("columns %d and %d are both named %q; rename or remove one",
				found[0].number, found[1].number, sources[field])
		}
		tr.columns[field] = found[0]
		used[found[0].index] = true
		if !slices.Contains(fields, field) {
			tr.Resources = append(tr.Resources, corev1.ResourceName(field))
		}
	}

	if len(tr.Resources) == 0 && sources[Pods] == "" {
		return fmt.Errorf("none of the columns %.40q is a resource; "+
			"say what the jobs ask for, as with --column nvidia.com/gpu=HEADER", t.headers())
	}
	unused := table{columns: slices.DeleteFunc(slices.Clone(t.columns), func(c column) bool { return used[c.index] })}
	if headers := unused.headers(); len(headers) > 0 && t.defaults == nil { // other formats' columns are no surprise
		tr.Notes = append(tr.Notes, fmt.Sprintf("columns not used: %.40q", headers))
	}
	return nil
}
