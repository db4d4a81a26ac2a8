// Package users is the policy that is fair to the people within a ClusterQueue: fair share, and limits.
//
// It keeps what each user holds, and from that gives each of the user's groups in the line a standing. A decision
// changes one user's holdings, so it moves that user's groups and no others, however many users there are.
//
// Invariant: before each round, every group has the standing that it would get if all were worked out from scratch.
//
// holdings.go keeps the sums. setStandings, in fairshare.go, puts the groups in order, and holds out of the line those
// that limits.go finds over a limit. site/users.md has the user's view.
package users
