package engine_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// TestScripts runs testdata/scripts, whose language testdata/README.md describes. -rewrite records new output.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata/scripts", func(t *testing.T, path string) {
		s := &script{cluster: newCluster(t, model.Options{})}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			s.t = t
			return cmp.Or(strings.Join(s.run(d), "\n"), "nothing")
		})
	})
}

type script struct{ *cluster }

func (s *script) run(d *datadriven.TestData) []string {
	if d.Cmd == "new" {
		s.cluster = newCluster(s.t, optionsOf(d))
	}
	for line := range strings.Lines(d.Input) {
		s.act(strings.Fields(line))
	}
	switch d.Cmd {
	case "new", "step":
		return tell(s.step())
	case "settle":
		return describe(s.settle(together))
	case "crash":
		decisions := s.decide(math.MaxInt).Decisions[:s.number(d.CmdArgs[0].Vals[0])]
		for _, decision := range decisions {
			s.put(s.after(decision))
		}
		s.restart()
		return slices.Concat(describe(decisions), []string{"(crash)"}, tell(s.step()))
	case "play":
		return s.playOut()
	case "estimate":
		return s.estimates(d.CmdArgs)
	case "users":
		return s.users(d.CmdArgs[0].Key)
	case "recount":
		return []string{fmt.Sprintf("sound %v, holders %v", s.engine.Recount(), s.engine.Holders())}
	case "status":
		return s.status()
	case "explain":
		x := s.engine.Explain(model.WorkloadID(d.CmdArgs[0].Key))
		lines := []string{fmt.Sprintf("%s, %s: %s", x.Reason.Verdict, x.Reason.Cause, x.Reason.Message), fmt.Sprintf("ahead %d, viable %v, victims %v", x.Ahead, x.Plan != nil, x.Victims)}
		for _, f := range x.Findings {
			lines = append(lines, fmt.Sprintf("%s/%s: %v", f.Flavor, f.Resource, f.Mode))
		}
		return lines
	}
	s.t.Fatalf("unknown command %q", d.Cmd)
	return nil
}

func optionsOf(d *datadriven.TestData) model.Options {
	o := model.Options{IgnoreUndeclared: d.HasArg("ignore-undeclared"), BlockAdmission: d.HasArg("block-admission")}
	if d.HasArg("fair") {
		o.FairSharing = bothStrategies
	}
	if d.HasArg("by-usage") {
		o.AdmissionFairSharing = &model.AdmissionFairSharing{HalfLife: 10 * model.Minute, SamplingInterval: 5 * model.Minute}
	}
	if d.HasArg("by-default-usage") {
		o.AdmissionFairSharing = &model.AdmissionFairSharing{SamplingInterval: 5 * model.Minute}
	}
	if d.HasArg("weigh-gpu") {
		o.AdmissionFairSharing.Weights = map[corev1.ResourceName]float64{"gpu": 10}
	}
	return o
}

// tell lists decisions, then reasons. Workloads with the same reason share a line.
func tell(out model.Output) []string {
	var reasons []model.Reason
	told := map[model.Reason][]string{}
	for _, w := range out.Reasons {
		if told[*w.Reason] == nil {
			reasons = append(reasons, *w.Reason)
		}
		told[*w.Reason] = append(told[*w.Reason], string(w.Workload))
	}
	lines := describe(out.Decisions)
	for _, r := range reasons {
		who := strings.Join(told[r], ", ")
		if n := len(told[r]); n > 4 {
			who = fmt.Sprintf("%s and %d more", told[r][0], n-1)
		}
		lines = append(lines, fmt.Sprintf("%s: %s, %s: %s", who, r.Verdict, r.Cause, r.Message))
	}
	return lines
}

func (s *script) status() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(s.queues)) {
		status, _ := s.engine.ClusterQueueStatus(name)
		var line strings.Builder
		fmt.Fprintf(&line, "%s: %d pending, %d reserving,", name, status.Pending, status.Reserving)
		for _, u := range status.Usage {
			line.WriteString(spellCharges([]model.Charge{{Flavor: u.Flavor, Resource: u.Resource, Amount: u.Reserved}}))
			if borrowed := u.ReservedBorrowed.Quantity(u.Resource); !borrowed.IsZero() {
				fmt.Fprintf(&line, " (%s borrowed)", &borrowed)
			}
		}
		if status.Share != nil {
			fmt.Fprintf(&line, ", share %d", status.Share.Ceiling)
		}
		if status.Inactive != nil {
			fmt.Fprintf(&line, ", inactive: %s", status.Inactive.Reason)
		}
		lines = append(lines, line.String())
	}
	for _, name := range slices.Sorted(maps.Keys(s.cohorts)) {
		if share := s.engine.CohortShare(name); share != nil {
			lines = append(lines, fmt.Sprintf("cohort %s: share %d", name, share.Ceiling))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.policies)) {
		for _, b := range s.engine.Budgets(name) {
			lines = append(lines, fmt.Sprintf("budget of %s: %.2f of %v hours of %s", name, b.Used, b.Hours, b.Resource))
		}
	}
	for _, event := range s.events() {
		if l, ok := event.(*model.LocalQueue); ok {
			if status, _ := s.engine.LocalQueueStatus(l.ID); status.History != nil {
				lines = append(lines, fmt.Sprintf("local %s: consumed %.2f cpu", l.ID.Name, status.History.Consumed[corev1.ResourceCPU]))
			}
		}
	}
	return lines
}

