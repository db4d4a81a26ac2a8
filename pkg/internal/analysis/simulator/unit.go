package simulator

import (
	"fmt"
	"math"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Unit is what people count a resource in.
type Unit struct {
	// Name is singular, as in GPU.
	Name    string
	plural  string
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
	u := Unit{Name: path.Base(string(resource)), scale: 1}
	bounds := []uint{2, 8, 32}
	plural := ""
	switch {
	case u.Name == "gpu" || u.Name == "tpu":
		u.Name, plural = strings.ToUpper(u.Name), "s"
	case resource == corev1.ResourcePods:
		u.Name, plural = "pod", "s"
	case resource == corev1.ResourceCPU:
		u.Name, plural = "core", "s"
		bounds = append(bounds, 128, 512)
	case resource == corev1.ResourceMemory, resource == corev1.ResourceEphemeralStorage,
		strings.HasPrefix(u.Name, corev1.ResourceHugePagesPrefix):
		u.Name, u.scale = "GiB", 1<<30
		bounds = append(bounds, 128, 512)
	}

	u.plural = u.Name + plural
	return u.withSizes(bounds)
}

// withSizes returns the unit with a class that begins at each of the sizes, which are in order and all different.
func (u Unit) withSizes(sizes []uint) Unit {
	u.classes = []sizeClass{{"no " + u.Name, math.SmallestNonzeroFloat64}}
	from := 1.0
	for _, size := range sizes {
		below := float64(size)
		switch {
		case below <= 1:
			continue
		case below == 2:
			u.classes = append(u.classes, sizeClass{"1 " + u.Name, below})
		case below == from+1:
			u.classes = append(u.classes, sizeClass{fmt.Sprintf("%.0f %s", from, u.plural), below})
		default:
			u.classes = append(u.classes, sizeClass{fmt.Sprintf("%.0f-%.0f %s", from, below-1, u.plural), below})
		}
		from = below
	}
	u.classes = append(u.classes, sizeClass{fmt.Sprintf("%.0f+ %s", from, u.plural), math.Inf(1)})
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
