package statement

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode"

	"k8s.io/utils/ptr"

	"allot.dev/allot/pkg/internal/analysis/trace"
	"allot.dev/allot/pkg/internal/engine/quota"
)

const (
	maxPricesBytes = 1 << 20
	// maxPrice keeps every cost finite.
	maxPrice = 1e12
)

// The columns of a price list.
const (
	resourceColumn = "resource"
	flavorColumn   = "flavor"
	priceColumn    = "price"
	borrowedColumn = "borrowedprice"
)

// Prices is what an hour of each resource costs: of a core, a GiB or a whole unit.
type Prices struct {
	byItem map[item]price
	// unused are the headers that mean nothing here.
	unused []string
}

// item is in lower case. Without a flavor, it stands for all that have no price of their own.
type item struct{ resource, flavor string }

type price struct{ own, borrowed float64 }

// Cost is what one group owes.
type Cost struct {
	Names
	Cost float64 `json:"cost"`
}

// columnOf returns a header without its letter case, spaces and punctuation.
func columnOf(header string) string {
	letters := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, header)
	return strings.Replace(letters, "flavour", flavorColumn, 1)
}

func isPricesHeader(cells []string) bool {
	has := func(column string) bool {
		return slices.ContainsFunc(cells, func(cell string) bool { return columnOf(cell) == column })
	}
	return has(resourceColumn) && has(priceColumn)
}

// ReadPrices reads a price list in CSV.
func ReadPrices(r io.Reader) (*Prices, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxPricesBytes+1))
	if err != nil {
		return nil, err
	} else if len(data) > maxPricesBytes {
		return nil, fmt.Errorf("the file is larger than %d MiB, the most that a price list may be", maxPricesBytes>>20)
	}
	sheet, err := trace.ReadSheet(bytes.NewReader(data), isPricesHeader)
	if errors.Is(err, trace.ErrNoHeader) {
		return nil, fmt.Errorf("%w; a price list is CSV with the columns resource and price, "+
			"and may have flavor and borrowed_price", err)
	} else if err != nil {
		return nil, err
	}

	reader := &priceReader{sheet: sheet, columns: map[string]int{}, prices: &Prices{byItem: map[item]price{}}}
	if err := reader.readHeader(); err != nil {
		return nil, err
	}
	for _, row := range sheet.Rows {
		if err := reader.readRow(row); err != nil {
			return nil, fmt.Errorf("line %d: %w", row.Line, err)
		}
	}
	if len(sheet.Rows) == 0 {
		return nil, errors.New("there are no prices under the header")
	}
	return reader.prices, sheet.Doubt()
}

type priceReader struct {
	sheet   *trace.Sheet
	columns map[string]int
	// currency is the first sign of one that a price had.
	currency string
	prices   *Prices
}

func (r *priceReader) readHeader() error {
	for i, header := range r.sheet.Header {
		switch column := columnOf(header); column {
		case resourceColumn, flavorColumn, priceColumn, borrowedColumn:
			if _, twice := r.columns[column]; twice {
				return fmt.Errorf("there are two columns %s; remove one", header)
			}
			r.columns[column] = i
		case "":
		default:
			r.prices.unused = append(r.prices.unused, header)
		}
	}
	return nil
}

func (r *priceReader) readRow(row trace.SheetRow) error {
	cell := func(column string) string {
		if i, exists := r.columns[column]; exists {
			return row.Cells[i]
		}
		return ""
	}
	what := item{strings.ToLower(cell(resourceColumn)), strings.ToLower(cell(flavorColumn))}
	if what.resource == "" {
		return errors.New("the resource is missing; name one, such as nvidia.com/gpu")
	}

	own, err := r.amount(row.Line, cell(priceColumn))
	if err != nil {
		return err
	}
	p := price{own, own}
	if text := cell(borrowedColumn); text != "" {
		p.borrowed, err = r.amount(row.Line, text)
		if err != nil {
			return err
		}
	}
	if earlier, twice := r.prices.byItem[what]; twice && earlier != p {
		return fmt.Errorf("%.60s already has another price; remove one, or give each a flavor", what.resource)
	}
	r.prices.byItem[what] = p
	return nil
}