func (s *script) number(text string) int32 { return int32(must(strconv.ParseInt(text, 10, 32))(s.t)) }

func (s *script) act(words []string) {
	each := func(change func(*model.Workload)) {
		for _, id := range words[1:] {
			s.edit(model.WorkloadID(id), change)
		}
	}
	switch words[0] {
	case "flavor":
		s.flavor(words[1], words[2:])
	case "check":
		s.send(&model.Check{Name: words[1], Active: len(words) > 2, Provisions: slices.Contains(words, "provisions")})
	case "rack":
		s.rack(words[1], words[2:])
	case "namespace":
		s.send(&model.Namespace{Name: "ns", Labels: must(labels.ConvertSelectorToLabelsMap(words[1]))(s.t)})
	case "cohort", "queue":
		s.queue(words[0], words[1], words[2:])
	case "policy":
		s.policy(words[1], words[2:])
	case "local":
		s.send(&model.LocalQueue{ID: model.LocalQueueID{Namespace: "ns", Name: words[1]}, ClusterQueue: words[2], Weight: model.DefaultWeight(), Stopped: len(words) > 3})
	case "submit":
		s.submit(words[1], words[2], words[3:])
	case "end":
		each(func(w *model.Workload) { w.Admission.Evicted = true })
	case "release":
		each(func(w *model.Workload) { w.Admission = nil })
	case "ready":
		each(func(w *model.Workload) { w.Admission.Admitted, w.Admission.PodsReady = true, true })
	case "excess":
		s.edit(model.WorkloadID(words[1]), func(w *model.Workload) { setExcess(w.Admission, s.charges(words[2:])) })
	case "stray":
		s.stray(words[1], words[2], words[3:])
	case "gate":
		each(func(w *model.Workload) { w.PreemptionGated = !w.PreemptionGated })
	case "pause":
		each(func(w *model.Workload) { w.Paused = !w.Paused })
	case "delete":
		for _, id := range words[1:] {
			s.send(model.DeleteWorkload(id))
		}
	case "restart":
		for id, l := range s.locals { // as the manager would have stored it
			status, _ := s.engine.LocalQueueStatus(id)
			l = new(*l)
			l.History = status.History
			s.put(l)
		}
		for name, p := range s.policies {
			p = new(*p)
			p.Budgets = s.engine.Budgets(name)
			s.put(p)
		}
		s.restart()
	case "after":
		s.now = s.now.Add(s.duration(words[1]))
	case "at":
		s.now = model.Time(must(time.Parse(time.RFC3339, words[1]))(s.t).UnixNano())
	case "until-wake":
		s.now = max(s.now, s.wake)
	default:
		s.t.Fatalf("unknown action %q", words[0])
	}
}

func (s *script) flavor(name string, settings []string) {
	f := &model.Flavor{Name: name, NodeLabels: map[string]string{"pool": name}}
	for _, taint := range settings {
		if taint == "anywhere" {
			f.NodeLabels = nil
			continue
		}
		f.Taints = append(f.Taints, corev1.Taint{Key: taint, Effect: corev1.TaintEffectNoSchedule})
	}
	s.send(f)
}

var policies = map[string]model.Policy{
	"LowerPriority": model.LowerPriority, "LowerOrNewerEqualPriority": model.LowerOrNewerEqualPriority, "Any": model.Any,
}

func (s *script) amount(name corev1.ResourceName, text string) quota.Amount {
	return quota.FromQuantity(name, must(resource.ParseQuantity(text))(s.t))
}

