// Package scale measures a manager that has many workers. Every cluster runs the real loop, driver and controllers,
// against an API server in memory. It has only tests and benchmarks.
//
// Its servers never fail and check nothing but versions, so it shows what dispatch costs, not whether it is right.
// The page site/performance.md has the method.
//
// Start reading at dispatch_test.go.
package scale
