package manager

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// warmUp is the manager as controllers and webhooks see it. It collects their
// readiness checks, which pass once they have read the cluster.
type warmUp struct {
	ctrl.Manager
	checks map[string]healthz.Checker
}

func newWarmUp(mgr ctrl.Manager) *warmUp {
	w := &warmUp{Manager: mgr, checks: map[string]healthz.Checker{}}
	w.checks["informers"] = func(request *http.Request) error {
		if !w.cacheFull(request.Context()) {
			return errors.New("still reading the cluster")
		}
		return nil
	}
	return w
}

func (w *warmUp) cacheFull(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	return w.GetCache().WaitForCacheSync(ctx)
}

// Start runs the manager, which by itself would never return if ctx ended while
// its cache was filling. No controller has started by then, so there is nothing to wait for.
func (w *warmUp) Start(ctx context.Context) error {
	stopped := make(chan error, 1)
	go func() { stopped <- w.Manager.Start(ctx) }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}
	if !w.cacheFull(context.WithoutCancel(ctx)) {
		return nil
	}
	return <-stopped
}

// AddReadyzCheck only collects the check. gateReadiness decides whether the probe gets it.
func (w *warmUp) AddReadyzCheck(name string, check healthz.Checker) error {
	if w.checks[name] != nil {
		return fmt.Errorf("the readiness check %q already exists", name)
	}
	w.checks[name] = check
	return nil
}

// gateReadiness adds the checks to the readiness probe, unless that could never
// pass: objects stored in an older version can only be read through our
// conversion webhook, and a Service sends requests only to ready pods.
func (w *warmUp) gateReadiness(ctx context.Context) error {
	for _, resource := range []string{"admissionchecks", "clusterqueues", "cohorts", "localqueues", "workloads"} {
		var crd apiextensionsv1.CustomResourceDefinition
		key := client.ObjectKey{Name: resource + "." + kueue.GroupVersion.Group}
		if err := w.GetAPIReader().Get(ctx, key, &crd); err != nil {
			return fmt.Errorf("checking that Allot's CRDs are installed: %w", err)
		}

		needsConversion := func(version string) bool { return version != kueue.GroupVersion.Version }
		if slices.ContainsFunc(crd.Status.StoredVersions, needsConversion) {
			w.GetLogger().Info("Readiness will not wait for the cluster to be read, "+
				"since that may need this manager's conversion webhook",
				"crd", crd.Name, "storedVersions", crd.Status.StoredVersions)
			return nil
		}
	}

	for name, check := range w.checks {
		if err := w.Manager.AddReadyzCheck(name, check); err != nil {
			return err
		}
	}
	return nil
}

// await fails if the checks do not all pass within the limit. Zero is no limit.
func (w *warmUp) await(ctx context.Context, limit time.Duration) error {
	if limit == 0 {
		return nil
	}
	var failing error
	allPass := func(ctx context.Context) (bool, error) {
		for name, check := range w.checks {
			if err := check(new(http.Request).WithContext(ctx)); err != nil {
				failing = fmt.Errorf("%s: %w", name, err)
				return false, nil
			}
		}
		return true, nil
	}

	err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, limit, true, allPass)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("controller.cacheSyncTimeout: not ready after %s (%w); "+
			"see the log for what could not be read, or raise the timeout", limit, failing)
	}
	return nil
}
