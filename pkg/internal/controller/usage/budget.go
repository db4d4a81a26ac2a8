package usage

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/translate"
)

// Count fills in what each of the policy's budgets has used in its current period.
// It returns the quantity that each is being charged for just now.
func (l *Ledger) Count(policy *model.QueuePolicy, now time.Time) (held []float64) {
	second := instantOf(now)
	leapt := l.leapsBy(second)
	for i := range policy.Budgets {
		b := &policy.Budgets[i]
		start, _ := b.Period.Around(translate.Time(now))
		since := instantOf(start.UTC())
		var seconds, rate quota.Amount
		for key, a := range l.accounts[policy.ClusterQueue] {
			if !b.Covers(key.Flavor, key.Resource) {
				continue
			}
			for day := since; day <= second; day += daySeconds {
				seconds = seconds.Add(a.totals[day].seconds)
			}
			a.uncounted(since, second, leapt, func(_ instant, part quota.Amount) { seconds = seconds.Add(part) })
			for _, s := range a.spans {
				if s.to == never {
					rate = rate.Add(s.amount)
				}
			}
		}

		b.At = translate.Time(now)
		b.Used = Hours(b.Resource, seconds) + Hours(b.Resource, rate)*now.Sub(second.time()).Seconds()
		held = append(held, Units(b.Resource, rate))
	}
	return held
}

// Hours converts resource-seconds to cores, bytes or whole units, times hours.
func Hours(name corev1.ResourceName, seconds quota.Amount) float64 {
	return Units(name, seconds) / time.Hour.Seconds()
}

// Units converts an amount to cores, bytes or whole units.
func Units(name corev1.ResourceName, amount quota.Amount) float64 {
	if name == corev1.ResourceCPU {
		return amount.Float() / 1000
	}
	return amount.Float()
}

// Spell writes resource-hours for people, as a quantity: to three decimals, and bytes in Gi.
func Spell(name corev1.ResourceName, hours float64) string {
	suffix := ""
	if hours != 0 && quota.Units(1).Quantity(name).Format == resource.BinarySI {
		hours /= 1 << 30
		suffix = "Gi"
	}
	return strconv.FormatFloat(math.Round(hours*1000)/1000, 'f', -1, 64) + suffix
}

// Left returns the hours that a counted budget has left.
func Left(b *model.Budget) float64 { return max(0, b.Hours-b.Used) }

// Resets returns the end of a counted budget's period.
func Resets(b *model.Budget) time.Time {
	_, end := b.Period.Around(b.At)
	return end.UTC()
}

// Name returns what tells a budget from its queue's others, as in "5000 hours of cpu in spot a month".
func Name(b *model.Budget) string {
	of := string(b.Resource)
	if b.Flavor != "" {
		of += " in " + b.Flavor
	}
	return fmt.Sprintf("%s hours of %s a %s", Spell(b.Resource, b.Hours), of, strings.ToLower(string(b.Period)))
}

// Describe says in one line what is left of a counted budget.
func Describe(b *model.Budget) string {
	state := Spell(b.Resource, Left(b)) + " left"
	switch {
	case b.Spent() && b.Hold:
		state = "spent, so jobs that use it are held"
	case b.Spent():
		state = "spent, which holds no job"
	}
	return fmt.Sprintf("%s: %s; it resets at %s", Name(b), state, Resets(b).Format(time.RFC3339))
}
