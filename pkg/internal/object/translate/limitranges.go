package translate

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresources "k8s.io/component-helpers/resource"
)

// itemsOf returns the LimitRanges' items of one type.
func itemsOf(ranges []*corev1.LimitRange, kind corev1.LimitType) iter.Seq[*corev1.LimitRangeItem] {
	return func(yield func(*corev1.LimitRangeItem) bool) {
		for _, limitRange := range ranges {
			for i := range limitRange.Spec.Limits {
				if item := &limitRange.Spec.Limits[i]; item.Type == kind && !yield(item) {
					return
				}
			}
		}
	}
}

// applyLimitRanges gives containers the limits and requests that they lack.
//
// The API server takes a namespace's LimitRanges in no fixed order, so where they disagree, pods of
// one template differ. The largest default that it would accept pays for any of them.
func applyLimitRanges(pod *corev1.PodSpec, ranges []*corev1.LimitRange) {
	if len(ranges) == 0 {
		return
	}

	accepted := func(name corev1.ResourceName, amount resource.Quantity) bool {
		for item := range itemsOf(ranges, corev1.LimitTypeContainer) {
			if most, bounded := item.Max[name]; bounded && amount.Cmp(boundedCopy(most)) > 0 {
				return false
			}
		}
		return true
	}
	// raise keeps, for each resource, the largest of the offers that every maximum accepts.
	raise := func(chosen, offered corev1.ResourceList) {
		for name, amount := range offered {
			current, set := chosen[name]
			if !set || !accepted(name, current) || accepted(name, amount) && amount.Cmp(current) > 0 {
				chosen[name] = amount
			}
		}
	}

	limits, requests := corev1.ResourceList{}, corev1.ResourceList{}
	for item := range itemsOf(ranges, corev1.LimitTypeContainer) {
		// A LimitRange from a file lacks what the server derives when it stores one.
		limit := fill(fill(nil, item.Default), item.Max)
		raise(limits, limit)
		raise(requests, fill(fill(fill(nil, item.DefaultRequest), limit), item.Min))
	}

	for c := range allContainers(pod) {
		c.Resources.Limits = fill(c.Resources.Limits, limits)
		c.Resources.Requests = fill(c.Resources.Requests, requests)
	}
}

// checkLimitRanges returns the first bound that a pod breaks.
func checkLimitRanges(pod *corev1.Pod, ranges []*corev1.LimitRange) error {
	for item := range itemsOf(ranges, corev1.LimitTypeContainer) {
		for c := range allContainers(&pod.Spec) {
			if err := checkBounds(&c.Resources, item); err != nil {
				return fmt.Errorf("container %s %w", c.Name, err)
			}
		}
	}
	for item := range itemsOf(ranges, corev1.LimitTypePod) {
		options := podresources.PodResourcesOptions{ExcludeOverhead: true}
		total := corev1.ResourceRequirements{
			Requests: podresources.PodRequests(pod, options),
			Limits:   podresources.PodLimits(pod, options),
		}
		if err := checkBounds(&total, item); err != nil {
			return fmt.Errorf("the pod %w", err)
		}
	}
	return nil
}

// checkBounds returns the first bound of an item that is broken. The error completes a sentence about who breaks it.
func checkBounds(r *corev1.ResourceRequirements, item *corev1.LimitRangeItem) error {
	const but = "and the namespace's LimitRange"
	for _, name := range slices.Sorted(maps.Keys(item.Min)) {
		least := boundedCopy(item.Min[name])
		request, requested := r.Requests[name]
		limit, limited := r.Limits[name]
		switch {
		case !requested || request.Cmp(least) < 0:
			return fmt.Errorf("requests %s %s, %s wants at least %s", &request, name, but, &least)
		case limited && limit.Cmp(least) < 0:
			return fmt.Errorf("may use %s %s, %s wants at least %s", &limit, name, but, &least)
		}
	}

	for _, name := range slices.Sorted(maps.Keys(item.Max)) {
		most, request := boundedCopy(item.Max[name]), r.Requests[name]
		limit, limited := r.Limits[name]
		switch {
		case request.Cmp(most) > 0:
			return fmt.Errorf("requests %s %s, %s allows at most %s", &request, name, but, &most)
		case !limited:
			return fmt.Errorf("has no limit of %s, %s allows at most %s; set one", name, but, &most)
		case limit.Cmp(most) > 0:
			return fmt.Errorf("may use %s %s, %s allows at most %s", &limit, name, but, &most)
		}
	}

	for _, name := range slices.Sorted(maps.Keys(item.MaxLimitRequestRatio)) {
		ratio, request, limit := boundedCopy(item.MaxLimitRequestRatio[name]), r.Requests[name], r.Limits[name]
		if request.IsZero() || limit.IsZero() || limit.Cmp(product(request, ratio)) > 0 {
			return fmt.Errorf("requests %s %s with a limit of %s, %s wants both, and a ratio of at most %s",
				&request, name, &limit, but, &ratio)
		}
	}
	return nil
}
