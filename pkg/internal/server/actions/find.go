package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
)

// ErrNotFound means that no job has a name.
var ErrNotFound = errors.New("found no job")

// NotFoundError is ErrNotFound, with the name.
type NotFoundError struct {
	Namespace, Argument string
	// Nearest is a name like it, or "".
	Nearest string
}

func (e *NotFoundError) Error() string {
	hint := `"allot jobs" lists those that there are`
	if e.Nearest != "" {
		hint = "did you mean " + e.Nearest + "?"
	}
	return fmt.Sprintf("%v %s in namespace %s; %s", ErrNotFound, e.Argument, e.Namespace, hint)
}

func (*NotFoundError) Unwrap() error { return ErrNotFound }

// Selection says which jobs of a namespace are meant.
type Selection struct {
	Namespace string
	// Names are each [KIND/]NAME, where the kind may be "array" or "podgroup". Without any, all jobs are meant that
	// Labels selects, but for those that serve.
	Names []string
	// Labels is a selector for the jobs' own labels.
	Labels string
	// User is whose jobs are meant. Empty is the caller.
	User string
	// AllUsers takes the place of User.
	AllUsers bool
}

// Found is the jobs of a Selection.
type Found struct {
	Jobs []*Job
	// Notes say which jobs were left out of an array or a selector.
	Notes []string
}

// Get returns the one job that [KIND/]NAME stands for, whoever its user is.
func (c *Client) Get(ctx context.Context, namespace, argument string) (*Job, error) {
	found, err := c.Find(ctx, Selection{Namespace: namespace, Names: []string{argument}, AllUsers: true})
	if err != nil {
		return nil, err
	}
	if len(found.Jobs) != 1 {
		return nil, fmt.Errorf("%s is an array; name one of its jobs", argument)
	}
	return found.Jobs[0], nil
}

// Find returns the selected jobs. If any name is wrong, or stands only for other users' jobs, it returns none.
func (c *Client) Find(ctx context.Context, s Selection) (*Found, error) {
	selector, err := labels.Parse(s.Labels)
	if err != nil {
		return nil, fmt.Errorf("%q is not a label selector: %w", s.Labels, err)
	}
	if s.User == "" && !s.AllUsers {
		s.User, err = c.User(ctx, s.Namespace)
		if err != nil {
			return nil, err
		}
	}
	all, err := c.candidates(ctx, s)
	if err != nil {
		return nil, err
	}

	search := &search{Selection: s, selector: selector, all: all, taken: map[*Job]bool{}, others: map[*Job]bool{}}
	if len(s.Names) == 0 {
		search.takeAll()
	}
	for _, argument := range s.Names {
		if err := search.takeNamed(argument); err != nil {
			return nil, err
		}
	}
	return search.result(), c.fill(ctx, search.jobs)
}

func (c *Client) candidates(ctx context.Context, s Selection) ([]*Job, error) {
	if len(s.Names) == 1 {
		one, err := c.newCatalog(s.Namespace).readOne(ctx, s.Names[0])
		if err != nil || len(one) > 0 {
			return one, err
		}
	}
	return c.newCatalog(s.Namespace).readAll(ctx)
}

// Names returns what a user may type for each job and array of a namespace, sorted.
func (c *Client) Names(ctx context.Context, namespace string) ([]string, error) {
	all, err := c.newCatalog(namespace).readAll(ctx)
	names := map[string]bool{}
	for _, job := range all {
		if job.notAJob != "" {
			continue
		}
		names[job.Name], names[job.Short()] = true, true
		if job.Array != "" {
			names[job.Array], names[arrayWord+"/"+job.Array] = true, true
		}
	}
	return slices.Sorted(maps.Keys(names)), err
}

const arrayWord = "array"

func split(argument string) (word, name string) {
	word, name, qualified := strings.Cut(argument, "/")
	if !qualified {
		return "", argument
	}
	return word, name
}

// search is the choosing of a Selection's jobs.
type search struct {
	Selection
	selector labels.Selector
	all      []*Job

	jobs []*Job
	// taken has the same jobs, and others has those that were left out for their user.
	taken, others map[*Job]bool
	serving       int
}

func (s *search) selects(job *Job) bool {
	matches := func(obj *object) bool { return s.selector.Matches(labels.Set(obj.Labels)) }
	return slices.ContainsFunc(job.Objects, matches)
}

func (s *search) owns(job *Job) bool { return s.AllUsers || job.User == s.User }

func (s *search) take(job *Job) {
	switch {
	case !s.selects(job) || s.taken[job]:
	case !s.owns(job):
		s.others[job] = true
	default:
		s.taken[job] = true
		s.jobs = append(s.jobs, job)
	}
}

// takeAll leaves out services: whoever cancels all their jobs does not mean those.
func (s *search) takeAll() {
	for _, job := range s.all {
		switch {
		case job.notAJob != "" || job.isReplica():
		case !job.Serves() && job.Objects[0].Annotations[workload.ServingAnnotation] != "true":
			s.take(job)
		case s.selects(job) && s.owns(job):
			s.serving++
		}
	}
}

func (s *search) takeNamed(argument string) error {
	named, err := s.resolve(argument)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(named, s.owns) {
		return fmt.Errorf("%s belongs to %s, not to %s; if you do mean it, add --all-users",
			argument, named[0].User, s.User)
	}
	for _, job := range named {
		s.take(job)
	}
	return nil
}

// resolve returns the one job, or the jobs of the one array, that an argument stands for.
func (s *search) resolve(argument string) ([]*Job, error) {
	word, name := split(argument)
	byWorkload := word != "" && snapshot.MatchesKind(word, workloadKind.GroupKind())
	meanings := map[string][]*Job{}
	var unusable *Job
	var known []string
	for _, job := range s.all {
		if job.notAJob == "" {
			known = append(known, job.Name, job.Array)
		}
		named := job.Name == name && snapshot.MatchesKind(word, job.GroupKind) ||
			byWorkload && slices.Contains(job.workloadNames, name)
		switch {
		case named && job.notAJob != "":
			unusable = cmp.Or(unusable, job)
		case named:
			meanings[job.Short()] = append(meanings[job.Short()], job)
		case job.notAJob == "" && name != "" && job.Array == name && (word == "" || word == arrayWord):
			meanings[arrayWord+"/"+name] = append(meanings[arrayWord+"/"+name], job)
		}
	}

	switch choices := slices.Sorted(maps.Keys(meanings)); {
	case len(choices) == 1:
		return meanings[choices[0]], nil
	case len(choices) > 1:
		return nil, fmt.Errorf("%s could be any of these, so name one: %s", argument, strings.Join(choices, ", "))
	case unusable != nil:
		return nil, fmt.Errorf("%s is not a queued job: %s", unusable.Short(), unusable.notAJob)
	}
	return nil, &NotFoundError{Namespace: s.Namespace, Argument: argument, Nearest: spelling.Nearest(name, known)}
}

func (s *search) result() *Found {
	found := &Found{Jobs: s.jobs}
	if len(s.others) > 0 {
		found.Notes = append(found.Notes,
			fmt.Sprintf("left out %s of other users; --all-users includes those", spelling.Count(len(s.others), "job")))
	}
	if s.serving > 0 {
		found.Notes = append(found.Notes,
			fmt.Sprintf("left out %s; those must be named", spelling.Count(s.serving, "serving job")))
	}
	return found
}
