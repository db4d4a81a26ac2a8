//go:build integration

package policy_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
)

var _ = It("With backfill in two flavors, the first start is a promise and the second an estimate", func() {
	team := cluster.Team("cpu=4")
	x, y := cluster.Name("x"), cluster.Name("y")
	for _, flavor := range []string{x, y} {
		cluster.Must("{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: %s}}", flavor)
	}
	team.SetQuota("cpu=4", x, y)
	newPolicy(team.Name, "backfill: {}")
	team.Submit("brief", 1, "cpu=2", limit(40*time.Minute)).Starts()
	team.Submit("long", 1, "cpu=2", limit(400*time.Minute)).Starts()
	team.Submit("whole", 1, "cpu=4", limit(70*time.Minute)).Starts()

	team.Submit("small", 1, "cpu=2", limit(200*time.Minute), high).Says("Waiting (Booked): ", "starts by")
	team.Submit("large", 1, "cpu=4", limit(150*time.Minute)).Says("Waiting (Booked): ", "which is an estimate")
})
