// Package health says how the worker clusters are doing: in the Active conditions of MultiKueueClusters and of the
// AdmissionChecks that send jobs to them. It also finds the queues on a worker that take the jobs of one here.
//
// It keeps these rules:
//
//   - A cluster's Active condition turns false once, when the worker is found unreachable, and keeps that time while
//     only the cause changes. The time after which a worker is lost counts from it, so a restart does not reset that.
//   - Nothing is written while a worker is being connected to, so neither a restart nor a new token shows.
//   - A cause is put in words that stay the same from one attempt to the next, so an outage costs one write.
//   - A check goes by the stored conditions of its clusters.
//
// Start reading at [Setup].
package health
