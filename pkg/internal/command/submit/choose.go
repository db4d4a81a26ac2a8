package submit

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/command/options"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// needs are what decides which queues could take a job.
type needs struct {
	namespace string
	// queue and flavor are empty if any will do.
	queue, flavor string
	// accelerators are those that the job names, and anyGPU is true if it asks for GPUs without naming them.
	accelerators []corev1.ResourceName
	anyGPU       bool
}

// chooseQueue returns the one LocalQueue that the job can mean. It never guesses between two.
func chooseQueue(offer *question.Offer, n needs) (*question.OfferedQueue, error) {
	if len(offer.LocalQueues) == 0 {
		return nil, fmt.Errorf("namespace %s has no LocalQueue; name another with -n, or ask an administrator",
			n.namespace)
	}
	if n.flavor != "" && !slices.Contains(options.FlavorNames(offer), n.flavor) {
		return nil, notOffered("flavor", n.flavor, options.FlavorNames(offer))
	}
	if n.queue != "" {
		at := slices.IndexFunc(offer.LocalQueues, func(q question.OfferedQueue) bool { return q.Name == n.queue })
		if at < 0 {
			return nil, notOffered("LocalQueue", n.queue, options.LocalQueueNames(offer))
		}
		if lack := n.lack(offer.LocalQueues[at]); lack != "" {
			return nil, fmt.Errorf("LocalQueue %s has %s; the namespace has %s",
				n.queue, lack, describe(offer.LocalQueues))
		}
		return &offer.LocalQueues[at], nil
	}

	fitting := keep(offer.LocalQueues, func(q question.OfferedQueue) bool { return n.lack(q) == "" })
	// The default queue is the administrator's own answer, and a stopped queue is chosen only if all are.
	for _, preferred := range []func(question.OfferedQueue) bool{
		func(q question.OfferedQueue) bool { return q.Name == string(kueue.DefaultLocalQueueName) },
		func(q question.OfferedQueue) bool { return q.Inactive == "" },
	} {
		if better := keep(fitting, preferred); len(better) > 0 {
			fitting = better
		}
	}
	switch len(fitting) {
	case 0:
		return nil, fmt.Errorf("no LocalQueue of namespace %s has all that the job asks for; it has %s",
			n.namespace, describe(offer.LocalQueues))
	case 1:
		return &fitting[0], nil
	}
	return nil, fmt.Errorf("the job could go to several queues, so name one with --queue: %s", describe(fitting))
}

// lack returns what the queue does not have, or "".
func (n needs) lack(q question.OfferedQueue) string {
	if len(q.Resources) == 0 { // its ClusterQueue is missing, which the job will say
		return ""
	}
	if n.flavor != "" && !slices.Contains(q.Flavors, n.flavor) {
		return "no flavor " + n.flavor
	}
	if n.anyGPU && !slices.ContainsFunc(q.Resources, isGPU) {
		if slices.ContainsFunc(q.Resources, spelling.IsAccelerator) {
			return "no resource that is called a GPU, so say which you mean with --gpu-resource"
		}
		return "no GPUs"
	}
	for _, name := range n.accelerators {
		if !slices.Contains(q.Resources, name) {
			return "no quota of " + string(name)
		}
	}
	return ""
}

// isGPU tells nvidia.com/gpu and gpu.intel.com/i915 from a vendor's other resources, such as network devices.
func isGPU(name corev1.ResourceName) bool {
	return spelling.IsAccelerator(name) && (path.Base(string(name)) == "gpu" || strings.HasPrefix(string(name), "gpu."))
}

// chooseGPU returns the one resource that --gpus can mean in the queue.
func chooseGPU(q *question.OfferedQueue) (corev1.ResourceName, error) {
	gpus := keep(q.Resources, isGPU)
	switch len(gpus) {
	case 0:
		return "", fmt.Errorf("LocalQueue %s has no GPUs: %s", q.Name, cmp.Or(q.Inactive, "it has no quota"))
	case 1:
		return gpus[0], nil
	}
	return "", fmt.Errorf("LocalQueue %s has several kinds of GPU, so name one with --gpu-resource: %s",
		q.Name, join(gpus))
}

func notOffered(what, name string, names []string) error {
	hint := "there is none"
	if len(names) > 0 {
		hint = "choose from " + strings.Join(names, ", ")
	}
	if nearest := spelling.Nearest(name, names); nearest != "" {
		hint = "did you mean " + nearest + "?"
	}
	return fmt.Errorf("no %s %q is on offer; %s", what, name, hint)
}

// describe lists queues with what tells them apart.
func describe(queues []question.OfferedQueue) string {
	var items []string
	for _, q := range queues {
		has := cmp.Or(join(keep(q.Resources, spelling.IsAccelerator)), "no GPUs")
		items = append(items, fmt.Sprintf("%s (%s; flavors %s)", q.Name, has, cmp.Or(join(q.Flavors), "none")))
	}
	return strings.Join(items, ", ")
}

func keep[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !wanted(item) })
}

func join[S ~string](names []S) string {
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = string(name)
	}
	return strings.Join(words, ", ")
}
