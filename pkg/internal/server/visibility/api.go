package visibility

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	api "allot.dev/allot/apis/visibility/v1beta2"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const defaultLimit, maxLimit = 1000, 100000

// versions are in order of preference.
var versions = []string{api.GroupVersion.Version, "v1beta1"}

// Pending returns the waiting Workloads of a ClusterQueue, in order, and whether the queue exists.
// A key with a namespace names a LocalQueue, and stands for its ClusterQueue.
type Pending func(ctx context.Context, queue store.Key) ([]*kueue.Workload, bool, error)

// routes serves the API. Its discovery lists nothing that can be listed or deleted, so the namespace
// and garbage collection controllers never call it; and it publishes no schema for tools to trip on.
func routes(list Pending) http.Handler {
	mux := http.NewServeMux()
	group := metav1.APIGroup{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroup"},
		Name: api.GroupVersion.Group}
	for _, version := range versions {
		name := schema.GroupVersion{Group: group.Name, Version: version}.String()
		group.Versions = append(group.Versions, metav1.GroupVersionForDiscovery{GroupVersion: name, Version: version})
		prefix := "GET /apis/" + name
		mux.HandleFunc(prefix, always(resources(name)))
		mux.HandleFunc(prefix+"/clusterqueues/{name}/pendingworkloads", pendingHandler(name, "clusterqueues", list))
		mux.HandleFunc(prefix+"/namespaces/{namespace}/localqueues/{name}/pendingworkloads",
			pendingHandler(name, "localqueues", list))
	}
	group.PreferredVersion = group.Versions[0]
	mux.HandleFunc("GET /apis/"+group.Name, always(group))
	mux.HandleFunc("GET /apis", always(metav1.APIGroupList{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroupList"}, Groups: []metav1.APIGroup{group},
	}))
	return mux
}

func always[T any](reply T) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { responsewriters.WriteRawJSON(http.StatusOK, reply, w) }
}

func resources(groupVersion string) metav1.APIResourceList {
	const summary = "PendingWorkloadsSummary"
	return metav1.APIResourceList{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: groupVersion,
		APIResources: []metav1.APIResource{
			{Name: "clusterqueues", SingularName: "clusterqueue", Kind: "ClusterQueue", Verbs: metav1.Verbs{}},
			{Name: "clusterqueues/pendingworkloads", Kind: summary, Verbs: metav1.Verbs{"get"}},
			{Name: "localqueues", SingularName: "localqueue",
				Kind: "LocalQueue", Namespaced: true, Verbs: metav1.Verbs{}},
			{Name: "localqueues/pendingworkloads", Kind: summary, Namespaced: true, Verbs: metav1.Verbs{"get"}},
		},
	}
}

func pendingHandler(groupVersion, resource string, list Pending) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		offset, errOffset := queryNumber(r, "offset")
		limit, errLimit := queryNumber(r, "limit")
		if err := cmp.Or(errOffset, errLimit); err != nil {
			refuse(w, apierrors.NewBadRequest(err.Error()))
			return
		}
		queue := store.Key{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
		switch waiting, exists, err := list(r.Context(), queue); {
		case err != nil:
			refuse(w, apierrors.NewServiceUnavailable(err.Error()))
		case !exists:
			missing := schema.GroupResource{Group: api.GroupVersion.Group, Resource: resource}
			refuse(w, apierrors.NewNotFound(missing, queue.Name))
		default:
			responsewriters.WriteRawJSON(http.StatusOK, api.PendingWorkloadsSummary{
				TypeMeta: metav1.TypeMeta{APIVersion: groupVersion, Kind: "PendingWorkloadsSummary"},
				Items:    page(waiting, queue, offset, min(cmp.Or(limit, defaultLimit), maxLimit)),
			}, w)
		}
	}
}

// page returns the part of a ClusterQueue's waiting Workloads that a request asks for.
// For a LocalQueue, the offset and the limit count only its own.
func page(waiting []*kueue.Workload, queue store.Key, offset, limit int64) []api.PendingWorkload {
	items, positions := []api.PendingWorkload{}, map[store.Key]int32{}
	var position int32
	for _, wl := range waiting {
		if int64(len(items)) >= limit {
			break
		}
		local := store.Key{Namespace: wl.Namespace, Name: string(wl.Spec.QueueName)}
		if wanted := queue.Namespace == "" || local == queue; wanted && offset > 0 {
			offset--
		} else if wanted {
			item := api.PendingWorkload{
				ObjectMeta: metav1.ObjectMeta{
					Namespace: wl.Namespace, Name: wl.Name, CreationTimestamp: wl.CreationTimestamp,
				},
				Priority: ptr.Deref(wl.Spec.Priority, 0), LocalQueueName: wl.Spec.QueueName,
				PositionInClusterQueue: position, PositionInLocalQueue: positions[local],
			}
			for _, o := range wl.OwnerReferences {
				item.OwnerReferences = append(item.OwnerReferences, metav1.OwnerReference{
					APIVersion: o.APIVersion, Kind: o.Kind, Name: o.Name, UID: o.UID,
				})
			}
			items = append(items, item)
		}
		position++
		positions[local]++
	}
	return items
}

func queryNumber(r *http.Request, name string) (int64, error) {
	text := cmp.Or(r.URL.Query().Get(name), "0")
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s must be a whole number, not %q", name, text)
	}
	return n, nil
}

func refuse(w http.ResponseWriter, err error) {
	status := responsewriters.ErrorToAPIStatus(err)
	responsewriters.WriteRawJSON(int(status.Code), status, w)
}
