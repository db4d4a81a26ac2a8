// Package review decides what the admission webhooks answer about jobs and pods. It knows nothing of HTTP, so the
// manager (server/webhook) and the command line (analysis/rehearsal) get the same answers from the same code.
//
// Each write of a job goes through two [Steps]. Hold may change the object: it adds default labels, suspends a new job
// or gates its pods, and puts back what an edit would take from a managed one. Validate sees the object after every
// other webhook, and can only refuse it.
//
// The rules:
//
//   - No managed job is stored in a state that lets it run without an admission.
//   - Applying the same manifest again changes nothing.
//   - Owner references and annotations prove nothing, as anyone can write them. Only the author's rights do.
//   - A job's user is set when it joins a queue, and no edit changes it.
//   - Nothing stands in the way of an object that is being deleted, or whose owner has gone.
//
// Start reading at job.go, for the kinds that can be suspended. Pods are in pod.go, and Deployments, StatefulSets and
// LeaderWorkerSets in parent.go. The rules for users, which are the same for every kind, start in user.go.
// dispatch.go has those for jobs that go to a worker cluster, or come from a manager.
package review
