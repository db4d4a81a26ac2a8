// Package dispatch decides where a job goes when it has quota on a manager and must run on a worker cluster: which
// clusters are asked, which of them wins, which may preempt, and when one is lost.
//
// The round does not call it. A job is dispatched after its admission, by controller/multicluster, which describes
// the clusters as a [Job] and stores the answers. Each decision is a function of that description and the time.
//
// It keeps these rules:
//
//   - Only one cluster at a time preempts for a job, and only once the others have had time to admit it (gate.go).
//   - A cluster that would preempt without asking is nominated alone (nominate.go).
//   - Under best-fit a job has at most two copies, however many clusters there are.
//   - With no news from the clusters, the nominations come to rest.
//
// Start reading at job.go. room.go estimates which cluster can start a job soonest.
package dispatch
