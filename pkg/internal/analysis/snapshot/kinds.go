package snapshot

import (
	"fmt"
	"iter"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// Scheme has the kinds that a snapshot holds in their Go types.
var Scheme = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(kueue.AddToScheme(scheme))
	scheme.AddKnownTypes(allot.GroupVersion, &allot.QueuePolicy{}, &allot.UsageRecord{})
	scheme.AddKnownTypes(corev1.SchemeGroupVersion,
		&corev1.Namespace{}, &corev1.LimitRange{}, &corev1.Node{}, &corev1.ConfigMap{}, &corev1.Event{})
	scheme.AddKnownTypes(schedulingv1.SchemeGroupVersion, &schedulingv1.PriorityClass{})
	scheme.AddKnownTypes(nodev1.SchemeGroupVersion, &nodev1.RuntimeClass{})
	scheme.AddKnownTypes(apiextensionsv1.SchemeGroupVersion, &apiextensionsv1.CustomResourceDefinition{})
	return scheme
}()

var kindByType = func() map[reflect.Type]schema.GroupVersionKind {
	kinds := map[reflect.Type]schema.GroupVersionKind{}
	for kind, goType := range Scheme.AllKnownTypes() {
		kinds[reflect.PointerTo(goType)] = kind
	}
	return kinds
}()

// Kinds that are held unstructured.
var (
	PodKind     = schema.GroupKind{Kind: "Pod"}
	JobKindKind = allot.GroupVersion.WithKind("JobKind").GroupKind()
)

func kindOf(object client.Object) schema.GroupVersionKind {
	if kind, typed := kindByType[reflect.TypeOf(object)]; typed {
		return kind
	}
	return object.GetObjectKind().GroupVersionKind()
}

// blank returns an empty object of the kind's Go type, or nil.
func blank(kind schema.GroupVersionKind) client.Object {
	value, _ := Scheme.New(kind)
	object, _ := value.(client.Object)
	return object
}

// CRDName returns what a kind's CRD is called, if its plural is the usual one.
func CRDName(kind schema.GroupVersionKind) string {
	plural, _ := meta.UnsafeGuessKindToResource(kind)
	return plural.GroupResource().String()
}

var shortNames = map[string]string{
	"wl": "workload", "kwl": "workload", "cq": "clusterqueue", "lq": "localqueue", "rf": "resourceflavor",
	"ns": "namespace", "po": "pod", "deploy": "deployment", "sts": "statefulset", "lws": "leaderworkerset",
}

// MatchesKind reports whether a user's word, such as rayjob, rayjobs or rayjob.ray.io, stands for the kind.
// No word stands for all.
func MatchesKind(word string, kind schema.GroupKind) bool {
	word, group, _ := strings.Cut(strings.ToLower(word), ".")
	plural, singular := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	named := word == singular.Resource || word == plural.Resource || shortNames[word] == singular.Resource
	return word == "" || named && strings.HasPrefix(kind.Group, group)
}

// Place is where in spec.resourceGroups a quota stands.
type Place struct {
	// Name is the flavor's, and Field is as in spec.resourceGroups[0].flavors[1].resources[2].
	Name, Field string
}

// Quotas returns each quota of the groups, which may be edited through it.
func Quotas(groups []kueue.ResourceGroup) iter.Seq2[Place, *kueue.ResourceQuota] {
	return func(yield func(Place, *kueue.ResourceQuota) bool) {
		for g, group := range groups {
			for f, flavor := range group.Flavors {
				for r := range flavor.Resources {
					field := fmt.Sprintf("spec.resourceGroups[%d].flavors[%d].resources[%d]", g, f, r)
					if !yield(Place{string(flavor.Name), field}, &flavor.Resources[r]) {
						return
					}
				}
			}
		}
	}
}
