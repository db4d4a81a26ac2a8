//go:build e2e

package operations_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/util/sets"
)

const metricLists = "test/integration/released/testdata/"

// contract returns a line for each metric that has been promised: its name, type, labels and buckets.
func contract() sets.Set[string] {
	lines := sets.New[string]()
	for _, file := range must(filepath.Glob(filepath.Join(cluster.Root, metricLists, "*/metrics.txt"))) {
		for line := range strings.Lines(string(must(os.ReadFile(file)))) {
			lines.Insert(strings.TrimSpace(line))
		}
	}
	return lines
}

// departures lists how a scrape differs from the contract.
func departures(scrape string) (found []string, err error) {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(scrape))
	served := sets.New[string]()
	for name, family := range families {
		if !strings.HasPrefix(name, "kueue_") && !strings.HasPrefix(name, "allot_") {
			continue
		}
		for _, series := range family.GetMetric() {
			var labels []string
			for _, label := range series.GetLabel() {
				labels = append(labels, label.GetName())
			}
			var buckets []float64
			for _, bucket := range series.GetHistogram().GetBucket() {
				if !math.IsInf(bucket.GetUpperBound(), 1) {
					buckets = append(buckets, bucket.GetUpperBound())
				}
			}
			slices.Sort(labels)
			served.Insert(strings.TrimSuffix(fmt.Sprintf("%s %s %v %v", name, family.GetType(), labels, buckets), " []"))
		}
	}
	for _, line := range sets.List(contract().Difference(served)) {
		found = append(found, "removed or changed: "+line)
	}
	for _, line := range sets.List(served.Difference(contract())) {
		found = append(found, "new, so add it to "+metricLists+"added/metrics.txt: "+line)
	}
	return found, err
}

var _ = Describe("The manual", func() {
	It("names every metric", func() {
		page := string(must(os.ReadFile(filepath.Join(cluster.Root, "site", "monitoring.md"))))
		Expect(contract()).NotTo(BeEmpty())
		for line := range contract() {
			name, _, _ := strings.Cut(line, " ")
			twin := strings.Replace(name, "local_queue_", "", 1)
			Expect(page).To(Or(ContainSubstring("`"+name+"`"), ContainSubstring("`"+twin+"` (L)")), name)
		}
	})
})
