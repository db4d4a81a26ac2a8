package quota_test

import (
	"bytes"
	"math/big"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"pgregory.net/rapid"

	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/test/property"
)

func TestMain(m *testing.M) { property.Main(m, 2000) }

const gpu corev1.ResourceName = "example.com/gpu"

func TestFromQuantity(t *testing.T) {
	ceiling := quota.Ceiling().Big().String()
	for _, c := range []struct {
		resource   corev1.ResourceName
		text, want string
	}{
		{"cpu", "1.5", "1500"},
		{"cpu", "1n", "1"},
		{"cpu", "-4", "0"},
		{"cpu", "1E", "1000000000000000000000"},
		{"cpu", "9223372036854775807", "9223372036854775807000"},
		{"cpu", "1000000000000000.0001", "1000000000000000001"},
		{"cpu", "1e27", ceiling},
		{"memory", "1Gi", "1073741824"},
		{"memory", "16m", "1"},
		{gpu, "1.2", "2"},
		{gpu, "1e20", "100000000000000000000"},
		{gpu, "1e999999", ceiling},
	} {
		if got := quota.FromQuantity(c.resource, resource.MustParse(c.text)).Big().String(); got != c.want {
			t.Errorf("%s of %s is %s, want %s", c.text, c.resource, got, c.want)
		}
	}
}

func TestQuantity(t *testing.T) {
	for name, want := range map[corev1.ResourceName]string{
		"cpu": "2048m", "memory": "2Ki", "ephemeral-storage": "2Ki", "hugepages-2Mi": "2Ki", gpu: "2048",
	} {
		if got := quota.Units(2048).Quantity(name); got.String() != want {
			t.Errorf("2048 of %s is spelt %s, want %s", name, &got, want)
		}
	}
}

// amounts has every size below the ceiling, and favours the edges of 64 bits.
var amounts = rapid.Custom(func(t *rapid.T) quota.Amount {
	a := quota.Units(rapid.Int64Min(0).Draw(t, "units")).Times(rapid.Int32Min(1).Draw(t, "times"))
	return a.Add(quota.Units(rapid.Int64Min(0).Draw(t, "plus")))
})

func TestArithmeticIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b, count := amounts.Draw(t, "a"), amounts.Draw(t, "b"), rapid.Int32Min(1).Draw(t, "count")
		x, y, n := a.Big(), b.Big(), big.NewInt(int64(count))
		expect := func(what string, got quota.Amount, want *big.Int) {
			if got.Big().Cmp(want) != 0 {
				t.Fatalf("%s gives %s, want %s", what, got.Big(), want)
			}
		}
		low, high := x, y
		if x.Cmp(y) > 0 {
			low, high = y, x
		}
		times := new(big.Int).Mul(x, n)
		if times.Cmp(quota.Ceiling().Big()) > 0 {
			times = quota.Ceiling().Big()
		}
		expect("Add", a.Add(b), new(big.Int).Add(x, y))
		expect("Sub", a.Sub(b), new(big.Int).Sub(x, y))
		expect("Above", a.Above(b), new(big.Int).Sub(x, low))
		expect("Min", a.Min(b), low)
		expect("Max", a.Max(b), high)
		expect("Times", a.Times(count), times)
		expect("Per", a.Per(count), new(big.Int).Quo(x, n))
		if a.Sub(b).Less(quota.Amount{}) != (x.Cmp(y) < 0) {
			t.Fatal("a difference has the wrong sign")
		}
		if small, fits := a.Sub(b).Int64(); fits != a.Sub(b).Big().IsInt64() || fits && small != a.Sub(b).Big().Int64() {
			t.Fatalf("Int64 gives %d, %v", small, fits)
		}
		if bytes.Equal(a.AppendKey(nil), b.AppendKey(nil)) != (a == b) {
			t.Fatal("keys do not tell amounts apart")
		}
	})
}

func TestAmountsSurviveStorage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, name := amounts.Draw(t, "a"), rapid.SampledFrom([]corev1.ResourceName{"cpu", "memory", gpu}).Draw(t, "resource")
		stored := a.Quantity(name)
		if back := quota.FromQuantity(name, resource.MustParse(stored.String())); back != a {
			t.Fatalf("%s is stored as %s, and read back as %s", a.Big(), &stored, back.Big())
		}
	})
}

func TestSharesCompareExactly(t *testing.T) {
	one := quota.Units(1)
	rapid.Check(t, func(t *rapid.T) {
		draw := func(label string) quota.Amount { return amounts.Draw(t, label).Add(one) }
		over, lendable, weight := draw("over"), draw("lendable"), draw("weight")
		// The second is often the first, changed by less than a float can show.
		over2 := rapid.SampledFrom([]quota.Amount{over, over.Add(one), draw("over2")}).Draw(t, "second over")
		lendable2, weight2 := lendable, weight
		if rapid.Bool().Draw(t, "swap") {
			lendable2, weight2 = weight, rapid.SampledFrom([]quota.Amount{lendable, lendable.Add(one)}).Draw(t, "second weight")
		}
		exact := func(o, l, w quota.Amount) *big.Rat {
			return new(big.Rat).SetFrac(o.Big(), new(big.Int).Mul(l.Big(), w.Big()))
		}
		want := exact(over, lendable, weight).Cmp(exact(over2, lendable2, weight2))
		if got := new(quota.NewShare(over, lendable, weight)).Compare(new(quota.NewShare(over2, lendable2, weight2))); got != want {
			t.Fatalf("the shares compare as %d, want %d", got, want)
		}
	})
}

func TestSharesOfWeightZero(t *testing.T) {
	share := func(over, weight int64) quota.Share {
		return quota.NewShare(quota.Units(over), quota.Units(1000), quota.Units(weight))
	}
	ascending := []quota.Share{share(0, 0), share(1, 1e18), share(1000, 1), share(1, 0), share(2, 0)}
	for i := 1; i < len(ascending); i++ {
		if ascending[i-1].Compare(&ascending[i]) != -1 || ascending[i].Compare(&ascending[i-1]) != 1 {
			t.Errorf("share %d is not below share %d", i-1, i)
		}
	}
}
