package described

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
)

// dispatch checks a description's part on worker clusters.
func (c *compiler) dispatch(path *field.Path, dispatch *allot.Dispatch) {
	underSpec := func(path *field.Path, value allot.Path) {
		c.check(value == "" || strings.HasPrefix(string(value), "spec."), path, "must lead to a field under spec")
	}
	underSpec(path.Child("managedBy"), dispatch.ManagedBy)
	underSpec(path.Child("timeToLive"), dispatch.TimeToLive)
	for i, value := range dispatch.Remove {
		underSpec(path.Child("remove").Index(i), value)
	}
	for i, value := range dispatch.Follow {
		underSpec(path.Child("follow").Index(i), value)
	}
	c.check(dispatch.Operator == "" || dispatch.ManagedBy != "", path.Child("operator"), "needs managedBy")
	c.refusals(path, dispatch.Refusals)
}

func (k *Kind) dispatch() allot.Dispatch { return ptr.Deref(k.spec.Dispatch, allot.Dispatch{}) }

// Portability implements jobs.Portable.
func (j *job) Portability() jobs.Portability {
	dispatch := j.dispatch()
	if dispatch.ManagedBy == "" {
		return jobs.Portability{}
	}
	at := locationOf(dispatch.ManagedBy)
	p := jobs.Portability{Field: at.field()}
	if name, _ := at.get(j.object.Object).(string); name != dispatch.Operator {
		p.ManagedBy = name
	}
	if seconds, set := locationOf(dispatch.TimeToLive).get(j.object.Object).(int64); set {
		p.TimeToLive = new(time.Duration(min(seconds, math.MaxInt32)) * time.Second)
	}
	return p
}

// HandOver implements jobs.Portable.
func (j *job) HandOver() client.Object {
	next := j.object.DeepCopy()
	locationOf(j.dispatch().ManagedBy).set(next.Object, kueue.MultiKueueControllerName)
	return next
}

// ValidateDispatch implements jobs.Portable.
func (j *job) ValidateDispatch() field.ErrorList {
	var errs field.ErrorList
	for _, v := range []*view{j.embeddedView(), &j.view} {
		if v == nil {
			continue
		}
		for _, refusal := range v.dispatch().Refusals {
			if refused, _ := evaluate(v.Kind, refusal.When, v.scope, false); refused {
				errs = append(errs, field.Forbidden(v.locate(refusal.Field).field(), refusal.Message))
			}
		}
	}
	return errs
}

// ForWorker implements jobs.Portable.
func (j *job) ForWorker() client.Object {
	remote := j.object.DeepCopy()
	dispatch := j.dispatch()
	for _, path := range append([]allot.Path{"status", dispatch.ManagedBy, dispatch.TimeToLive}, dispatch.Remove...) {
		locationOf(path).set(remote.Object, nil)
	}
	return remote
}

// Follow implements jobs.Portable.
func (j *job) Follow(remote client.Object, resize bool) client.Object {
	old, _ := remote.(*unstructured.Unstructured)
	var fields []location
	for _, path := range j.dispatch().Follow {
		fields = append(fields, locationOf(path))
	}
	for _, p := range j.podSets().podSets {
		for _, path := range p.source.Size {
			if resize {
				fields = append(fields, p.locate(path))
			}
		}
	}

	differs := func(at location) bool { return !reflect.DeepEqual(at.get(j.object.Object), at.get(old.Object)) }
	if !slices.ContainsFunc(fields, differs) {
		return nil
	}
	next := old.DeepCopy()
	for _, at := range fields {
		at.set(next.Object, runtime.DeepCopyJSONValue(at.get(j.object.Object)))
	}
	return next
}

// Mirror implements jobs.Portable.
func (j *job) Mirror(remote client.Object) client.Object {
	// A CRD may give a status defaults, which would come back each time that they were removed.
	if remote == nil && !jobs.ShowsPods(j.Progress()) {
		return nil
	}
	return jobs.WithStatusOf(j.object, remote)
}
