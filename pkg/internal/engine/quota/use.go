package quota

import corev1 "k8s.io/api/core/v1"

// Pair is one resource in one flavor. Quota is kept per pair.
type Pair struct {
	Flavor   string
	Resource corev1.ResourceName
}

// Part is an amount of one pair, which it names by its column in a tree.
type Part struct {
	Column int
	Amount Amount
}

// Use is what a workload needs or holds in one tree. No column appears twice.
type Use []Part

// Of returns the amount in a column.
func (u Use) Of(column int) Amount {
	for _, p := range u {
		if p.Column == column {
			return p.Amount
		}
	}
	return Amount{}
}

// Key returns text that identifies u.
func (u Use) Key() string {
	key := make([]byte, 0, 64)
	for _, p := range u {
		key = p.Amount.AppendKey(Units(int64(p.Column)).AppendKey(key))
	}
	return string(key)
}

// Plus adds an amount to a column. Like append, it may change u.
func (u Use) Plus(column int, amount Amount) Use {
	for i := range u {
		if u[i].Column == column {
			u[i].Amount = u[i].Amount.Add(amount)
			return u
		}
	}
	return append(u, Part{column, amount})
}

// Limit lowers a column's amount to most, or adds the column with that amount. Like append, it may change u.
func (u Use) Limit(column int, most Amount) Use {
	for i := range u {
		if u[i].Column == column {
			u[i].Amount = u[i].Amount.Min(most)
			return u
		}
	}
	return append(u, Part{column, most})
}

// Forbids reports whether u, read as limits, allows less than p. A column that u does not list has no limit.
func (u Use) Forbids(p Part) bool {
	for _, limit := range u {
		if limit.Column == p.Column {
			return limit.Amount.Less(p.Amount)
		}
	}
	return false
}

// Touches reports whether u has more than nothing in one of the columns.
func (u Use) Touches(columns []int) bool {
	for _, column := range columns {
		if !u.Of(column).IsZero() {
			return true
		}
	}
	return false
}
