package simulator

import (
	"fmt"
	"math"
	"path"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	corev1 "k8s.io/api/core/v1"
)

// Unit is what people count a resource in.
type Unit struct {
	// Name is singular, as in GPU.
	Name    string
	scale   float64
	classes []sizeClass
}

// sizeClass holds the jobs that are smaller than a bound, and in no earlier class.
type sizeClass struct {
	name  string
	below float64
}

// UnitOf returns a resource's unit.
func UnitOf(resource corev1.ResourceName) Unit {
	u, bounds, plural := Unit{Name: path.Base(string(resource)), scale: 1}, []float64{2, 8, 32}, ""
	switch {
	case u.Name == "gpu" || u.Name == "tpu":
		u.Name, plural = strings.ToUpper(u.Name), "s"
	case resource == corev1.ResourcePods:
		u.Name, plural = "pod", "s"
	case resource == corev1.ResourceCPU:
		u.Name, plural, bounds = "core", "s", append(bounds, 128, 512)
	case resource == corev1.ResourceMemory, resource == corev1.ResourceEphemeralStorage, strings.HasPrefix(u.Name, corev1.ResourceHugePagesPrefix):
		u.Name, u.scale, bounds = "GiB", 1<<30, append(bounds, 128, 512)
	}
	u.classes = []sizeClass{{"no " + u.Name, math.SmallestNonzeroFloat64}, {"1 " + u.Name, bounds[0]}}
	for i, below := range bounds[1:] {
		u.classes = append(u.classes, sizeClass{fmt.Sprintf("%g-%g %s%s", bounds[i], below-1, u.Name, plural), below})
	}
	u.classes = append(u.classes, sizeClass{fmt.Sprintf("%g+ %s%s", bounds[len(bounds)-1], u.Name, plural), math.Inf(1)})
	return u
}

// of converts from cores, bytes or whole units.
func (u Unit) of(amount float64) float64 { return amount / u.scale }

// class returns the index of a size's class. Sizes are rounded up to whole units.
func (u Unit) class(size float64) (index int) {
	for math.Ceil(size) >= u.classes[index].below {
		index++
	}
	return index
}

var english = message.NewPrinter(language.English)

// Count spells a number to one decimal at most, as in 978,078.5.
func Count(n float64) string { return strings.TrimSuffix(english.Sprintf("%.1f", n), ".0") }

// Length spells seconds in their two largest units, as in 9h13m.
func Length(seconds float64) string {
	const day = 24 * time.Hour
	d := time.Duration(seconds * float64(time.Second))
	switch s, m, h := d.Round(time.Second), d.Round(time.Minute), d.Round(time.Hour); {
	case s < time.Minute:
		return s.String()
	case s < time.Hour:
		return fmt.Sprintf("%dm%02ds", s/time.Minute, s%time.Minute/time.Second)
	case m < day:
		return fmt.Sprintf("%dh%02dm", m/time.Hour, m%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%dd%02dh", h/day, h%day/time.Hour)
	}
}
