package kinds

import (
	"allot.dev/allot/pkg/internal/jobs"
	"allot.dev/allot/pkg/internal/jobs/rayservice"
	"allot.dev/allot/pkg/internal/jobs/trainjob"
)

// coded makes the built-in kinds that no JobKind can describe, by the name of their CRD.
// Each gives nil for a CRD that serves no version that it knows.
var coded = map[string]func(*definition) jobs.Kind{
	"rayservices.ray.io": func(crd *definition) jobs.Kind {
		if served(crd, "v1") == nil {
			return nil
		}
		return rayservice.New()
	},
	"trainjobs.trainer.kubeflow.org": func(crd *definition) jobs.Kind {
		if served(crd, "v1alpha1") == nil {
			return nil
		}
		return trainjob.Kind{}
	},
}
