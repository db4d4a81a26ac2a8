package submit

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"allot.dev/allot/pkg/internal/analysis/question"
)

func TestTimeIsReadAsGoAndSbatchWriteIt(t *testing.T) {
	g := NewWithT(t)
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"4h": 4 * time.Hour, "1H30M": 90 * time.Minute, "2d": 2 * day, "1.5d2h": 38 * time.Hour, "1ms": time.Second,
		"90": 90 * time.Minute, "1:30": 90 * time.Second, "100:00:05": 100*time.Hour + 5*time.Second,
		"2-12": 60 * time.Hour, "1-0:30": day + 30*time.Minute, "1-02:03:04": day + 7384*time.Second,
		"0": 0, "UNLIMITED": 0,
	} {
		g.Expect(parseTime(text)).To(Equal(want), text)
	}
	for _, text := range []string{"", " ", "-5", "-1h", "1.5", "4 hours", "1:2:3:4", "1d-5h", "99999-0", strings.Repeat("9", 400)} {
		g.Expect(parseTime(text)).Error().To(MatchError(HavePrefix("--time: ")), text)
	}
}

func TestMemoryHasSlurmsUnits(t *testing.T) {
	g := NewWithT(t)
	for text, want := range map[string]string{"32G": "32Gi", "32gb": "32Gi", "32Gi": "32Gi", "512m": "512Mi", "1.5T": "1536Gi"} {
		amount, err := parseMemory(text)
		g.Expect(amount.String(), err).To(Equal(want), text)
	}
	for _, text := range []string{"4096", "0G", "-1G", "1e999999999G", "lots"} {
		g.Expect(parseMemory(text)).Error().To(MatchError(HavePrefix("--memory: ")), text)
	}
}

func queue(name, flavors string, resources ...corev1.ResourceName) question.OfferedQueue {
	return question.OfferedQueue{Name: name, Flavors: strings.Fields(flavors), Resources: append(resources, "cpu", "memory")}
}

var (
	cpuQueue    = queue("small", "plain")
	nvidiaQueue = queue("big", "a100 h100", "nvidia.com/gpu", "rdma/hca")
	amdQueue    = queue("other", "mi300", "amd.com/gpu")
)

// planned returns what a command line would submit. The manifest is what "-f -" reads.
func planned(line, manifest string, queues ...question.OfferedQueue) (*plan, error) {
	var c submitCommand
	cmd := &cobra.Command{}
	c.addFlags(cmd)
	c.AddFlags(cmd)
	cmd.SetIn(strings.NewReader(manifest))
	if err := cmd.ParseFlags(strings.Fields("--namespace=lab " + line)); err != nil {
		return nil, err
	}
	r, b, err := c.read(cmd, cmd.Flags().Args())
	if err != nil {
		return nil, err
	}
	return newPlan(r, b, &question.Offer{
		LocalQueues:     queues,
		PriorityClasses: []question.OfferedClass{{Name: "urgent"}},
		Flavors: []question.OfferedFlavor{
			{Name: "a100"}, {Name: "h100", NodeLabels: map[string]string{"gpu": "h100"}, Taints: []string{"spot=yes:NoSchedule"}},
		},
	})
}

func jobOf(g Gomega, p *plan, at int) *batchv1.Job {
	job := &batchv1.Job{}
	g.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(p.objects[at].Object, job)).To(Succeed())
	return job
}

func TestAQueueAndAGPUAreChosenOnlyIfOneFits(t *testing.T) {
	stopped := amdQueue
	stopped.Inactive = "it is stopped"
	for _, c := range []struct {
		flags  string
		queues []question.OfferedQueue
		want   string
	}{
		{"--gpus 2", []question.OfferedQueue{cpuQueue, nvidiaQueue}, "queue big: 2 nvidia.com/gpu; no time limit"},
		{"--gpus 2", []question.OfferedQueue{stopped, nvidiaQueue}, "queue big: 2 nvidia.com/gpu"},
		{"--gpus 2 -q other -t 90", []question.OfferedQueue{amdQueue, nvidiaQueue}, "queue other: 2 amd.com/gpu; time limit 1h30m"},
		{"--gpus h100:2", []question.OfferedQueue{amdQueue, nvidiaQueue}, "queue big: 2 nvidia.com/gpu"},
		{"", []question.OfferedQueue{nvidiaQueue, queue("default", "plain")}, "queue default: 1 cpu"},
		{"-N 2 --gpus-per-node 8", []question.OfferedQueue{nvidiaQueue}, "2 pods, each with 8 nvidia.com/gpu"},
		{"--gpus 1 --gpu-resource google.com/tpu", []question.OfferedQueue{cpuQueue, queue("tpu", "v5", "google.com/tpu")}, "queue tpu: 1 google.com/tpu"},

		{"--gpus 2", []question.OfferedQueue{cpuQueue, nvidiaQueue, amdQueue}, "--queue: big (nvidia.com/gpu, rdma/hca; flavors a100, h100), other (amd.com/gpu; flavors mi300)"},
		{"", []question.OfferedQueue{cpuQueue, nvidiaQueue}, "name one with --queue"},
		{"--gpus 2", []question.OfferedQueue{queue("both", "x", "amd.com/gpu", "nvidia.com/gpu")}, "--gpu-resource: amd.com/gpu, nvidia.com/gpu"},
		{"--gpus 2", []question.OfferedQueue{queue("net", "x", "rdma/hca")}, "no LocalQueue of namespace lab has all"},
		{"--gpus 2 -q small", []question.OfferedQueue{cpuQueue, nvidiaQueue}, "LocalQueue small has no GPUs"},
		{"-q smal", []question.OfferedQueue{cpuQueue}, "did you mean small?"},
		{"--priority high", []question.OfferedQueue{cpuQueue}, "choose from urgent"},
		{"--flavor a100", []question.OfferedQueue{nvidiaQueue}, "has no node labels"},
		{"-N 3 --gpus 8", []question.OfferedQueue{nvidiaQueue}, "8 cannot be divided among 3 pods"},
		{"-N 2 -J 1st", []question.OfferedQueue{cpuQueue}, "must start with a letter"},
		{"--array 9-10 -J " + strings.Repeat("x", 61), []question.OfferedQueue{cpuQueue}, "is over 63 characters"},
		{"train.sh", []question.OfferedQueue{cpuQueue}, "put the command after --"},
		{"", nil, "has no LocalQueue"},
	} {
		p, err := planned("--image none "+c.flags, "", c.queues...)
		if err == nil {
			NewWithT(t).Expect(p.summary()).To(ContainSubstring(c.want), c.flags)
		} else {
			NewWithT(t).Expect(err).To(MatchError(ContainSubstring(c.want)), c.flags)
		}
	}
}

