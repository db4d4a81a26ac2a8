package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// simulatedRay answers for every Ray cluster's dashboard and Serve proxy. It is
// KubeRay's HTTP proxy, and passes nothing on.
type simulatedRay struct {
	client client.Client

	began        sync.Map // a job's URL to the time.Time when it was first asked for
	applications sync.Map // a dashboard's host to its serveDetails
}

type (
	rayStatus struct {
		Status string `json:"status"`
	}
	serveDetails struct {
		Applications map[string]rayStatus `json:"applications"`
	}
)

func (s *Sandbox) serveRay(ctx context.Context) (url string, err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", Port(0).Address())
	if err != nil {
		return "", err
	}
	ray, routes := &simulatedRay{client: s.Client}, http.NewServeMux()
	routes.Handle("GET /api/jobs/{id}", answer(ray.job))
	routes.Handle("POST /api/jobs/{id}/stop", answer(func(*http.Request) (map[string]bool, error) { return map[string]bool{"stopped": true}, nil }))
	routes.Handle("PUT /api/serve/applications/", answer(ray.deploy))
	routes.Handle("GET /api/serve/applications/", answer(ray.deployed))
	routes.HandleFunc("GET /-/healthz", func(http.ResponseWriter, *http.Request) {})
	server := &http.Server{Handler: routes}
	go server.Serve(listener) //nolint:errcheck // It ends when Stop closes it.

	s.mu.Lock()
	defer s.mu.Unlock()
	s.ports = append(s.ports, server)
	return "http://" + listener.Addr().String(), nil
}

func answer[T any](handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := handle(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_ = json.NewEncoder(w).Encode(body) // KubeRay asks again.
	}
}

func (ray *simulatedRay) deploy(r *http.Request) (serveDetails, error) {
	var config struct{ Applications []struct{ Name string } }
	if err := json.NewDecoder(r.Body).Decode(&config); err != nil {
		return serveDetails{}, err
	}
	details := serveDetails{Applications: map[string]rayStatus{}}
	for _, application := range config.Applications {
		details.Applications[cmp.Or(application.Name, "default")] = rayStatus{"RUNNING"}
	}
	ray.applications.Store(r.Host, details)
	return details, nil
}

func (ray *simulatedRay) deployed(r *http.Request) (serveDetails, error) {
	stored, _ := ray.applications.Load(r.Host)
	details, _ := stored.(serveDetails)
	return details, nil
}

// job says that a job runs for as long as its RayJob's RunFor annotation asks.
func (ray *simulatedRay) job(r *http.Request) (rayStatus, error) {
	rayJob, err := ray.findRayJob(r.Context(), r.Host, r.PathValue("id"))
	if err != nil {
		return rayStatus{}, err
	}
	began, _ := ray.began.LoadOrStore(r.URL.String(), time.Now())
	runFor := cmp.Or(rayJob.GetAnnotations()[RunFor], "5s")
	if runFor == Forever {
		return rayStatus{"RUNNING"}, nil
	}
	limit, err := time.ParseDuration(runFor)
	if err != nil || time.Since(began.(time.Time)) < limit {
		return rayStatus{"RUNNING"}, err
	}
	return rayStatus{"SUCCEEDED"}, ray.endSubmitter(r.Context(), rayJob)
}

func (ray *simulatedRay) findRayJob(ctx context.Context, dashboard, id string) (*unstructured.Unstructured, error) {
	rayJobs := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "ray.io/v1", "kind": "RayJobList"}}
	if err := ray.client.List(ctx, rayJobs); err != nil {
		return nil, err
	}
	for _, rayJob := range rayJobs.Items {
		if statusField(&rayJob, "dashboardURL") == dashboard && statusField(&rayJob, "jobId") == id {
			return &rayJob, nil
		}
	}
	return nil, fmt.Errorf("no RayJob has submitted %s to %s", id, dashboard)
}

func statusField(object *unstructured.Unstructured, name string) string {
	value, _, _ := unstructured.NestedString(object.Object, "status", name)
	return value
}

// endSubmitter ends the pod or the head's sidecar that follows the job's log.
func (ray *simulatedRay) endSubmitter(ctx context.Context, rayJob *unstructured.Unstructured) error {
	var pods corev1.PodList
	if err := ray.client.List(ctx, &pods, client.InNamespace(rayJob.GetNamespace())); err != nil {
		return err
	}
	for _, pod := range pods.Items {
		var err error
		before := client.MergeFromWithOptions(pod.DeepCopy(), client.MergeFromWithOptimisticLock{})
		switch {
		case pod.Labels[batchv1.JobNameLabel] == rayJob.GetName():
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, RunFor, "0s")
			err = ray.client.Patch(ctx, &pod, before)
		case pod.Labels["ray.io/cluster"] == statusField(rayJob, "rayClusterName") && endContainer(&pod, "ray-job-submitter"):
			err = ray.client.Status().Patch(ctx, &pod, before)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func endContainer(pod *corev1.Pod, name string) (changed bool) {
	for i := range pod.Status.ContainerStatuses {
		if status := &pod.Status.ContainerStatuses[i]; status.Name == name && status.State.Running != nil {
			status.Ready, status.Started = false, new(false)
			status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
				Reason: "Completed", StartedAt: status.State.Running.StartedAt, FinishedAt: metav1.Now(),
			}}
			return true
		}
	}
	return false
}
