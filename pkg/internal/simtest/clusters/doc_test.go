// Package clusters_test plays scenes with a manager and its workers in memory. Each cluster has the manager's own loop
// and tasks, a plain model of the API server, and a model of the Job controller. The clock is virtual, so a scene may
// wait for an hour. Start reading at faults_test.go.
package clusters_test
