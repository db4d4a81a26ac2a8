package quota

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Amount is an exact quantity of one resource: cpu in millis, the rest in whole units.
//
// It has 128 bits, and no single quota or request exceeds Ceiling, so a sum over
// 2^31 of them cannot wrap. Saturating at 64 bits would not do: subtraction cannot undo it.
type Amount struct {
	hi int64
	lo uint64
}

// Ceiling, 2^96, stands for any quantity too large to count. Quotas are kept below it,
// so a request that reaches it never fits.
func Ceiling() Amount { return Amount{hi: 1 << 32} }

// Units returns n millis of cpu, or n units of anything else.
func Units(n int64) Amount { return Amount{hi: n >> 63, lo: uint64(n)} } //nolint:gosec // two's complement

// FromQuantity rounds q up to the resource's unit, and confines it to 0..Ceiling.
func FromQuantity(name corev1.ResourceName, q resource.Quantity) Amount {
	if q.Sign() <= 0 {
		return Amount{}
	}

	scale := scaleOf(name)
	switch size := q.AsApproximateFloat64(); {
	case size < 1e15:
		return Units(q.ScaledValue(scale))
	case size > 1e30: // this also avoids expanding an exponent of millions
		return Ceiling()
	}

	// ScaledValue could overflow from here on, so the digits are scaled as a big integer.
	q = q.DeepCopy()
	q.RoundUp(scale)
	dec := q.AsDec()
	n := new(big.Int).Set(dec.UnscaledBig())
	shift := -int64(dec.Scale()) - int64(scale)
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(max(shift, -shift)), nil)
	if shift < 0 {
		return confine(n.Quo(n, power))
	}
	return confine(n.Mul(n, power))
}

// Quantity converts a for the API: bytes in binary units, the rest in decimal.
func (a Amount) Quantity(name corev1.ResourceName) resource.Quantity {
	n, small := a.Int64()
	switch {
	case small && name == corev1.ResourceCPU:
		return *resource.NewMilliQuantity(n, resource.DecimalSI)
	case small && IsBytes(name):
		return *resource.NewQuantity(n, resource.BinarySI)
	case small:
		return *resource.NewQuantity(n, resource.DecimalSI)
	case name == corev1.ResourceCPU: // SI suffixes end at E, and a Quantity drops a larger one
		return resource.MustParse(a.Big().String() + "e-3")
	}
	return resource.MustParse(a.Big().String() + "e0")
}

// Add returns a + b.
func (a Amount) Add(b Amount) Amount {
	lo, carry := bits.Add64(a.lo, b.lo, 0)
	return Amount{hi: a.hi + b.hi + int64(carry), lo: lo} //nolint:gosec // 0 or 1
}

// Sub returns a − b, which may be negative.
func (a Amount) Sub(b Amount) Amount {
	lo, borrow := bits.Sub64(a.lo, b.lo, 0)
	return Amount{hi: a.hi - b.hi - int64(borrow), lo: lo} //nolint:gosec // 0 or 1
}

// Times returns the total of count pods that each request a, at most Ceiling.
func (a Amount) Times(count int32) Amount {
	if count <= 0 {
		return Amount{}
	}
	if a.hi >= Ceiling().hi {
		return Ceiling()
	}
	carry, lo := bits.Mul64(a.lo, uint64(count))
	return Amount{hi: a.hi*int64(count) + int64(carry), lo: lo}.Min(Ceiling()) //nolint:gosec // below 2^31
}

// Per returns one pod's part of a total that count pods share, rounded down. a is not negative.
func (a Amount) Per(count int32) Amount {
	if count <= 0 {
		return Amount{}
	}
	lo, _ := bits.Div64(uint64(a.hi%int64(count)), a.lo, uint64(count)) //nolint:gosec // not negative
	return Amount{hi: a.hi / int64(count), lo: lo}
}

// Less reports whether a < b.
func (a Amount) Less(b Amount) bool { return a.hi < b.hi || a.hi == b.hi && a.lo < b.lo }

// IsZero reports whether a is 0.
func (a Amount) IsZero() bool { return a == Amount{} }

// Min returns the smaller of a and b.
func (a Amount) Min(b Amount) Amount {
	if b.Less(a) {
		return b
	}
	return a
}

// Max returns the larger of a and b.
func (a Amount) Max(b Amount) Amount {
	if a.Less(b) {
		return b
	}
	return a
}

// Above returns how far a exceeds b, or 0.
func (a Amount) Above(b Amount) Amount {
	if d := a.Sub(b); d.hi >= 0 {
		return d
	}
	return Amount{}
}

// Float returns a, which is not negative, to within a rounding error.
func (a Amount) Float() float64 { return float64(a.hi)*(1<<64) + float64(a.lo) }

// MarshalText writes a in its own units, for logs and dumps.
func (a Amount) MarshalText() ([]byte, error) { return a.Big().MarshalText() }

// AppendKey appends bytes that identify a.
func (a Amount) AppendKey(key []byte) []byte {
	return binary.AppendUvarint(binary.AppendVarint(key, a.hi), a.lo)
}

// Int64 returns a, and whether it fits in 64 bits.
func (a Amount) Int64() (int64, bool) {
	n := int64(a.lo) //nolint:gosec // checked against hi
	return n, a.hi == n>>63
}

// Big returns a as an integer of any size.
func (a Amount) Big() *big.Int {
	n := big.NewInt(a.hi)
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(a.lo))
}

// confine converts n, which is not negative and which it may change, to at most Ceiling.
func confine(n *big.Int) Amount {
	if n.Cmp(Ceiling().Big()) >= 0 {
		return Ceiling()
	}
	lo := new(big.Int).And(n, new(big.Int).SetUint64(math.MaxUint64)).Uint64()
	return Amount{hi: n.Rsh(n, 64).Int64(), lo: lo}
}

func scaleOf(name corev1.ResourceName) resource.Scale {
	if name == corev1.ResourceCPU {
		return resource.Milli
	}
	return 0
}

// IsBytes reports whether a resource is counted in bytes.
func IsBytes(name corev1.ResourceName) bool {
	const prefix = corev1.ResourceHugePagesPrefix
	return name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage ||
		len(name) > len(prefix) && name[:len(prefix)] == prefix
}
