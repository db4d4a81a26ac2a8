// Package connect gives each MultiKueueCluster a link, made from the Secret, file or ClusterProfile that it names.
//
// It keeps these rules:
//
//   - A link is replaced when what it was made from changes, and only then. So a rotated token needs no restart.
//   - What object/kubeconfig refuses becomes the worker's state, and is never dialled.
//   - Secrets and ClusterProfiles are read only in the manager's namespace, and only while a cluster names one.
//     Of a Secret, only the kubeconfig is kept.
//
// The loop's driver does all the connecting and reconnecting. Start reading at [Setup].
package connect
