package engine_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"allot.dev/allot/pkg/internal/engine/model"
)

var (
	yamlBlock    = regexp.MustCompile("(?s)```yaml\n(.*?)```")
	exampleTable = regexp.MustCompile(`(?m)^\| Job \| Queue \| Priority \| Needs \| What happens \|\n\|[-| ]+\|\n((?:\|.*\n)+)`)
	podsPrefix   = regexp.MustCompile(`^(?:(\d+) to )?(\d+) pods of `)
)

// TestManual applies the examples of the manual. Each section with a table of jobs is a new cluster,
// made from the section's YAML, with the flavors and LocalQueues that it leaves out.
func TestManual(t *testing.T) {
	for _, page := range []string{"quota", "borrowing", "preemption", "fair-sharing"} {
		examples := 0
		for section := range strings.SplitSeq(string(must(os.ReadFile(manual+page+".md"))(t)), "\n## ") {
			if table := exampleTable.FindStringSubmatch(section); table != nil {
				examples++
				title, _, _ := strings.Cut(section, "\n")
				t.Run(page+"/"+title, func(t *testing.T) { playExample(t, exampleCluster(t, section), table[1]) })
			}
		}
		if examples == 0 {
			t.Errorf("%s has no example", page)
		}
	}
}

func exampleCluster(t *testing.T, section string) *cluster {
	var options model.Options
	var events, implied []model.Event
	for _, block := range yamlBlock.FindAllStringSubmatch(section, -1) {
		for manifest := range strings.SplitSeq(block[1], "---\n") {
			if header(t, []byte(manifest)).Kind == "Configuration" {
				options = exampleOptions(t, manifest)
				continue
			}
			event := eventOf(t, []byte(manifest))
			if q, ok := event.(*model.ClusterQueue); ok {
				implied = append(implied, &model.LocalQueue{ID: model.LocalQueueID{Name: q.Name}, ClusterQueue: q.Name, Weight: model.DefaultWeight()})
				for _, f := range q.Groups[0].Flavors {
					implied = append(implied, &model.Flavor{Name: f.Flavor})
				}
			}
			events = append(events, event)
		}
	}
	c := newCluster(t, options)
	c.send(append(implied, events...)...)
	return c
}

func exampleOptions(t *testing.T, manifest string) model.Options {
	file := decode[struct {
		APIVersion, Kind     string
		FairSharing          struct{ PreemptionStrategies []model.FairStrategy }
		AdmissionFairSharing *struct{ UsageHalfLifeTime, UsageSamplingInterval string }
	}](t, []byte(manifest))
	options := model.Options{FairSharing: file.FairSharing.PreemptionStrategies}
	if o := file.AdmissionFairSharing; o != nil {
		options.AdmissionFairSharing = &model.AdmissionFairSharing{
			HalfLife:         model.Duration(must(time.ParseDuration(o.UsageHalfLifeTime))(t)),
			SamplingInterval: model.Duration(must(time.ParseDuration(o.UsageSamplingInterval))(t)),
		}
	}
	return options
}

func playExample(t *testing.T, c *cluster, rows string) {
	for row := range strings.Lines(rows) {
		cells := strings.Split(row, "|")[1:]
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		name, ends := strings.CutSuffix(cells[0], " ends")
		if c.now = c.now.Add(model.Second); ends {
			c.send(model.DeleteWorkload(name))
		} else {
			namespace, queue, qualified := strings.Cut(cells[1], "/")
			if !qualified {
				namespace, queue = "", cells[1]
			}
			c.send(exampleJob(&script{c}, name, queue, cells[2], cells[3]).workload(t, namespace, c.now))
		}
		decisions := c.settle(together)
		for _, d := range decisions {
			if c.workloads[d.Workload].Admission != nil {
				c.edit(d.Workload, func(w *model.Workload) { w.Admission.Admitted = true })
			}
		}
		// What follows a colon is the page's commentary.
		if want, _, _ := strings.Cut(cells[4], ":"); narrate(c, model.WorkloadID(name), decisions) != want {
			t.Errorf("%s: the page says %q, but it %s", cells[0], want, narrate(c, model.WorkloadID(name), decisions))
		}
	}
}

func exampleJob(s *script, name, queue, priority, needs string) *job {
	j := &job{Name: model.WorkloadID(name), Queue: queue, Priority: s.number(priority), Count: 1, Requests: corev1.ResourceList{}}
	if m := podsPrefix.FindStringSubmatch(needs); m != nil {
		j.MinCount, j.Count, needs = s.number("0"+m[1]), s.number(m[2]), needs[len(m[0]):]
	}
	for need := range strings.SplitSeq(needs, ", ") {
		amount, name, _ := strings.Cut(need, " ")
		j.Requests[corev1.ResourceName(strings.Replace(name, "GPU", "nvidia.com/gpu", 1))] = resource.MustParse(amount)
	}
	return j
}

func narrate(c *cluster, id model.WorkloadID, decisions []model.Decision) string {
	var parts []string
	for _, d := range decisions {
		if d.Evict != nil {
			parts = append(parts, "evicts "+string(d.Workload))
		}
		if d.Admit == nil {
			continue
		}
		part, p := "starts", d.Admit.PodSets[0]
		if d.Workload != id {
			part = string(d.Workload) + " starts"
		}
		if len(c.flavors) > 1 {
			part += " on " + p.Charges[0].Flavor
		}
		if p.Count != c.workloads[d.Workload].PodSets[0].Count {
			part += fmt.Sprintf(" with %d pods", p.Count)
		}
		parts = append(parts, part)
	}
	if r := c.reasons[id]; r != nil {
		parts = slices.Insert(parts, 0, map[model.Verdict]string{model.Wait: "waits", model.NeverFits: "can never fit"}[r.Verdict])
	}
	return strings.Join(parts, ", ")
}
