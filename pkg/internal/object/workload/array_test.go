package workload_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"allot.dev/allot/pkg/internal/object/workload"
)

func TestIndexesAreReadAsSlurmWritesThem(t *testing.T) {
	g := NewWithT(t)
	for text, want := range map[string][]int{
		"7": {7}, "1-3": {1, 2, 3}, "0-15:4": {0, 4, 8, 12}, "9, 1-2,2": {1, 2, 9}, "1,3,4,5,10-40:10": {1, 3, 4, 5, 10, 20, 30, 40},
	} {
		g.Expect(workload.ParseIndexes(text)).To(Equal(want), text)
		g.Expect(workload.ParseIndexes(workload.SpellIndexes(want))).To(Equal(want), text)
	}
	g.Expect(workload.ParseIndexes("1-1000")).To(HaveLen(workload.MaxArraySize))
	g.Expect(workload.SpellIndexes([]int{1, 3, 4, 5, 10, 20, 30, 40})).To(Equal("1,3-5,10-40:10"))

	for text, why := range map[string]string{
		"0-1000": "at most 1000", "0-999999999": "at most 1000", "1-600,1001-1600": "at most 1000", "1-9%2": "leave out the %",
		"": "no index", "5-1": "no index", "1-9:0": "no index", "-1": "no index", "1..9": "no index", "1,": "no index",
	} {
		g.Expect(workload.ParseIndexes(text)).Error().To(MatchError(ContainSubstring("%s", why)), text)
	}
}