func (s *script) queue(kind, name string, settings []string) {
	q := &model.ClusterQueue{Name: name, Weight: model.DefaultWeight(), Namespaces: labels.Everything(), OrderByUsage: true}
	var group model.ResourceGroup
	for _, setting := range settings {
		switch key, value, _ := strings.Cut(setting, "="); key {
		case "in":
			q.Cohort = value
		case "weight":
			q.Weight = s.amount("", value+"G")
		case "strict":
			q.StrictFIFO = true
		case "stopped":
			q.Stopped = true
		case "check":
			q.Checks = append(q.Checks, value)
		case "select":
			q.Namespaces = must(labels.Parse(value))(s.t)
		case "within":
			q.Preemption.WithinQueue = policies[value]
		case "reclaim":
			q.Preemption.Reclaim = policies[value]
		case "try-next":
			q.Fungibility.TryNextWhenBorrowing = true
		case "and":
			q.Groups, group = append(q.Groups, group), model.ResourceGroup{}
		case "while-borrowing":
			q.Preemption.WhileBorrowing = true
		default:
			s.addQuota(&group, key, value)
		}
	}
	if len(group.Flavors) > 0 {
		q.Groups = append(q.Groups, group)
	}
	if kind == "cohort" {
		s.send(&model.Cohort{Name: name, Parent: q.Cohort, Groups: q.Groups, Weight: q.Weight})
		return
	}
	s.send(q)
	s.act([]string{"local", name, name})
}

func (s *script) addQuota(g *model.ResourceGroup, key, value string) {
	flavor, name, named := strings.Cut(key, "/")
	if !named {
		flavor, name = "f", key
	}
	if s.flavors[flavor] == nil && flavor != "missing" {
		s.flavor(flavor, nil)
	}
	if len(g.Flavors) == 0 || g.Flavors[len(g.Flavors)-1].Flavor != flavor {
		g.Flavors = append(g.Flavors, model.FlavorQuota{Flavor: flavor})
	}
	r, parts := corev1.ResourceName(name), strings.Split(value, ",")
	if len(g.Flavors) == 1 {
		g.Resources = append(g.Resources, r)
	}
	q := model.Quota{Nominal: s.amount(r, parts[0])}
	for _, limit := range parts[1:] {
		if kind, amount, _ := strings.Cut(limit, ":"); kind == "borrow" {
			q.BorrowingLimit = new(s.amount(r, amount))
		} else {
			q.LendingLimit = new(s.amount(r, amount))
		}
	}
	last := &g.Flavors[len(g.Flavors)-1]
	last.Quotas = append(last.Quotas, q)
}

func (s *script) submit(name, queue string, settings []string) {
	w := model.Workload{Queue: model.LocalQueueID{Namespace: "ns", Name: queue}, PodSets: []model.PodSet{{Name: "main", Count: 1}}}
	names := []string{name}
	for _, setting := range settings {
		p := &w.PodSets[len(w.PodSets)-1]
		switch key, value, _ := strings.Cut(setting, "="); key {
		case "priority":
			w.Priority = s.number(value)
		case "limit":
			w.Limit = s.duration(value)
		case "by":
			w.User = value
		case "gated":
			w.PreemptionGated = true
		case "serving":
			w.Serving = true
		case "grace":
			w.Grace = s.duration(value)
		case "times":
			names = nil
			for i := range s.number(value) {
				names = append(names, fmt.Sprint(name, i+1))
			}
		case "and":
			w.PodSets = append(w.PodSets, model.PodSet{Name: value, Count: 1})
		case "count":
			p.Count = s.number(value)
		case "min":
			p.MinCount = s.number(value)
		case "group":
			p.Group = value
		case "required", "preferred":
			p.Topology = &model.TopologyRequest{Level: value, Required: key == "required"}
		case "slice":
			level, size, _ := strings.Cut(value, ":")
			p.Topology = &model.TopologyRequest{Slices: []model.Slice{{Level: level, Size: s.number(size)}}}
		case "elastic":
			p.Elastic = true
		case "charged":
			p.Charged = strings.Split(value, ",")
		case "failed":
			p.Failed = strings.Split(value, ",")
		case "on":
			p.NodeSelector = map[string]string{"pool": value}
		case "tolerate":
			p.Tolerations = []corev1.Toleration{{Key: value, Operator: corev1.TolerationOpExists}}
		default:
			r := model.Request{Resource: corev1.ResourceName(key)}
			for container := range strings.SplitSeq(value, "+") {
				r.Amount = r.Amount.Add(s.amount(r.Resource, container))
			}
			p.Requests = append(p.Requests, r)
		}
	}
	for _, name := range names {
		s.now = s.now.Add(model.Second)
		w.ID, w.Name, w.QueuedAt = model.WorkloadID(name), name, s.now
		s.send(new(w))
	}
}
