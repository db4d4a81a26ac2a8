package simulator_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"allot.dev/allot/pkg/internal/analysis/simulator"
	"allot.dev/allot/pkg/internal/command/simulate/report"
)

// twoFlavors is one team with two LocalQueues, and with 2 GPUs of each of two flavors.
const twoFlavors = `
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: new}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: old}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: a, namespace: team}, spec: {clusterQueue: lab}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: b, namespace: team}, spec: {clusterQueue: lab}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: lab}, spec: {namespaceSelector: {},
  preemption: {withinClusterQueue: LowerPriority}, resourceGroups: [{coveredResources: [nvidia.com/gpu], flavors: [
  {name: new, resources: [{name: nvidia.com/gpu, nominalQuota: 2}]},
  {name: old, resources: [{name: nvidia.com/gpu, nominalQuota: 2}]}]}]}}
`

func summarize(t *testing.T, r *simulator.Result, grouping simulator.Grouping) *simulator.Summary {
	t.Helper()
	return must(simulator.Summarize([]*simulator.Result{r}, grouping))(t)
}

func TestRowsByTeamFlavorSizeAndUser(t *testing.T) {
	// In hours: moved runs 0-1 on new, is evicted by urgent, and runs 2-4 on old, once first has left that.
	r := play(t, twoFlavors, "moved,0,2h,2,,,a,u1 first,0,2h,2,,,a,u2 urgent,3600,3h,2,,1,b,u2 last,3600,1h,1,,,b huge,0,1,3,,,b,u3")
	s := summarize(t, r, simulator.Grouping{Sizes: []uint{3, 2, 3}, Users: 2})
	table, _, _ := strings.Cut(report.Page(s).String(), "\nUnder queues.yaml:\n")
	expect(t, table, `
5 jobs from jobs.csv, measured in nvidia.com/gpu

GROUP        JOBS  MEAN WAIT  MEDIAN  P95    LONGEST  UTILISATION  GPU-HOURS  EVICTIONS  HOURS LOST  TIMED OUT  NEVER STARTED
all jobs     5     1h15m      1h00m   2h51m  3h00m    85.0%        17         1          2           0          1
team lab     5     1h15m      1h00m   2h51m  3h00m    85.0%        17         1          2           0          1
queue a      2     1h00m      1h00m   1h54m  2h00m    50.0%        10         1          2           0          0
queue b      3     1h30m      1h30m   2h51m  3h00m    35.0%        7          0          0           0          1
flavor new   2     1h30m      1h30m   2h51m  3h00m    90.0%        9          1          2           0          0
flavor old   2     1h00m      1h00m   1h54m  2h00m    80.0%        8          0          0           0          0
1 GPU        1     3h00m      3h00m   3h00m  3h00m    5.0%         1          0          0           0          0
2 GPUs       3     40m00s     0s      1h48m  2h00m    80.0%        16         1          2           0          0
3+ GPUs      1     -          -       -      -        0.0%         0          0          0           0          1
user u2      2     0s         0s      0s     0s       50.0%        10         0          0           0          0
user u1      1     2h00m      2h00m   2h00m  2h00m    30.0%        6          1          2           0          0
other users  2     3h00m      3h00m   3h00m  3h00m    5.0%         1          0          0           0          1

Users: 4
  Under queues.yaml, the median user waited 2h00m on average, and the user who waited longest 3h00m.`)
}

func TestThousandsOfUsersTakeFewRows(t *testing.T) {
	var jobs strings.Builder
	for i := range 3001 {
		fmt.Fprintf(&jobs, "j,0,1,1,,,,%s%d ", strings.Repeat("u", 200), i)
	}
	s := summarize(t, play(t, queue("a", 1, ""), jobs.String()), simulator.Grouping{Users: 10})
	users := s.Policies[0].Users
	if users.Count != 3001 || users.Others.Jobs != 2991 || users.MeanWaits.Median != 1500 || users.MeanWaits.Longest != 3000 {
		t.Errorf("got %d users, %d other jobs and waits of %+v", users.Count, users.Others.Jobs, users.MeanWaits)
	}
	if table, data := report.Page(s).String(), must(json.Marshal(s))(t); len(table) > 4000 || len(data) > 8000 {
		t.Errorf("the table has %d bytes, and the JSON %d", len(table), len(data))
	}
}
