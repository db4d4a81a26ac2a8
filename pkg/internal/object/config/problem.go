package config

import "strings"

// Refusal is a field or a feature gate with which the manager does not start.
type Refusal struct {
	// Field is a path in the file, such as "tls.cipherSuites[0]", or names a flag.
	Field string
	// Why says what is wrong, and how to fix it.
	Why string
}

func (r Refusal) String() string { return r.Field + ": " + r.Why }

// Refusals are in the order in which they were found.
type Refusals []Refusal

// Join returns the text of all the refusals, with a separator between them.
func (rs Refusals) Join(separator string) string {
	lines := make([]string, len(rs))
	for i, r := range rs {
		lines[i] = r.String()
	}
	return strings.Join(lines, separator)
}

// Warning is a field that is accepted, but has no effect.
type Warning struct {
	// Field is a path in the file.
	Field string
	Why   string
}

func (w Warning) String() string { return w.Field + " has no effect: " + w.Why }
