package jobs

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// The pods of a Job have names in DNS only if a headless Service selects them. The right to create Services would also
// let a tenant open node ports and take over addresses. So the manager makes that one Service, and the job's author
// has no say in what it selects, nor in its name, which could otherwise stand in for a domain in the pods' search path.

// PeersLabel, if "true", asks for that Service on a batch Job. The Service has the label too.
const PeersLabel = "allot.dev/peers"

// PeersService returns the name of a Job's Service, which must be its pods' subdomain.
func PeersService(job string) string { return job + "-peers" }

// ServePeers has the registry make the Services that Jobs ask for. Only a real cluster has a use for them.
func (r *Registry) ServePeers() {
	r.services = store.NewTable[*corev1.Service](r.loop.Tracker, store.Resource{
		Kind: corev1.SchemeGroupVersion.WithKind("Service"), Plural: "services", Strip: stripService,
	})
	r.loop.WatchOptional(r.services)
}

// stripService keeps only what tells whether a name is taken, and by whom. All Services are watched, or the manager
// would try for ever to create one whose name another has.
func stripService(obj client.Object) {
	service, _ := obj.(*corev1.Service)
	ours := service.Labels[PeersLabel]
	*service = corev1.Service{ObjectMeta: metav1.ObjectMeta{
		Namespace: service.Namespace, Name: service.Name, UID: service.UID, ResourceVersion: service.ResourceVersion,
	}}
	Label(service, PeersLabel, ours)
}

// providePeers makes the job's Service if it lacks one. It returns why the job must not be queued meanwhile, or nil.
func (rc *reconciler) providePeers() *model.Reason {
	job, isBatch := rc.job.Object().(*batchv1.Job)
	if !isBatch || job.Labels[PeersLabel] != "true" || rc.services == nil {
		return nil
	}
	name := PeersService(job.Name)
	awaited := workload.Waiting(workload.NoPeersService, "Allot has yet to make the Service "+name+" for its pods")
	switch service := rc.services.Get(store.Key{Namespace: job.Namespace, Name: name}); {
	case !rc.services.Listed():
		return awaited
	case service == nil:
	case service.Labels[PeersLabel] == "true":
		// That of an earlier job of this name selects the same pods, and is made again once it has been collected.
		return nil
	default:
		return workload.Blocked(workload.NoPeersService,
			"its pods need the name of the Service "+name+"; delete that, or give the job another name")
	}

	refusal := rc.turn.Write(commit.Write{
		Lane: commit.Creations, Verb: commit.Create, Table: rc.services, New: peersService(job),
	})
	if refusal != nil {
		return refused("create the Service by which the job's pods find each other", refusal)
	}
	return awaited
}

func peersService(job *batchv1.Job) *corev1.Service {
	owner := metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: job.Namespace, Name: PeersService(job.Name),
			Labels:          map[string]string{PeersLabel: "true"},
			OwnerReferences: []metav1.OwnerReference{*owner},
		},
		Spec: corev1.ServiceSpec{
			ClusterIP: corev1.ClusterIPNone,
			Selector:  map[string]string{batchv1.JobNameLabel: job.Name},
			// A pod may become ready only once it has found the others.
			PublishNotReadyAddresses: true,
		},
	}
}

// validatePeers returns why PeersLabel would not give the job's pods their names.
func validatePeers(obj metav1.Object) field.ErrorList {
	if obj.GetLabels()[PeersLabel] != "true" {
		return nil
	}
	var message string
	switch job, isBatch := obj.(*batchv1.Job); {
	case !isBatch:
		if _, isPod := obj.(*corev1.Pod); isPod { // it may have been copied from a template
			return nil
		}
		message = "only a batch Job can ask for a Service; remove the label"
	case len(validation.IsDNS1035Label(PeersService(job.Name))) > 0:
		message = "needs a name that starts with a letter, has no dot, and has at most 57 characters"
	case job.Spec.Template.Spec.Subdomain != PeersService(job.Name):
		message = "needs spec.template.spec.subdomain to be " + PeersService(job.Name)
	default:
		return nil
	}
	return field.ErrorList{field.Forbidden(labelsPath.Key(PeersLabel), message)}
}
