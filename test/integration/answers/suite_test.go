//go:build integration

// Package answers_test puts questions to a manager through a real API server.
package answers_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"allot.dev/allot/pkg/cli"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

var (
	ctx     = context.Background()
	cluster *rig.Cluster
)

func TestAnswers(t *testing.T) { rig.Run(t, "Answers") }

var _ = BeforeSuite(func() {
	cluster = rig.Start(sandbox.Options{})
	cluster.Aggregate("allot-batch-user-role")
})

// person is somebody who asks, in a namespace or with none.
type person struct {
	client.Client
	name, namespace string
}

func administrator() *person { return &person{Client: cluster.Client} }

// tenant returns a person who has only allot-batch-user-role, and only in one namespace.
func tenant(name string, team *rig.Team) *person {
	GinkgoHelper()
	as, err := cluster.ClientFor(name)
	Expect(err).NotTo(HaveOccurred())
	p := &person{Client: as, name: name, namespace: team.Name}
	p.bind("allot-batch-user-role", team)
	Eventually(p.try).WithArguments("offer", "namespace: "+team.Name).ShouldNot(BeEmpty())
	return p
}

func (p *person) bind(role string, team *rig.Team) {
	GinkgoHelper()
	cluster.Must(`
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %s, namespace: %s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %s}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: %q}]`, cluster.Name("binding"), team.Name, role, p.name)
}

// submit creates a Job as the person, and waits until it has a Workload.
func (p *person) submit(team *rig.Team, name, requests string, fields ...string) *rig.Job {
	GinkgoHelper()
	job := team.NewJob(name, 1, requests, fields...)
	Expect(p.Create(ctx, job)).To(Succeed())
	submitted := &rig.Job{Ref: rig.Find(cluster, job)}
	submitted.Workload()
	return submitted
}

// question returns one whose parameters are the inside of a YAML map.
func (p *person) question(topic, parameters string) *unstructured.Unstructured {
	GinkgoHelper()
	kind := "Question"
	if p.namespace == "" {
		kind = "ClusterQuestion"
	}
	object := &unstructured.Unstructured{}
	text := fmt.Sprintf(`{apiVersion: allot.dev/v1alpha1, kind: %s, metadata: {name: q, namespace: %q},
  spec: {topic: %s, parameters: {%s}}}`, kind, p.namespace, topic, parameters)
	Expect(yaml.Unmarshal([]byte(text), &object.Object)).To(Succeed())
	return object
}

// try returns the JSON of an answer.
func (p *person) try(topic, parameters string) (string, error) {
	GinkgoHelper()
	object := p.question(topic, parameters)
	var err error
	Eventually(func() error {
		err = p.Create(ctx, object, client.DryRunAll)
		return err
	}).ShouldNot(Satisfy(apierrors.IsTooManyRequests))
	if err != nil {
		return "", err
	}
	answer, err := json.Marshal(object.Object["answer"])
	return string(answer), err
}

// hears waits for an answer that satisfies the matchers, and returns it.
func (p *person) hears(topic, parameters string, matchers ...types.GomegaMatcher) (answer string) {
	GinkgoHelper()
	Eventually(func() (_ string, err error) {
		answer, err = p.try(topic, parameters)
		return answer, err
	}).WithPolling(pace).Should(And(matchers...))
	return answer
}

// refusal returns why a question gets no answer.
func (p *person) refusal(topic, parameters string) error {
	GinkgoHelper()
	_, err := p.try(topic, parameters)
	Expect(err).To(HaveOccurred())
	return err
}

// pace keeps a spec that waits within one user's rate.
const pace = 100 * time.Millisecond

// has matches JSON in which a path, as kubectl takes it, leads to a text or to what a matcher accepts.
func has(path string, expected any) types.GomegaMatcher {
	matcher, isMatcher := expected.(types.GomegaMatcher)
	if !isMatcher {
		matcher = Equal(expected)
	}
	return WithTransform(func(answer string) (string, error) {
		var fields map[string]any
		if err := json.Unmarshal([]byte(answer), &fields); err != nil {
			return "", err
		}
		finder := jsonpath.New(path).AllowMissingKeys(true)
		if err := finder.Parse("{" + path + "}"); err != nil {
			return "", err
		}
		var found strings.Builder
		if err := finder.Execute(&found, fields); err != nil {
			fmt.Fprintf(&found, "no %s in %s: %v", path, answer, err) // which may yet come
		}
		return found.String(), nil
	}, matcher)
}

// allot returns all that a command prints, and its error.
func (p *person) allot(args ...string) (string, error) {
	var out strings.Builder
	cmd := cli.NewCommand()
	args = append(args, "--kubeconfig="+cluster.Kubeconfig)
	if p.name != "" {
		args = append(args, "--as="+p.name, "--namespace="+p.namespace)
	}
	cmd.SetArgs(args)
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	err := cmd.ExecuteContext(ctx)
	return out.String(), err
}

func manifestOf(team *rig.Team, name, requests string, fields ...string) string {
	GinkgoHelper()
	job := team.NewJob(name, 1, requests, fields...)
	job.APIVersion, job.Kind = "batch/v1", "Job"
	text, err := json.Marshal(job)
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}

func limitedTo(seconds string) string {
	return rig.WithLabel("kueue.x-k8s.io/max-exec-time-seconds", seconds)
}
