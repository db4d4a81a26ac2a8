// Package kubeconfig turns what describes a worker cluster, a kubeconfig or a ClusterProfile, into the settings of a
// client. Whoever writes those need not be trusted with the manager's machine, so it keeps these rules:
//
//   - A kubeconfig cannot make the manager run a program, read a file, use a proxy or skip the check of a certificate.
//     The settings are copied field by field, so a field that client-go gains later has no effect either.
//   - Credentials travel only over https, and only to the server that they are for (transport.go).
//   - No error quotes its input, since any part of a malformed file may be a credential.
//
// Start reading at [Parse].
package kubeconfig
