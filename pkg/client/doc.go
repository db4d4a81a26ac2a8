// Package client holds the generated Go clients of the kueue.x-k8s.io and allot.dev APIs:
//
//   - clientset/versioned is the typed client, and its subpackage fake one for tests;
//   - applyconfiguration builds requests for server-side apply;
//   - informers/externalversions and listers keep and read a local cache.
//
// The program in examples/apply shows the first two.
package client
