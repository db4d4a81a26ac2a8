package submit

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"allot.dev/allot/pkg/internal/object/quantity"
)

// maxTime is the most that the time limit's label holds.
const maxTime = math.MaxInt32 * time.Second

var (
	slurmTime = regexp.MustCompile(`^(?:(\d+)-)?(\d+)(?::(\d+))?(?::(\d+))?$`)
	unitTime  = regexp.MustCompile(`^(?:(\d+(?:\.\d+)?)d)?([\d.].*)?$`)
)

// parseTime reads a time limit as Go or sbatch spells it, and rounds it up to seconds. It returns 0 for no limit.
func parseTime(text string) (time.Duration, error) {
	plain := strings.ToLower(strings.TrimSpace(text))
	if plain == "unlimited" || plain == "infinite" {
		return 0, nil
	}
	seconds, ok := slurmSeconds(plain)
	if !ok {
		seconds, ok = unitSeconds(plain)
	}
	switch {
	case !ok:
		return 0, fmt.Errorf("--time: %.40q is not a length of time; write it as in 4h, 1h30m, 2d, "+
			"or as sbatch takes it: MINUTES, HOURS:MINUTES:SECONDS or DAYS-HOURS", text)
	case seconds > maxTime.Seconds():
		return 0, fmt.Errorf("--time: %.40q is over 68 years; for no limit, leave the flag out", text)
	}
	return time.Duration(math.Ceil(seconds)) * time.Second, nil
}

// slurmSeconds reads sbatch's six forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S.
func slurmSeconds(text string) (total float64, ok bool) {
	parts := slurmTime.FindStringSubmatch(text)
	if parts == nil {
		return 0, false
	}
	units := []float64{86400, 3600, 60, 1}
	if parts[1] == "" && parts[4] == "" {
		units = []float64{0, 60, 1, 0}
	}
	for i, unit := range units {
		count, _ := strconv.ParseFloat(cmp.Or(parts[i+1], "0"), 64) // infinite if it is too long
		total += count * unit
	}
	return total, true
}

// unitSeconds reads Go's form, with days before it.
func unitSeconds(text string) (total float64, ok bool) {
	parts := unitTime.FindStringSubmatch(text)
	if parts == nil || text == "" {
		return 0, false
	}
	days, _ := strconv.ParseFloat(cmp.Or(parts[1], "0"), 64)
	rest, err := time.ParseDuration(cmp.Or(parts[2], "0s"))
	return days*86400 + rest.Seconds(), err == nil
}

var memorySize = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([KMGT])I?B?$`)

// parseMemory takes each unit for a power of 1024, as Slurm does. To Kubernetes, 512m would be half a byte.
func parseMemory(text string) (resource.Quantity, error) {
	var amount resource.Quantity
	err := errors.New("no unit")
	if parts := memorySize.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text))); parts != nil {
		amount, err = quantity.Parse(parts[1] + parts[2] + "i")
	}
	if err != nil || amount.Sign() <= 0 {
		const form = "write it as in 512M, 32G or 32Gi"
		return resource.Quantity{}, fmt.Errorf("--memory: %.40q is not an amount with a unit; %s", text, form)
	}
	return *resource.NewQuantity(amount.Value(), resource.BinarySI), nil
}

var cpuCount = regexp.MustCompile(`^(\d*\.?\d+|\d+m)$`)

func parseCPUs(text string) (resource.Quantity, error) {
	amount, err := quantity.Parse(text)
	if err != nil || amount.Sign() <= 0 || !cpuCount.MatchString(text) {
		return amount, fmt.Errorf("--cpus: %.40q is not a number of CPUs; write it as in 8, 0.5 or 500m", text)
	}
	return amount, nil
}

// parseGPUs reads [FLAVOR:]COUNT, which is sbatch's [TYPE:]COUNT.
func parseGPUs(flag, text string) (flavor string, count int64, err error) {
	at := strings.LastIndex(text, ":")
	count, err = strconv.ParseInt(text[at+1:], 10, 32)
	if err != nil || count < 0 {
		return "", 0, fmt.Errorf("%s: %.40q is not a whole number of GPUs; write it as in 8, or h100:8 for one flavor",
			flag, text)
	}
	return text[:max(at, 0)], count, nil
}
