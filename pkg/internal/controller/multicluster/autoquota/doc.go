// Package autoquota keeps the nominal quota of a ClusterQueue at the sum of its workers', if its MultiKueueConfig has
// quotaManagement: Automated. site/worker-quota.md describes what is counted.
//
// It keeps these rules:
//
//   - Only nominalQuota is written. Which flavors and resources a queue has stays its author's choice.
//   - A worker that is out of reach counts, as it was last seen, for as long as its jobs do: until it is lost.
//   - Quota rises at once. It falls only when every worker that counts has been read, and the sum has stayed lower
//     for a moment. A queue whose quota falls may become a borrower, and have its jobs reclaimed.
//
// Start reading at [Setup]. The arithmetic is in sum.go.
package autoquota
