package manager

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"allot.dev/allot/pkg/internal/object/config"
)

func TestLogsHoldNoObjects(t *testing.T) {
	const secret = "hunter2"
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "train"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Env: []corev1.EnvVar{{Name: "KEY", Value: secret}}}}},
	}
	refusal := field.Invalid(field.NewPath("spec", "template"), pod.Spec, "field is immutable")
	difference := errors.New("pod updates may not change fields\n@@ -1,2 +1,2 @@\n \"Value\": \"" + secret + `"`)
	_, logging, err := parseFlags([]string{"--zap-log-level=10", "--zap-devel"}, &config.History{})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for kept, write := range map[string]func(logr.Logger){
		"failed to list":            func(log logr.Logger) { log.Error(fmt.Errorf("failed to list %#v", pod), "") },
		"{...}: field is immutable": func(log logr.Logger) { log.Info("", "error", refusal.Error()) },
		"may not change fields":     func(log logr.Logger) { log.WithName("loop").Info("", "err", difference) },
		"cut short":                 func(log logr.Logger) { log.Info(`cut short in {"value": "` + secret) },
		"team/train":                func(log logr.Logger) { log.WithValues("object", pod).Info("") },
		"ADDED":                     func(log logr.Logger) { log.Info("", "event", watch.Event{Type: watch.Added, Object: pod}) },
		"run({0x1, 0x2})":           func(log logr.Logger) { log.Info("", "stack", "run({0x1, 0x2})") },
		"":                          func(log logr.Logger) { log.V(8).Info("Response Body", "body", secret) },
	} {
		var out strings.Builder
		verbose := zap.New(zap.UseFlagOptions(&logging), zap.WriteTo(&out))
		write(logr.New(withoutObjects{verbose.GetSink()}))
		NewWithT(t).Expect(out.String()).To(And(ContainSubstring(kept), Not(ContainSubstring(secret))))
	}
}
