// Package workerrole is the one statement of what a manager may do on a worker cluster, and of the account that it
// does it as. "allot clusters join" creates these objects, and "make generate" writes them to config/worker.
//
// The role reads no Secret or ConfigMap, and changes no queue. Start reading at [Objects].
package workerrole

import (
	"bytes"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/framework"
)

const (
	// Namespace holds the accounts of a worker's managers. It is not Allot's own, as a worker may run Kueue.
	Namespace = "allot-multikueue"
	// DefaultAccount is the name of the ServiceAccount. Managers that share a worker should each have another.
	DefaultAccount = "manager"
)

// Object is a typed API object whose kind is filled in.
type Object interface {
	metav1.Object
	runtime.Object
}

// Rules returns the manager's rights on a worker. The further resources are those of kinds that are not built in.
func Rules(further ...schema.GroupResource) []rbacv1.PolicyRule {
	read := []string{"get", "list", "watch"}
	write := slices.Concat(read, []string{"create", "patch", "delete"})
	rule := func(group string, verbs []string, resources ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: resources, Verbs: verbs}
	}

	rules := []rbacv1.PolicyRule{
		rule(kueue.GroupVersion.Group, slices.Concat(write, []string{"update"}), "workloads"),
		rule(kueue.GroupVersion.Group, []string{"get", "update", "patch"}, "workloads/status"),
		// By these the manager knows the worker's room, and what it lacks.
		rule(kueue.GroupVersion.Group, read, "clusterqueues", "cohorts", "localqueues", "resourceflavors"),
		rule("", read, "namespaces"),
		// A copy keeps the user of its original, and its mark of a job that serves.
		rule(allot.GroupVersion.Group, []string{"use"}, "serving", "users"),
	}

	jobs := slices.Clone(further)
	for _, f := range framework.All() {
		// Only a Deployment's pods are copied.
		if f.Name() != framework.Deployment {
			jobs = append(jobs, f.Resource())
		}
	}
	byGroup := map[string][]string{}
	for _, job := range jobs {
		byGroup[job.Group] = append(byGroup[job.Group], job.Resource)
	}
	for _, group := range slices.Sorted(maps.Keys(byGroup)) {
		slices.Sort(byGroup[group])
		rules = append(rules, rule(group, write, slices.Compact(byGroup[group])...))
	}
	return rules
}

// Objects returns all that a worker needs for one manager, in the order in which to create it.
func Objects(account string, further ...schema.GroupResource) []Object {
	core := func(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }
	rbac := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
	}
	role := metav1.ObjectMeta{Name: Namespace + "-" + account}
	return []Object{
		&corev1.Namespace{TypeMeta: core("Namespace"), ObjectMeta: metav1.ObjectMeta{Name: Namespace}},
		&corev1.ServiceAccount{
			TypeMeta: core("ServiceAccount"), ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: account},
		},
		&rbacv1.ClusterRole{TypeMeta: rbac("ClusterRole"), ObjectMeta: role, Rules: Rules(further...)},
		&rbacv1.ClusterRoleBinding{
			TypeMeta: rbac("ClusterRoleBinding"), ObjectMeta: role,
			RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: Namespace, Name: account}},
		},
		Token(account),
	}
}

// Token returns the Secret that Kubernetes fills with the account's token. That lasts until the Secret is deleted.
func Token(account string) *corev1.Secret {
	return &corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: Namespace, Name: account + "-token",
			Annotations: map[string]string{corev1.ServiceAccountNameKey: account},
		},
		Type: corev1.SecretTypeServiceAccountToken,
	}
}

// Manifests returns the objects as a stream of YAML documents, without their statuses.
func Manifests(objects ...Object) ([]byte, error) {
	var documents [][]byte
	for _, object := range objects {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return nil, err
		}
		delete(fields, "status")
		document, err := yaml.Marshal(fields)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return bytes.Join(documents, []byte("---\n")), nil
}
