// Package preview says what a change would do, by rehearsing the present with and without it.
//
// Of applies objects, and OfDeletion deletes some. Both let the cluster come to rest first, so that what would happen
// anyway is not reported as the change's doing.
package preview
