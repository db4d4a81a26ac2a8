package statement_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/statement"
	"allot.dev/allot/pkg/internal/history"
)

// tenant may not list UsageRecords.
type tenant struct{ client.Reader }

func (tenant) List(context.Context, client.ObjectList, ...client.ListOption) error {
	return apierrors.NewForbidden(schema.GroupResource{Resource: "usagerecords"}, "", errors.New("no"))
}

type manager struct{ err error }

func (m manager) AskUsage(context.Context, history.UsageQuery) (*history.Usage, error) {
	return &history.Usage{Hours: []history.Hours{
		{Group: history.Group{User: "bob", Flavor: "a100"}, Resource: "nvidia.com/gpu", Hours: 1.005},
		{Group: history.Group{User: "ada", Flavor: "h100"}, Resource: "memory", Hours: 100 << 30},
		{Group: history.Group{User: "ada", Flavor: "h100"}, Resource: "cpu", Hours: 7},
		{Group: history.Group{User: "ada", Flavor: "h100"}, Resource: "nvidia.com/gpu", Hours: 10, BorrowedHours: 4},
	}}, m.err
}

func charged(t *testing.T, list string) (*statement.Statement, error) {
	s, err := statement.FromCluster(t.Context(), tenant{}, manager{}, statement.Flags{By: "user"}, time.Now())
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	prices, err := statement.ReadPrices(strings.NewReader(list))
	if err != nil {
		return nil, err
	}
	return s, s.Charge(prices)
}

func TestPricesGiveTheSameCostsHoweverTheyAreSaved(t *testing.T) {
	const clean = "resource,flavor,price,borrowed_price\nnvidia.com/gpu,h100,2.50,1.25\nnvidia.com/gpu,,1,\nmemory,,0.004,\n"
	for _, list := range []string{
		clean,
		"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.ReplaceAll(clean, ",", "\t"),
		"Prices 2026;;;\n\nPrice;Borrowed price;Flavour;Resource\n2,50 €;1,25 €;H100;NVIDIA.com/GPU\n;;;\n1;;;nvidia.com/gpu\n0,004;;;memory\n",
		"# per hour\nresource, flavor, price, borrowed_price\n\"nvidia.com/gpu\", h100, $2.5, $1.25\nnvidia.com/gpu,,1\nmemory,,4e-3",
	} {
		g := NewWithT(t)
		s, err := charged(t, list)
		g.Expect(err).NotTo(HaveOccurred(), list)
		g.Expect(s.Costs).To(Equal([]statement.Cost{{Names: statement.Names{User: "ada"}, Cost: 20.40}, {Names: statement.Names{User: "bob"}, Cost: 1.01}}), list)
		g.Expect(*s.Cost).To(Equal(21.41))
		g.Expect(s.Notes).To(ConsistOf("The costs leave out what has no price: cpu in h100."))
		g.Expect(s.Totals[0]).To(Equal(statement.Line{
			Names: statement.Names{Resource: "nvidia.com/gpu"}, Hours: 11.005, OwnHours: new(7.005), BorrowedHours: new(4.0), Cost: new(21.01),
		}))
	}
}

func TestBadPricesAreRefusedWithTheirCause(t *testing.T) {
	for list, cause := range map[string]string{
		"":                                      "no header row",
		"gpu,2\n":                               "columns resource and price",
		"resource,price\n":                      "no prices",
		"resource,price\ncpu,\n":                `line 2: "" is not a price`,
		"resource,price\ncpu,-1\n":              "not a price",
		"resource,price\ncpu,NaN\n":             "not a price",
		"resource,price\ncpu,1e300\n":           "not a price",
		"resource,price\ncpu,=1+1\n":            "not a price",
		"resource,price\n,1\n":                  "resource is missing",
		"resource,price\ncpu,2,50\n":            "more cells than the header",
		"resource;price\ncpu;1.250\n":           "line 2: \"1.250\" may be a fraction",
		"resource,price\ncpu,1\n\nCPU,2\n":      "line 4: cpu already has another price",
		"resource,price\ncpu,$1\nmemory,1€\n":   "both $ and €",
		"resource,price,Price\ncpu,1,2\n":       "two columns",
		strings.Repeat("resource,price\n", 1e5): "larger than 1 MiB",
	} {
		_, err := charged(t, list)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(cause)))
	}
}

func TestAMisspeltColumnOrFlavorIsPointedOut(t *testing.T) {
	s, err := charged(t, "resource,flavor,price,borowed\nnvidia.com/gpu,h10,2,1\nnvidia.com/gpu,,1,\n")
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(s.Notes).To(ContainElements(HaveSuffix("not used: borowed."), HaveSuffix("no hours: h10.")))
}

func TestAPriceForBorrowedHoursTakesAHistory(t *testing.T) {
	g := NewWithT(t)
	prices, err := statement.ReadPrices(strings.NewReader("resource,price,borrowed_price\ncpu,2,1\n"))
	g.Expect(err).NotTo(HaveOccurred())
	s := &statement.Statement{Usage: []statement.Line{{Names: statement.Names{Resource: "cpu"}, Hours: 1}}}
	g.Expect(s.Charge(prices)).To(MatchError(ContainSubstring("only the cluster's history can tell")))
}

func TestWhoMayNotReadTheRecordsGetsTheHistoryOrHearsWhyNot(t *testing.T) {
	g := NewWithT(t)
	ask := func(err error) (*statement.Statement, error) {
		return statement.FromCluster(t.Context(), tenant{}, manager{err}, statement.Flags{}, time.Now())
	}
	g.Expect(ask(nil)).To(HaveField("Usage", HaveLen(4)))
	g.Expect(ask(question.Errorf(question.HistoryDown, "it is down"))).Error().To(MatchError("it is down"))
	g.Expect(ask(question.Errorf(question.HistoryOff, "it is off"))).Error().To(MatchError(ContainSubstring("allot-usagerecord-viewer-role")))
}
