package manifest

import (
	stdjson "encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/json"

	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/validate"
)

// builtinJobs has the kinds of job whose schema is a Go type.
var builtinJobs = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(batchv1.SchemeGroupVersion, &batchv1.Job{}, &batchv1.CronJob{})
	scheme.AddKnownTypes(appsv1.SchemeGroupVersion, &appsv1.Deployment{}, &appsv1.StatefulSet{})
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Pod{})
	return scheme
}()

// builtinKinds are those of Kubernetes that decide an answer.
var builtinKinds = append(slices.Collect(maps.Keys(builtinJobs.AllKnownTypes())),
	corev1.SchemeGroupVersion.WithKind("Namespace"), corev1.SchemeGroupVersion.WithKind("Node"),
	corev1.SchemeGroupVersion.WithKind("LimitRange"), nodev1.SchemeGroupVersion.WithKind("RuntimeClass"),
	schedulingv1.SchemeGroupVersion.WithKind("PriorityClass"))

// misspeltBuiltin finds a mistake in the type of such an object, which would pass for another project's and be ignored.
func (o *Object) misspeltBuiltin() field.ErrorList {
	written := o.GroupVersionKind()
	var siblings []string
	for _, known := range builtinKinds {
		if known.Group == written.Group {
			siblings = append(siblings, known.Kind)
		}
	}

	at := slices.IndexFunc(builtinKinds, func(known schema.GroupVersionKind) bool {
		// The group of a CRD has a dot in it.
		return strings.EqualFold(known.Kind, written.Kind) &&
			(known.Group == written.Group || !strings.Contains(o.GetAPIVersion(), "."))
	})
	if near := spelling.Nearest(written.Kind, siblings); at < 0 && near != "" {
		return field.ErrorList{field.NotSupported(field.NewPath("kind"), written.Kind, []string{near})}
	}

	if at < 0 || builtinKinds[at] == written {
		return nil
	}
	apiVersion, kind := builtinKinds[at].ToAPIVersionAndKind()
	if kind != written.Kind {
		return field.ErrorList{field.NotSupported(field.NewPath("kind"), written.Kind, []string{kind})}
	}
	return field.ErrorList{field.NotSupported(field.NewPath("apiVersion"), o.GetAPIVersion(), []string{apiVersion})}
}

// builtinDefects decodes such a job as strictly as kubectl has the API server do.
func (o *Object) builtinDefects() (defects field.ErrorList) {
	typed, _ := builtinJobs.New(o.GroupVersionKind())
	if typed == nil {
		return nil
	}
	content := o.DeepCopy().Object
	delete(content, "status")
	defects = validate.Quantities(content)
	if len(defects) > 0 {
		return defects
	}

	raw, _ := stdjson.Marshal(content) // it was decoded from JSON
	unknown, err := json.UnmarshalStrict(raw, typed, json.DisallowUnknownFields)
	if wrong, ok := errors.AsType[*stdjson.UnmarshalTypeError](err); ok {
		detail := "is a " + wrong.Value + "; write it as " + wrong.Type.String()
		return field.ErrorList{field.TypeInvalid(field.NewPath(wrong.Field), field.OmitValueType{}, detail)}
	} else if err != nil {
		return field.ErrorList{field.Invalid(field.NewPath("spec"), field.OmitValueType{}, err.Error())}
	}

	for _, err := range unknown {
		if at, ok := errors.AsType[json.FieldError](err); ok {
			defects = append(defects,
				field.Forbidden(field.NewPath(at.FieldPath()), "unknown field; check its spelling and indentation"))
		}
	}
	return defects
}