const baseJob = `
apiVersion: batch/v1
kind: Job
metadata: {name: train, labels: {team: vision, kueue.x-k8s.io/max-exec-time-seconds: "60"}}
spec:
  template:
    spec:
      volumes: [{name: data, emptyDir: {}}]
      containers:
      - name: trainer
        image: lab/trainer
        args: [--old]
        env: [{name: OUT, value: /data/$(ALLOT_ARRAY_INDEX)}, {name: LR, value: "1"}]
        resources: {limits: {cpu: 2, amd.com/gpu: 1}}
`

func TestFlagsAreLaidOverTheBase(t *testing.T) {
	g := NewWithT(t)
	p, err := planned("-f - --array 3,7 --gpus 4 --cpus 8 -e LR=2 -t unlimited --priority urgent -- sh -c echo$$", baseJob, nvidiaQueue, amdQueue)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(p.objects).To(HaveLen(2))
	job := jobOf(g, p, 1)
	g.Expect(job.Name).To(Equal("train-7"))
	g.Expect(job.Labels).To(Equal(map[string]string{
		"team": "vision", "kueue.x-k8s.io/queue-name": "other", "kueue.x-k8s.io/priority-class": "urgent",
		"allot.dev/array": "train", "allot.dev/array-index": "7",
	}))
	g.Expect(job.Spec.Template.Spec.Volumes).To(HaveLen(1))

	main := job.Spec.Template.Spec.Containers[0]
	g.Expect(append(main.Command, main.Args...)).To(Equal([]string{"sh", "-c", "echo$$$$"}))
	g.Expect(main.Resources.Limits).To(Equal(main.Resources.Requests))
	g.Expect(p.size).To(Equal("4 amd.com/gpu, 8 cpu"))
	g.Expect(main.Env).To(Equal([]corev1.EnvVar{
		{Name: "ALLOT_JOB_NAME", Value: "train-7"}, {Name: "ALLOT_ARRAY_NAME", Value: "train"}, {Name: "ALLOT_ARRAY_INDEX", Value: "7"},
		{Name: "OUT", Value: "/data/$(ALLOT_ARRAY_INDEX)"}, {Name: "LR", Value: "2"},
	}))
}

func TestAFlavorIsAskedForByItsNodes(t *testing.T) {
	g := NewWithT(t)
	p, err := planned("--gpus h100:1 --image none -- python3 -u /work/Fine_Tune.py", "", nvidiaQueue)
	g.Expect(err).NotTo(HaveOccurred())
	job := jobOf(g, p, 0)
	g.Expect(job.Name).To(MatchRegexp(`^fine-tune-\w{5}$`))
	g.Expect(job.Spec.Template.Spec.NodeSelector).To(Equal(map[string]string{"gpu": "h100"}))
	g.Expect(job.Spec.Template.Spec.Tolerations).To(ConsistOf(And(HaveField("Key", "spot"), HaveField("Value", "yes"))))
}

func TestAnotherKindTakesOnlyTheFlagsForItsMetadata(t *testing.T) {
	g := NewWithT(t)
	const ray = "{apiVersion: ray.io/v1, kind: RayJob, metadata: {name: tune}, spec: {entrypoint: run}}"
	p, err := planned("-f - -t 4h --hold", ray, cpuQueue)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(p.subject() + " " + p.summary()).To(Equal("rayjob/tune queue small: time limit 4h; held"))

	for manifest, want := range map[string]string{
		ray:                     "only a batch Job takes the flags for its pods",
		baseJob + "---\n" + ray: "has 2 objects",
		"{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly}}":      "a CronJob is not a job that can be queued",
		strings.Replace(baseJob, "volumes", "volume", 1):                        "unknown field",
		strings.Replace(baseJob, "name: train,", "name: a, namespace: far,", 1): "is for namespace far",
	} {
		g.Expect(planned("-f - --gpus 1", manifest, amdQueue)).Error().To(MatchError(ContainSubstring(want)))
	}
}
