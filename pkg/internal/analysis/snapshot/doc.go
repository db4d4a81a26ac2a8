// Package snapshot is the objects of one moment, read from a cluster (Cluster.Read) or from files (FromFiles).
//
// A Snapshot is never changed once it has been read: With, Without and Applying return another. What the user had no
// right to read is recorded in Snapshot.Missing or returned as a Denial, so that no answer takes it to be absent.
package snapshot
