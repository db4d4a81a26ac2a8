// Package property sets up the property tests of a package.
package property

import (
	"flag"
	"os"
	"strconv"
	"testing"

	_ "pgregory.net/rapid" // for its flags
)

// Main runs a package's tests, with a quick and fixed share of cases for each property.
// Flags such as -rapid.checks=100000 -rapid.seed=0 override it.
func Main(m *testing.M, checks int) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// Fewer gives a costly test a part of the cases. It is not for one that runs in parallel.
func Fewer(t *testing.T, divisor int) {
	checks := flag.Lookup("rapid.checks").Value
	set := func(value string) {
		if err := checks.Set(value); err != nil {
			t.Fatal(err)
		}
	}
	all, err := strconv.Atoi(checks.String())
	if err != nil {
		t.Fatal(err)
	}
	set(strconv.Itoa(max(1, all/divisor)))
	t.Cleanup(func() { set(strconv.Itoa(all)) })
}
