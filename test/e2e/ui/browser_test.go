//go:build e2e

// Package ui_test drives the page in Chromium. It sets up the cluster and the servers, and the Playwright tests in
// web/tests are the visitors.
package ui_test

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/tools"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// site is a cluster, and the settings by which the browser finds the pages on it.
type site struct {
	*sandbox.Sandbox
	settings []string
}

func start(tb testing.TB, options sandbox.Options) *site {
	chromium, err := exec.LookPath(cmp.Or(os.Getenv("ALLOT_CHROMIUM"), "chromium"))
	if err != nil {
		tb.Skip("install chromium, or name it in ALLOT_CHROMIUM")
	}
	cluster, err := sandbox.Start(tb.Context(), options)
	must(tb, err)
	tb.Cleanup(cluster.Stop)
	cluster.Manager.LogOnFailure(tb)
	return &site{Sandbox: cluster, settings: []string{"ALLOT_CHROMIUM=" + chromium}}
}

func (s *site) set(name, value string) { s.settings = append(s.settings, name+"="+value) }

var linkPattern = regexp.MustCompile(`http://127\.0\.0\.1:\d+/#token=\w{26}`)

// serve runs "allot ui", and returns the link that it prints.
func (s *site) serve(tb testing.TB, name string, flags []string, env ...string) string {
	allot, err := tools.Build(tb.Context(), "cmd/allot")
	must(tb, err)
	process, err := s.Run(name, append([]string{allot, "ui"}, flags...), env...)
	must(tb, err)
	must(tb, sandbox.Await(tb.Context(), func(context.Context) error {
		if !linkPattern.MatchString(process.Log()) {
			return errors.New("it has printed no link")
		}
		return nil
	}, process))
	return linkPattern.FindString(process.Log())
}

// browse runs the Playwright tests of the named files.
func (s *site) browse(tb testing.TB, files ...string) {
	dir := filepath.Join(s.Root, "web")
	cmd := exec.CommandContext(tb.Context(), filepath.Join(dir, "node_modules", ".bin", "playwright"), "test")
	cmd.Args = append(cmd.Args, files...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), s.settings...)
	output, err := cmd.CombinedOutput()
	tb.Logf("%s", output)
	if errors.Is(err, os.ErrNotExist) {
		tb.Fatal(`run "make web/node_modules" first`)
	}
	must(tb, err)
}

// gpuJob has one pod, and a time limit of 4 hours.
func gpuJob(namespace, queue, name string, gpus int64, runFor string) *batchv1.Job {
	limits := corev1.ResourceList{sandbox.GPU: *resource.NewQuantity(gpus, resource.DecimalSI)}
	labels := map[string]string{kueue.QueueLabel: queue, "kueue.x-k8s.io/max-exec-time-seconds": strconv.Itoa(4 * 3600)}
	return &batchv1.Job{
		TypeMeta:   metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels},
		Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{sandbox.RunFor: runFor}},
			Spec: corev1.PodSpec{
				RestartPolicy: corev1.RestartPolicyNever,
				Containers: []corev1.Container{
					{Name: "main", Image: "busybox:1.37", Resources: corev1.ResourceRequirements{Limits: limits}},
				},
			},
		}},
	}
}
