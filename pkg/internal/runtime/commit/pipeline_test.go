package commit_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/cockroachdb/datadriven"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

var (
	verbs = map[string]commit.Verb{"create": commit.Create, "patch": commit.Patch, "delete": commit.Delete, "get": commit.Get}

	failures = map[string]error{
		"lost":      context.DeadlineExceeded,
		"broken":    apierrors.NewInternalError(errors.New("etcdserver: request timed out")),
		"webhook":   apierrors.NewInternalError(errors.New(`failed calling webhook "x": 500`)),
		"throttled": apierrors.NewTooManyRequests("slow down", 1),
		"conflict":  apierrors.NewConflict(schema.GroupResource{}, "", errors.New("changed")),
		"exists":    apierrors.NewAlreadyExists(schema.GroupResource{}, ""),
		"missing":   apierrors.NewNotFound(schema.GroupResource{}, ""),
		"refused":   apierrors.NewBadRequest("no"),
	}
)

// script plays the loop and the server around a pipeline. Its commands:
//
//	watch NAME=VERSION... | watch NAME=VERSION deleted
//	propose AUTHOR         each input line is LANE VERB NAME [INTENT]; "noted" as the intent adds an Event,
//	                       and "start" can be revoked
//	revoke                 no start is wanted any more
//	send                   dispatches, and lists what went
//	answer NAME=VERSION | answer NAME [FAILURE]
//	wait DURATION
//	busy AUTHOR NAME
//	flood LANE count=N     queues that many writes of others, each in its own namespace unless in=NAMESPACE is given
//	drain                  answers requests one by one, and lists the lanes in the order sent
//
// After each it lists the authors that were woken.
type script struct {
	pipeline *commit.Pipeline
	table    *store.Table[*corev1.ConfigMap]
	now      time.Time
	authors  map[string]*commit.Author
	sent     []*commit.Request
	flooded  int
	revoked  bool
	drained  []string
	out      []string
}

func newScript() *script {
	return &script{
		pipeline: commit.NewPipeline(), now: time.Unix(1e9, 0), authors: map[string]*commit.Author{},
		table: store.NewTable[*corev1.ConfigMap](&store.Tracker{}, store.Resource{Kind: corev1.SchemeGroupVersion.WithKind("ConfigMap")}),
	}
}

func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) { datadriven.RunTest(t, path, newScript().run) })
}

func object(text string) *corev1.ConfigMap {
	name, version, _ := strings.Cut(text, "@")
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version}}
}

func laneNamed(name string) commit.Lane {
	lane := commit.Releases
	for lane.String() != name {
		lane++
	}
	return lane
}

func (s *script) say(format string, args ...any) { s.out = append(s.out, fmt.Sprintf(format, args...)) }

func (s *script) author(name string) *commit.Author {
	if s.authors[name] == nil {
		s.authors[name] = &commit.Author{Wake: func() { s.say("woke %s", name) }}
	}
	return s.authors[name]
}

func (s *script) run(t *testing.T, d *datadriven.TestData) string {
	s.out = nil
	args := make([]string, max(2, len(d.CmdArgs)))
	for i, arg := range d.CmdArgs {
		args[i] = strings.Join(append([]string{arg.Key}, arg.Vals...), "@")
	}
	switch d.Cmd {
	case "watch":
		for _, text := range args {
			if strings.Contains(text, "@") {
				s.table.Observe(object(text), args[1] == "deleted")
			}
		}
	case "propose":
		s.propose(args[0], d.Input)
	case "send":
		for _, r := range s.send() {
			s.say("%s", describe(r))
		}
	case "answer":
		s.answer(object(args[0]), failures[args[1]])
	case "wait":
		delay, err := time.ParseDuration(args[0])
		if err != nil {
			d.Fatalf(t, "%v", err)
		}
		s.now = s.now.Add(delay)
	case "busy":
		s.say("%t", s.pipeline.Busy(s.author(args[0]), s.table, store.Key{Name: args[1]}))
	case "flood":
		var count int
		var namespace string
		d.ScanArgs(t, "count", &count)
		if d.HasArg("in") {
			d.ScanArgs(t, "in", &namespace)
		}
		s.flood(laneNamed(args[0]), count, namespace)
	case "revoke":
		s.revoked = true
	case "drain":
		s.drain()
	default:
		d.Fatalf(t, "unknown command %q", d.Cmd)
	}
	if next := s.pipeline.Settle(s.now); !next.IsZero() && d.Cmd == "answer" {
		s.say("look again in %s", next.Sub(s.now))
	}
	return strings.Join(s.out, "\n")
}

func (s *script) propose(author, input string) {
	var writes []commit.Write
	for line := range strings.Lines(input) {
		words := append(strings.Fields(line), "")
		next := object(words[2])
		next.GenerateName = words[3]
		w := commit.Write{Lane: laneNamed(words[0]), Verb: verbs[words[1]], Table: s.table, New: next}
		if stored := s.table.Get(store.KeyOf(next)); stored != nil {
			w.Old = stored
		} else if w.Verb == commit.Get {
			w.Old, w.Then = next, func(found client.Object) { s.say("found: %t", found != nil) }
		}
		if words[3] == "noted" {
			w.Notes = []commit.Note{{Reason: "Done"}}
		}
		if words[3] == "start" {
			w.Revoke = func() client.Object {
				if !s.revoked {
					return nil
				}
				return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: next.Name, GenerateName: "revocation"}}
			}
		}
		if refusal := s.author(author).Refusal(&w); refusal != nil {
			s.say("refused (%s): next try in %s", refusal, max(0, refusal.Until.Sub(s.now)))
		}
		writes = append(writes, w)
	}
	s.pipeline.Propose(s.author(author), writes)
}

