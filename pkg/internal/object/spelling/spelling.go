// Package spelling helps to word messages. It spells counts and amounts, keeps a message within a size, and finds the
// name that a misspelt one was meant to be.
package spelling

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the other name that is most like the given one, or "" if none is near.
// A name is near if it differs by letter case and up to two edits (one, if it is short), or is the other cut short.
func Nearest(name string, others []string) string {
	nearest, least := "", 3
	if len(name) < 4 {
		least = 2
	}
	for _, other := range slices.Sorted(slices.Values(others)) {
		a, b := strings.ToLower(name), strings.ToLower(other)
		distance := levenshtein.ComputeDistance(a, b)
		if len(a) >= 3 && strings.HasPrefix(b, a) {
			distance = min(distance, 2)
		}
		if distance < least && other != name {
			nearest, least = other, distance
		}
	}
	return nearest
}

// Clip returns at most so many bytes of a text, and no part of a character.
func Clip(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
