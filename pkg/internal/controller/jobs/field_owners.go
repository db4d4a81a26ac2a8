package jobs

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/object/ownership"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Disown lets a job be applied again whose start did not pass through the webhook for the manager's own writes:
// another manager made it, or the webhook did not answer.
func Disown(t *loop.Turn, table store.Objects, job client.Object) {
	if ownership.Stale(job) {
		t.Write(commit.Edit(commit.Statuses, table, job, func(next client.Object) { ownership.Cede(next, nil) }))
	}
}