func (s *script) send() []*commit.Request {
	requests := s.pipeline.Dispatch(s.now)
	s.sent = append(s.sent, requests...)
	return requests
}

func describe(r *commit.Request) string {
	if event, ok := r.New.(*corev1.Event); ok {
		return fmt.Sprintf("event %s about %s", event.Reason, event.InvolvedObject.Name)
	}
	name := strings.TrimSuffix(r.Subject().GetName()+"@"+r.Subject().GetResourceVersion(), "@")
	if r.Verb == commit.Get && r.New.GetGenerateName() != "" {
		return "get " + name
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Lane, name, r.New.GetGenerateName()))
}

func (s *script) answer(obj *corev1.ConfigMap, err error) {
	at := slices.IndexFunc(s.sent, func(r *commit.Request) bool { return r.Subject().GetName() == obj.Name })
	var reply client.Object
	if obj.ResourceVersion != "" {
		reply = obj
	}
	s.pipeline.Complete(s.now, s.sent[at], reply, err)
	s.sent = slices.Delete(s.sent, at, at+1)
}

func (s *script) flood(lane commit.Lane, count int, namespace string) {
	for range count {
		s.flooded++
		obj := object(fmt.Sprint("n", s.flooded))
		obj.Namespace = cmp.Or(namespace, obj.Name)
		if lane == commit.Events {
			s.pipeline.Publish(s.now, commit.Note{Table: s.table, Object: obj, Reason: "Flood"})
		} else {
			author := &commit.Author{}
			author.Wake = func() {
				if !slices.Contains(s.drained, obj.Name) {
					s.pipeline.Propose(author, []commit.Write{{Lane: lane, Verb: commit.Create, Table: s.table, New: obj}})
				}
			}
			author.Wake()
		}
	}
	s.say("%d waiting", s.pipeline.Depth(lane))
}

func (s *script) drain() {
	var lanes []commit.Lane
	for s.send(); len(s.sent) > 0; s.send() {
		lanes, s.drained = append(lanes, s.sent[0].Lane), append(s.drained, s.sent[0].Subject().GetName())
		s.pipeline.Complete(s.now, s.sent[0], nil, nil)
		s.pipeline.Settle(s.now)
		s.sent = s.sent[1:]
	}
	for run := 1; len(lanes) > 0; lanes, run = lanes[1:], run+1 {
		if len(lanes) == 1 || lanes[1] != lanes[0] {
			s.say("%d %s", run, lanes[0])
			run = 0
		}
	}
}

func TestEventsAreValidWhateverTheyAreAbout(t *testing.T) {
	s := newScript()
	about := object(strings.Repeat("a", 199) + "." + strings.Repeat("b", 53))
	for range 2 {
		s.pipeline.Publish(s.now, commit.Note{Table: s.table, Object: about, Warning: true, Message: strings.Repeat("€", 1000)})
	}
	sent := s.send()
	event, _ := sent[0].New.(*corev1.Event)
	if problems := validation.IsDNS1123Subdomain(event.Name); len(problems) > 0 || event.Name == sent[1].New.GetName() {
		t.Errorf("the name %q is invalid or repeated: %v", event.Name, problems)
	}
	if len(event.Message) > 1024 || !utf8.ValidString(event.Message) || event.Type != corev1.EventTypeWarning {
		t.Errorf("got a %s event of %d bytes, valid: %t", event.Type, len(event.Message), utf8.ValidString(event.Message))
	}
}

func TestAFloodOfReasonsWaitsAsAuthorsAndIsSentInOrder(t *testing.T) {
	const count, withdrawn = 1000, 500
	s := newScript()
	var woken, want, got []int
	authors := make([]*commit.Author, count)
	propose := func(i int) {
		s.pipeline.Propose(authors[i], []commit.Write{{Lane: commit.Reasons, Verb: commit.Create, Table: s.table, New: object(strconv.Itoa(i))}})
	}
	for i := range authors {
		authors[i] = &commit.Author{Wake: func() { woken = append(woken, i) }}
		if propose(i); i != withdrawn {
			want = append(want, i)
		}
	}
	s.pipeline.Propose(authors[withdrawn], nil)
	if depth := s.pipeline.Depth(commit.Reasons); depth != len(want) {
		t.Errorf("%d reasons are said to wait, of %d", depth, len(want))
	}
	invited := 0
	for s.send(); len(s.sent) > 0 || !s.pipeline.Resume(s.now).IsZero(); s.send() {
		for _, r := range s.sent {
			i, _ := strconv.Atoi(r.New.GetName())
			got = append(got, i)
			s.pipeline.Complete(s.now, r, nil, nil)
		}
		s.sent, woken = nil, nil
		s.pipeline.Settle(s.now)
		for _, i := range woken {
			propose(i)
			invited++
		}
	}
	if !slices.Equal(got, want) || invited != len(want)-128 {
		t.Errorf("%d authors were asked again, and it sent %v", invited, got)
	}
}