// amount reads a price, which may have the sign of a currency before or after it.
func (r *priceReader) amount(line int, text string) (float64, error) {
	number := strings.TrimSpace(strings.TrimFunc(text, func(c rune) bool { return unicode.Is(unicode.Sc, c) }))
	value, ok := r.sheet.Number(line, number)
	if !ok || value < 0 || value > maxPrice {
		return 0, fmt.Errorf("%.60q is not a price; write a number, as in 2.50, or 0 for what is free", text)
	}

	if sign := strings.TrimSpace(strings.Replace(text, number, "", 1)); sign != "" {
		if r.currency != "" && sign != r.currency {
			return 0, fmt.Errorf("the prices are in both %s and %s; use one currency", r.currency, sign)
		}
		r.currency = sign
	}
	return value, nil
}

func (p *Prices) of(names Names) (price, bool) {
	resource := strings.ToLower(string(names.Resource))
	if own, exists := p.byItem[item{resource, names.Flavor}]; exists {
		return own, true
	}
	general, exists := p.byItem[item{resource: resource}]
	return general, exists
}

// Charge adds the costs. Each line's is rounded to hundredths, and every sum is that of the rounded ones.
func (s *Statement) Charge(prices *Prices) error {
	var unpriced []string
	s.Cost = new(0.0)
	for i := range s.Usage {
		l := &s.Usage[i]
		p, priced := prices.of(l.Names)
		if !priced {
			unpriced = append(unpriced, string(l.Resource)+" in "+l.Flavor)
			continue
		}
		if p.borrowed != p.own && !s.Split {
			return fmt.Errorf("borrowed %s has a price of its own, but only the cluster's history can tell which "+
				"hours were borrowed, and it was not read", l.Resource)
		}

		borrowed := ptr.Deref(l.BorrowedHours, 0)
		cost := (l.Hours-borrowed)*p.own + borrowed*p.borrowed
		if quota.IsBytes(l.Resource) {
			cost /= 1 << 30
		}
		l.Cost = new(cents(cost))
		s.addCost(l)
	}
	slices.SortFunc(s.Costs, func(a, b Cost) int { return compare(a.Names, b.Names) })
	s.addTotals()
	s.notePrices(prices, unpriced)
	return nil
}

func (s *Statement) addCost(l *Line) {
	group := l.Names
	group.Resource = ""
	if s.By != ByFlavor {
		group.Flavor = ""
	}
	at := slices.IndexFunc(s.Costs, func(c Cost) bool { return c.Names == group })
	if at < 0 {
		at = len(s.Costs)
		s.Costs = append(s.Costs, Cost{Names: group})
	}
	s.Costs[at].Cost = cents(s.Costs[at].Cost + *l.Cost)
	*s.Cost = cents(*s.Cost + *l.Cost)
}

// notePrices keeps a misspelt name from passing for a price that applied.
func (s *Statement) notePrices(prices *Prices, unpriced []string) {
	note := func(text string, names []string) {
		if len(names) > 0 {
			slices.Sort(names)
			s.Notes = append(s.Notes, text+": "+strings.Join(slices.Compact(names), ", ")+".")
		}
	}
	var idle []string
	for what := range prices.byItem {
		applies := func(l Line) bool { return l.Flavor == what.flavor }
		if what.flavor != "" && !slices.ContainsFunc(s.Usage, applies) {
			idle = append(idle, what.flavor)
		}
	}
	note("These columns of the prices are not used", prices.unused)
	note("The costs leave out what has no price", unpriced)
	note("These flavors have a price and no hours", idle)
}

// cents rounds a half up, as people do, even where a float falls just short of it.
func cents(amount float64) float64 { return math.Round(round(amount*100)) / 100 }
