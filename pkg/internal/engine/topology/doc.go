// Package topology knows how much room the cluster's nodes have, and finds pods a place among them.
// site/topology.md states its rules for users. Start reading at [Map.Place].
//
// A [Map] has the nodes (map.go) and what each admission or claim takes of them (allocation.go). From those it
// derives, for each flavor, the tree of domains such as blocks and racks (tree.go), and for each shape of pod, how many
// fit in each domain (room.go). A search reads those counts to choose a domain (place.go), and then the nodes within
// it (fill.go). repair.go changes a placement that is already stored, and shortfall.go says why none was found.
//
// It keeps these rules:
//
//   - Use is counted on nodes, never on a flavor's domains, so flavors that overlap cannot count room twice.
//   - A search takes no room. Only an [Allocation] does.
//   - For one pod set, a placement is found whenever one exists. Several are placed one by one, which can miss a way.
//   - Ties go by label values and then node names, so the same nodes always give the same placement.
package topology
