package translate

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	podresources "k8s.io/component-helpers/resource"
)

// missingClassError is the API server's refusal of a pod whose RuntimeClass does not exist.
type missingClassError struct{ error }

// defaultTolerations are given to a pod that says nothing about their taints.
var defaultTolerations = []corev1.Toleration{
	{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
}

// Defaulted returns what decides a pod's size and nodes, with all that the API server would fill in.
func (e *Environment) Defaulted(template *corev1.PodSpec) *corev1.PodSpec {
	pod, _ := e.create(template)
	return &pod.Spec
}

// create returns the pod that the API server would make of a template, and why it would refuse it, if so.
// The steps are the server's, and so is their order: each fills in only what the earlier ones left out.
func (e *Environment) create(template *corev1.PodSpec) (*corev1.Pod, error) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{
		InitContainers: withRequests(template.InitContainers),
		Containers:     withRequests(template.Containers),
		Overhead:       fill(nil, template.Overhead),
		NodeSelector:   template.NodeSelector,
		Affinity:       template.Affinity,
		Tolerations:    withDefaultTolerations(template.Tolerations),
	}}
	if template.Resources != nil && !e.Resources.PodLevelDropped {
		pod.Spec.Resources = podLevel(template.Resources, pod)
	}
	applyLimitRanges(&pod.Spec, e.LimitRanges)
	var refusal error
	if template.RuntimeClassName != nil && e.RuntimeClass != nil {
		refusal = e.applyRuntimeClass(&pod.Spec, *template.RuntimeClassName)
	}
	return pod, cmp.Or(refusal, checkResources(pod), checkLimitRanges(pod, e.LimitRanges))
}

// withRequests returns private copies of the containers' resources, in which a limit stands in for a missing request.
func withRequests(containers []corev1.Container) []corev1.Container {
	result := make([]corev1.Container, len(containers))
	for i := range containers {
		given := &containers[i].Resources
		result[i].Name = containers[i].Name
		result[i].RestartPolicy = containers[i].RestartPolicy
		result[i].Resources = corev1.ResourceRequirements{
			Limits:   fill(nil, given.Limits),
			Requests: fill(fill(nil, given.Requests), given.Limits),
			Claims:   given.Claims,
		}
	}
	return result
}

// podLevel completes a pod's own resources. Where the containers ask for something, a pod-level
// limit does not stand in for the request: their sum does.
func podLevel(given *corev1.ResourceRequirements, pod *corev1.Pod) *corev1.ResourceRequirements {
	own := &corev1.ResourceRequirements{Limits: fill(nil, given.Limits), Requests: fill(nil, given.Requests)}
	if len(own.Limits)+len(own.Requests) == 0 {
		return own
	}

	// Huge pages that the pod says nothing about are limited to the sum of its containers' limits.
	for name, sum := range podresources.AggregateContainerLimits(pod, podresources.PodResourcesOptions{}) {
		_, requested := own.Requests[name]
		if strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) && !requested {
			own.Limits = fill(own.Limits, corev1.ResourceList{name: sum})
		}
	}
	if len(own.Limits) == 0 {
		return own
	}

	for name, sum := range podresources.AggregateContainerRequests(pod, podresources.PodResourcesOptions{}) {
		if name == corev1.ResourceCPU || name == corev1.ResourceMemory {
			own.Requests = fill(own.Requests, corev1.ResourceList{name: sum})
		}
	}
	own.Requests = fill(own.Requests, own.Limits)
	return own
}

func withDefaultTolerations(given []corev1.Toleration) []corev1.Toleration {
	if len(given) == 0 {
		return slices.Clip(defaultTolerations) // shared, as most pods have no others
	}
	all := slices.Clip(given)
	for _, standard := range defaultTolerations {
		covers := func(t corev1.Toleration) bool {
			return (t.Key == "" || t.Key == standard.Key) && (t.Effect == "" || t.Effect == standard.Effect)
		}
		if !slices.ContainsFunc(given, covers) {
			all = append(all, standard)
		}
	}
	return all
}

// applyRuntimeClass gives a pod its class's overhead, tolerations and node selector, even if it returns a refusal.
func (e *Environment) applyRuntimeClass(pod *corev1.PodSpec, name string) (refusal error) {
	class := e.RuntimeClass(name)
	if class == nil {
		return missingClassError{fmt.Errorf("RuntimeClass %s does not exist; create it, or name another", name)}
	}

	var overhead corev1.ResourceList
	if class.Overhead != nil {
		overhead = fill(nil, class.Overhead.PodFixed)
	}
	if len(pod.Overhead) > 0 && !equality.Semantic.DeepEqual(pod.Overhead, overhead) {
		refusal = fmt.Errorf("the pod states another overhead than RuntimeClass %s; remove it from the pod", name)
	}
	pod.Overhead = overhead
	if class.Scheduling == nil {
		return refusal
	}

	pod.Tolerations = slices.Concat(pod.Tolerations, class.Scheduling.Tolerations)
	selector := map[string]string{}
	maps.Copy(selector, pod.NodeSelector)
	for _, key := range slices.Sorted(maps.Keys(class.Scheduling.NodeSelector)) {
		wanted := class.Scheduling.NodeSelector[key]
		if own, set := selector[key]; set && own != wanted {
			refusal = fmt.Errorf("RuntimeClass %s selects nodes with %s=%s, and the pod's nodeSelector wants %s; "+
				"remove that key from the pod", name, key, wanted, own)
		}
		selector[key] = wanted
	}
	pod.NodeSelector = selector
	return refusal
}

// checkResources returns the first contradiction among a pod's requests and limits.
func checkResources(pod *corev1.Pod) error {
	for c := range allContainers(&pod.Spec) {
		if err := checkRequests(&c.Resources); err != nil {
			return fmt.Errorf("container %s %w", c.Name, err)
		}
	}

	own := pod.Spec.Resources
	if own == nil {
		return nil
	}
	if err := checkRequests(own); err != nil {
		return fmt.Errorf("the pod %w", err)
	}
	sums := podresources.AggregateContainerRequests(pod, podresources.PodResourcesOptions{})
	if name := firstAbove(sums, own.Requests); name != "" {
		return fmt.Errorf("the containers request %s %s, above the pod's own request of %s; raise that",
			new(sums[name]), name, new(own.Requests[name]))
	}
	for _, c := range pod.Spec.Containers {
		if name := firstAbove(c.Resources.Limits, own.Limits); name != "" {
			return fmt.Errorf("container %s may use %s %s, above the pod's own limit of %s; raise that",
				c.Name, new(c.Resources.Limits[name]), name, new(own.Limits[name]))
		}
	}
	return nil
}

func checkRequests(r *corev1.ResourceRequirements) error {
	for _, name := range slices.Sorted(maps.Keys(r.Requests)) {
		if request := r.Requests[name]; request.Sign() < 0 {
			return fmt.Errorf("requests %s %s; a request cannot be negative", &request, name)
		}
	}
	if name := firstAbove(r.Requests, r.Limits); name != "" {
		return fmt.Errorf("requests %s %s, above its limit of %s; lower the request or set a higher limit",
			new(r.Requests[name]), name, new(r.Limits[name]))
	}
	return nil
}

// firstAbove returns the first resource, by name, whose amount is above a bound that it has; or "".
func firstAbove(amounts, bounds corev1.ResourceList) (first corev1.ResourceName) {
	for name, amount := range amounts {
		bound, bounded := bounds[name]
		if bounded && amount.Cmp(boundedCopy(bound)) > 0 && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

func allContainers(pod *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
			for i := range containers {
				if !yield(&containers[i]) {
					return
				}
			}
		}
	}
}
