//go:build integration

package cli_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/test/integration/internal/rig"
)

// kubelet serves the logs of the rig's node on loopback. It ends each stream at once, as a proxy might at any time.
type kubelet struct {
	sync.Mutex
	lines map[string][]string
}

func startKubelet() *kubelet {
	GinkgoHelper()
	k := &kubelet{lines: map[string][]string{}}
	mux := http.NewServeMux()
	mux.HandleFunc("/containerLogs/{namespace}/{pod}/main", func(w http.ResponseWriter, r *http.Request) {
		k.Lock()
		defer k.Unlock()
		// All lines are of one second, and two at a time of one instant, so each stream repeats all the earlier ones.
		for i, line := range k.lines[r.PathValue("pod")] {
			at := time.Date(2030, 1, 2, 3, 4, 5, i/2, time.UTC)
			fmt.Fprintln(w, at.Format(time.RFC3339Nano), line)
		}
	})
	server := httptest.NewTLSServer(mux)
	DeferCleanup(server.Close)

	address := server.Listener.Addr().(*net.TCPAddr)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.IP.String()}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(address.Port)
	stored := rig.Create(live, node)
	DeferCleanup(func() { stored.Delete() })
	return k
}

// write has a pod's container run, and print the lines.
func (k *kubelet) write(pod rig.Ref[*corev1.Pod], lines ...string) {
	GinkgoHelper()
	k.Lock()
	k.lines[pod.Name] = append(k.lines[pod.Name], lines...)
	k.Unlock()
	setContainer(pod, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
}

func setContainer(pod rig.Ref[*corev1.Pod], state corev1.ContainerState) {
	GinkgoHelper()
	pod.EditStatus(func(pod *corev1.Pod) {
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: state}}
	})
}

func logsSpecs() {
	var node *kubelet
	BeforeAll(func() { node = startKubelet() })

	It("prints an array's output as text, and says why there is none", func() {
		ann := join(live.Team("cpu=2"), "ann")
		first := ann.submits("sweep-1", inSweep("1")).RunPods().Pods[0]
		second := ann.submits("sweep-2", inSweep("2")).RunPods().Pods[0]
		ann.submits("next").Says("Waiting")
		Expect(ann.cannot("logs next")).To(containAll("job/next has no pods", "Waiting (InsufficientQuota)"))
		setContainer(first, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}})
		Expect(ann.cannot("logs sweep-1")).To(ContainSubstring("is in ImagePullBackOff"))

		const hostile = "\x1b]0;title\a\x1b[2J"
		node.write(first, "loss 0.5", hostile)
		node.write(second, "10%\r100%\r")
		Expect(ann.does("logs sweep-1")).To(Equal("loss 0.5\n^[]0;title\\u0007^[[2J"))
		Expect(ann.does("logs sweep-1 --raw")).To(Equal("loss 0.5\n" + hostile))
		Expect(ann.does("logs sweep")).To(And(
			HavePrefix("[%s] loss 0.5\n", first.Name), HaveSuffix(fmt.Sprintf("[%[1]s] 10%%\n[%[1]s] 100%%", second.Name))))
		line, _, _ := strings.Cut(ann.does("logs sweep -o json"), "\n")
		Expect(line).To(MatchJSON(fmt.Sprintf(`{"job": {"kind": "Job", "namespace": %q, "name": "sweep-1"},
			"pod": %q, "container": "main", "time": "2030-01-02T03:04:05Z", "text": "loss 0.5"}`, ann.Name, first.Name)))
		Expect(ann.cannot("logs sweep -c other")).To(ContainSubstring("has the containers main"))
	})

	It("follows a job from before its start to its end, and prints each line once", func() {
		ann := join(live.Team("cpu=1"), "ann")
		blocker, job := ann.submits("blocker").Starts(), ann.submits("train")
		following := ann.start("logs", "train", "-f")
		blocker.Complete()
		pod := job.RunPods().Pods[0]
		node.write(pod, "one", "same", "same")
		Eventually(following.out).Should(gbytes.Say("one\nsame\nsame\n"))
		node.write(pod, "same", "last")
		setContainer(pod, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}})
		job.Complete()
		Expect(following.exits(0)).To(Equal("one\nsame\nsame\nsame\nlast"))
	})

	It("finds the pods of any kind, whatever stands between them and the job", func() {
		describeWidgets()
		ann := join(live.Team("cpu=1"), "ann", editing...)
		wl := ann.creates(widget, "gadget").Workload()
		wl.Has("Admitted=True")
		pod := &corev1.Pod{ObjectMeta: ann.Meta("worker"), Spec: rig.Template("cpu=1").Spec}
		pod.Spec.NodeName = "node"
		pod.Annotations = map[string]string{"kueue.x-k8s.io/workload": wl.Name}
		node.write(rig.Create(live, pod), "working")
		Expect(join(ann.Team, "bob").does("logs gadget")).To(Equal("working"))
	})
}
