// Package statement adds up usage records or the history, and sets the sums against budgets and prices.
//
// Start at FromCluster or FromFiles. Usage is kept by whole days in UTC, and so is every range of days here.
package statement
