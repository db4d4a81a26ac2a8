package config

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Each method here checks one field, and records a refusal if it is wrong. It returns the field's value, or the
// default if the field is absent or refused, so that resolving can go on and find the other faults.

// syntax is a rule for names, and how to keep it.
type syntax struct {
	faults func(string) []string
	advice string
}

var (
	dnsLabel     = syntax{validation.IsDNS1123Label, "up to 63 lower-case letters, digits and dashes"}
	dnsSubdomain = syntax{validation.IsDNS1123Subdomain, "up to 253 lower-case letters, digits, dashes and dots"}
	qualified    = syntax{validation.IsQualifiedName, "a name such as cpu or example.com/team"}
	labelValue   = syntax{validation.IsValidLabelValue, "up to 63 letters, digits, dashes, dots and underscores"}
)

func (r *resolver) name(field string, value *string, fallback string, rule syntax) string {
	if value == nil {
		return fallback
	}
	if len(rule.faults(*value)) > 0 {
		r.refuse(field, "%q is not a valid name; use %s", *value, rule.advice)
		return fallback
	}
	return *value
}

// choice takes the first of the allowed values as the default.
func (r *resolver) choice(field string, value *string, allowed ...string) string {
	if value == nil {
		return allowed[0]
	}
	if !slices.Contains(allowed, *value) {
		r.refuse(field, "%q is not supported; use %s", *value, strings.Join(allowed, " or "))
		return allowed[0]
	}
	return *value
}

func (r *resolver) duration(field string, value *metav1.Duration, fallback time.Duration) time.Duration {
	if value == nil {
		return fallback
	}
	if value.Duration < 0 {
		r.refuse(field, "%s is negative; use a positive duration", value.Duration)
		return fallback
	}
	return value.Duration
}

func (r *resolver) positiveDuration(field string, value *metav1.Duration, fallback time.Duration) time.Duration {
	if value != nil && value.Duration == 0 {
		r.refuse(field, "cannot be 0; use a positive duration, or leave it out for %s", fallback)
		return fallback
	}
	return r.duration(field, value, fallback)
}

func (r *resolver) atLeast(least int32, field string, value *int32, fallback int32) int32 {
	if value == nil {
		return fallback
	}
	if *value < least {
		r.refuse(field, "%d is too small; use %d or more", *value, least)
		return fallback
	}
	return *value
}

// orEmpty treats an absent block as an empty one.
func orEmpty[T any](value *T) T {
	if value == nil {
		value = new(T)
	}
	return *value
}

// ifSet treats a zero value as absent.
func ifSet[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
