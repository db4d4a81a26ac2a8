package translate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresources "k8s.io/component-helpers/resource"

	"allot.dev/allot/pkg/internal/config"
	"allot.dev/allot/pkg/internal/model"
)

// Environment is what decides a pod's requests besides the pod. The zero value adds nothing.
type Environment struct {
	Resources config.Resources
	// LimitRanges are those of the pod's namespace, by name.
	LimitRanges []*corev1.LimitRange
	// Overhead, if set, returns a RuntimeClass's overhead.
	Overhead func(runtimeClass string) corev1.ResourceList
	// DeviceClasses, if set, returns the classes that offer an extended resource, by name.
	DeviceClasses func(corev1.ResourceName) []*resourcev1.DeviceClass
	// ClaimTemplate returns one of the namespace's, or nil. If it is not set, claims are not looked at.
	ClaimTemplate func(name string) *resourcev1.ResourceClaimTemplate
}

// Defaulted returns what decides a pod's requests, with all that the API server would fill in.
func (e *Environment) Defaulted(spec *corev1.PodSpec) *corev1.PodSpec {
	bounds := e.bounds(corev1.LimitTypeContainer)
	defaulted := func(containers []corev1.Container) []corev1.Container {
		result := make([]corev1.Container, len(containers))
		for i := range containers {
			c := &containers[i]
			result[i].Name, result[i].RestartPolicy, result[i].Resources = c.Name, c.RestartPolicy, withDefaults(c.Resources, bounds)
		}
		return result
	}
	result := &corev1.PodSpec{InitContainers: defaulted(spec.InitContainers), Containers: defaulted(spec.Containers), Overhead: fill(nil, spec.Overhead)}
	if spec.RuntimeClassName != nil && len(spec.Overhead) == 0 && e.Overhead != nil {
		result.Overhead = fill(nil, e.Overhead(*spec.RuntimeClassName))
	}
	if spec.Resources != nil {
		result.Resources = new(withDefaults(*spec.Resources, e.bounds(corev1.LimitTypePod)))
	}
	return result
}

// Requests returns what one pod is charged, sorted by resource. The error is a ClaimError, or
// says why the API server would refuse to create the pod.
func (e *Environment) Requests(spec *corev1.PodSpec) ([]model.Request, error) {
	charged, _, err := e.requests(spec)
	return charged, err
}

// requests also returns what the pod takes of a node, or nil if that is what it is charged.
func (e *Environment) requests(spec *corev1.PodSpec) (charged, footprint []model.Request, _ error) {
	container, whole := e.bounds(corev1.LimitTypeContainer), e.bounds(corev1.LimitTypePod)
	pod := &corev1.Pod{Spec: *e.Defaulted(spec)}
	var problem error
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			problem = cmp.Or(problem, check("container "+containers[i].Name, containers[i].Resources, container))
		}
	}
	if pod.Spec.Resources != nil {
		problem = cmp.Or(problem, check("the pod", *pod.Spec.Resources, corev1.LimitRangeItem{}))
	}

	total := podresources.PodRequests(pod, podresources.PodResourcesOptions{})
	problem = cmp.Or(problem, check("the pod", corev1.ResourceRequirements{Requests: total}, whole))
	footprint = slices.DeleteFunc(Amounts(total), func(r model.Request) bool { return r.Resource == corev1.ResourcePods })
	maps.DeleteFunc(total, func(name corev1.ResourceName, _ resource.Quantity) bool {
		return slices.ContainsFunc(e.Resources.ExcludePrefixes, func(prefix string) bool { return strings.HasPrefix(string(name), prefix) })
	})
	total = e.chargeExtended(transform(total, e.Resources.Transformations))
	problem = cmp.Or(e.chargeClaims(spec.ResourceClaims, total), problem)
	delete(total, corev1.ResourcePods)
	if charged = Amounts(total); slices.Equal(charged, footprint) {
		footprint = nil
	}
	return charged, footprint, problem
}

// bounds merges the LimitRanges of one type: the first defaults, and the tightest limits.
func (e *Environment) bounds(kind corev1.LimitType) corev1.LimitRangeItem {
	var merged corev1.LimitRangeItem
	tighten := func(bounds, other corev1.ResourceList, tighter int) corev1.ResourceList {
		for name, q := range other {
			if current, set := bounds[name]; set && current.Cmp(tame(q)) == -tighter {
				bounds[name] = tame(q)
			}
		}
		return fill(bounds, other)
	}
	for _, limitRange := range e.LimitRanges {
		for _, item := range limitRange.Spec.Limits {
			if item.Type == kind {
				merged.Default, merged.DefaultRequest = fill(merged.Default, item.Default), fill(merged.DefaultRequest, item.DefaultRequest)
				merged.Max, merged.Min = tighten(merged.Max, item.Max, -1), tighten(merged.Min, item.Min, +1)
			}
		}
	}
	return merged
}

func withDefaults(given corev1.ResourceRequirements, bounds corev1.LimitRangeItem) corev1.ResourceRequirements {
	limits := fill(fill(nil, given.Limits), bounds.Default)
	return corev1.ResourceRequirements{Limits: limits, Requests: fill(fill(fill(nil, given.Requests), bounds.DefaultRequest), limits), Claims: given.Claims}
}

func check(who string, r corev1.ResourceRequirements, bounds corev1.LimitRangeItem) error {
	for _, name := range slices.Sorted(maps.Keys(r.Requests)) { // every limit has become a request too
		request := r.Requests[name]
		limit, limited := r.Limits[name]
		if !limited {
			limit = request
		}
		most, hasMax := bounds.Max[name]
		least := bounds.Min[name]
		switch {
		case request.Sign() < 0:
			return fmt.Errorf("%s requests %s %s; a request cannot be negative", who, &request, name)
		case request.Cmp(limit) > 0:
			return fmt.Errorf("%s requests %s %s, above its limit of %s; lower the request or set a higher limit", who, &request, name, &limit)
		case hasMax && limit.Cmp(most) > 0:
			return fmt.Errorf("%s may use %s %s, and the namespace's LimitRange allows at most %s", who, &limit, name, &most)
		case request.Cmp(least) < 0:
			return fmt.Errorf("%s requests %s %s, and the namespace's LimitRange wants at least %s", who, &request, name, &least)
		}
	}
	return nil
}

// transform applies each transformation to the original requests, so that they do not chain.
func transform(requests corev1.ResourceList, transformations []config.Transformation) corev1.ResourceList {
	if len(transformations) == 0 {
		return requests
	}
	result, gains := maps.Clone(requests), corev1.ResourceList{}
	for _, t := range transformations {
		input, present := requests[t.Input]
		if !present {
			continue
		}
		if multiplier, present := requests[t.MultiplyBy]; present {
			input = product(input, multiplier)
		}
		for name, factor := range t.Outputs {
			gain := product(input, factor)
			gain.Add(gains[name])
			gains[name] = gain
		}
		if t.Replace {
			delete(result, t.Input)
		}
	}
	for name, gain := range gains {
		if gain.Sign() < 0 {
			gain = resource.Quantity{}
		}
		gain.Add(result[name])
		result[name] = gain
	}
	return result
}
