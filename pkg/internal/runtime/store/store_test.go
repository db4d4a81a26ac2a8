package store_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/runtime/store"
)

type table = store.Table[*corev1.Pod]

func pod(text string) *corev1.Pod {
	name, version, _ := strings.Cut(text, "@")
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version}}
}

func newTable() (*store.Tracker, *table) {
	tracker := &store.Tracker{}
	return tracker, store.NewTable[*corev1.Pod](tracker, store.Resource{})
}

// play applies steps like "watch a@1", "gone a@2", "reply a@3" and "list 9 a@1 b@2".
func play(t *table, steps string) {
	for step := range strings.SplitSeq(steps, ",") {
		switch words := strings.Fields(step); words[0] {
		case "watch", "gone":
			t.Observe(pod(words[1]), words[0] == "gone")
		case "reply":
			t.Learn(pod(words[1]))
		case "list":
			var list []client.Object
			for _, text := range words[2:] {
				list = append(list, pod(text))
			}
			t.Replace(list, words[1])
		}
	}
}

func TestAnObjectNeverGoesBack(t *testing.T) {
	for name, c := range map[string]struct{ steps, want string }{
		"versions are numbers":                     {"watch a@9, watch a@10", "a@10"},
		"a reply ahead of the watch":               {"watch a@1, reply a@5, watch a@3", "a@5"},
		"a reply behind the watch":                 {"watch a@5, reply a@3", "a@5"},
		"replies out of order":                     {"watch a@1, reply a@5, reply a@4", "a@5"},
		"a reply before any list":                  {"reply a@5", "a@5"},
		"a late reply about a deleted object":      {"watch a@1, gone a@3, reply a@2", ""},
		"a reply that carried the deletion":        {"watch a@1, gone a@2, reply a@2", ""},
		"a late deletion of an earlier namesake":   {"watch a@1, reply a@5, gone a@3", "a@5"},
		"a deletion at the version of our reply":   {"watch a@1, reply a@2, gone a@2", ""},
		"an event from before the list":            {"list 9 b@8, watch a@4, gone b@5", "b@8"},
		"a list drops what was deleted unseen":     {"watch a@1, watch b@2, list 9 b@2", "b@2"},
		"a list keeps what we created after it":    {"watch a@1, reply b@12, reply a@11, list 9 a@1", "a@11 b@12"},
		"a list after a restore from a backup":     {"watch a@50, watch b@60, list 9 a@4", "a@4"},
		"the watch goes on after such a restore":   {"watch a@50, list 9 a@4, watch a@10", "a@10"},
		"another object's reply hides no deletion": {"watch a@1, reply b@9, gone a@2", "b@9"},
	} {
		_, table := newTable()
		play(table, c.steps)
		var got []string
		for _, name := range []string{"a", "b"} {
			if obj := table.Get(store.Key{Name: name}); obj != nil {
				got = append(got, name+"@"+obj.ResourceVersion)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: after %q the table has %q, want %q", name, c.steps, got, c.want)
		}
	}
}

func TestAReaderIsWokenByJustWhatItRead(t *testing.T) {
	a := store.Key{Name: "a"}
	edit := func(name string, change func(*corev1.Pod)) func(*table) {
		return func(t *table) {
			next := pod(name + "@5")
			next.Spec.NodeName = "n1"
			change(next)
			t.Observe(next, false)
		}
	}
	for name, c := range map[string]struct {
		change func(*table)
		want   string
	}{
		"status":        {edit("a", func(*corev1.Pod) {}), "get list"},
		"spec":          {edit("a", func(p *corev1.Pod) { p.Generation++ }), "get list spec"},
		"labels":        {edit("a", func(p *corev1.Pod) { p.Labels = map[string]string{"k": "v"} }), "get list spec"},
		"deletion mark": {edit("a", func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Unix(1, 0)) }), "get list spec"},
		"a namesake":    {edit("a", func(p *corev1.Pod) { p.UID = "other" }), "get list spec"},
		"leaving":       {edit("a", func(p *corev1.Pod) { p.Spec.NodeName = "n2" }), "get has list"},
		"deletion":      {func(t *table) { play(t, "gone a@5") }, "get has list spec"},
		"a newcomer":    {edit("b", func(*corev1.Pod) {}), "absent has list"},
		"another":       {func(t *table) { play(t, "watch c@5") }, ""},
		"a repeat":      {func(t *table) { play(t, "watch a@1, reply a@1, list 1 a@1") }, ""},
	} {
		tracker, table := newTable()
		first := pod("a@1")
		first.Spec.NodeName = "n1"
		table.Observe(first, false)
		byNode := table.Index(func(p *corev1.Pod) []string { return []string{p.Spec.NodeName} })
		var woken []string
		for reader, read := range map[string]func(){
			"get": func() { table.Get(a) }, "spec": func() { table.Spec(a) }, "absent": func() { table.Spec(store.Key{Name: "b"}) },
			"list": func() { byNode.List("n1") }, "has": func() { byNode.Has("n1") },
		} {
			tracker.Run(&store.Reader{Wake: func() { woken = append(woken, reader) }}, read)
		}
		c.change(table)
		if slices.Sort(woken); strings.Join(woken, " ") != c.want {
			t.Errorf("%s woke %q, want %q", name, woken, c.want)
		}
	}
}

func TestSignalsWakeOnceInOrderForTheLatestRun(t *testing.T) {
	tracker := &store.Tracker{}
	signals := store.NewSignals[string](tracker)
	var woken []int
	readers := make([]*store.Reader, 5)
	for i := range readers {
		readers[i] = &store.Reader{Wake: func() { woken = append(woken, i) }}
		tracker.Run(readers[i], func() { signals.Await("x"); signals.Await("x") })
	}
	signals.Await("x") // outside a run, nobody waits
	readers[0].Forget()
	tracker.Run(readers[2], func() { signals.Await("y") })
	for _, key := range []string{"x", "x", "y"} {
		signals.Raise(key)
	}
	if diff := cmp.Diff([]int{1, 3, 4, 2}, woken); diff != "" {
		t.Error(diff)
	}
}

func TestKeysAndMembersComeInOrderOfName(t *testing.T) {
	tracker, table := newTable()
	var got []string
	tracker.Run(&store.Reader{Wake: func() { got = append(got, "listed") }}, func() { got = append(got, fmt.Sprint(table.Listed())) })
	play(table, "list 5 c@1 a@2")
	table.OnNew(func(key store.Key) { got = append(got, "new "+key.Name) })
	all := table.Index(func(*corev1.Pod) []string { return []string{""} })
	play(table, "watch b@6, watch a@7, gone c@8, watch c@9")
	for _, member := range all.List("") {
		got = append(got, member.Name+"@"+member.ResourceVersion)
	}
	if diff := cmp.Diff([]string{"false", "listed", "new a", "new c", "new b", "new c", "a@7", "b@6", "c@9"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAStrippedPodIsStillFoundByItsWorkload(t *testing.T) {
	cluster := store.NewCluster(&store.Tracker{})
	p := pod("a@1")
	p.Namespace, p.DeletionTimestamp = "team", new(metav1.Unix(1, 0))
	p.Annotations, p.Spec.Containers = map[string]string{kueue.WorkloadAnnotation: "train", "large": "value"}, []corev1.Container{{Name: "main"}}
	cluster.Pods.Resource().Strip(p)
	cluster.Pods.Observe(p, false)
	found := cluster.PodsByWorkload.List("team/train")
	if len(found) != 1 || found[0].DeletionTimestamp == nil || found[0].Spec.Containers != nil || found[0].Annotations["large"] != "" {
		t.Errorf("got %v", found)
	}
}
