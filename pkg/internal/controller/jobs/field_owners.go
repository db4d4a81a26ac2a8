package jobs

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/object/ownership"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// CedeFields gives up the manager's ownership of a job's spec, so that server-side apply finds no conflict with it.
// The webhook for the manager's own writes does that as a rule. This is for a start that did not pass through it:
// another manager made it, or the webhook did not answer.
func CedeFields(t *loop.Turn, table store.Objects, job client.Object) {
	if ownership.Stale(job) {
		t.Write(commit.Edit(commit.Statuses, table, job, func(next client.Object) { ownership.Cede(next, nil) }))
	}
}
