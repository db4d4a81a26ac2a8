package workload

import (
	"crypto/sha1" //nolint:gosec // the API fixes the hash; it only tells names apart
	"encoding/hex"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// The longest that a name may be before its hash. With the short limit, the whole name fits in a label's value.
const (
	longPrefix  = 247
	shortPrefix = 57
)

// Name returns the name of a job's Workload, which is the one that Kueue would give it.
// If extra is not empty, it tells apart several Workloads of one job.
func Name(kind schema.GroupKind, job string, uid types.UID, extra string, short bool) string {
	parts := []string{kind.Kind, kind.Group, job, string(uid)}
	if extra != "" {
		parts = append(parts, extra)
	}
	sum := sha1.Sum([]byte(strings.Join(parts, "\n"))) //nolint:gosec // as above

	prefix, limit := strings.ToLower(kind.Kind)+"-"+job, longPrefix
	if short {
		limit = shortPrefix
	}
	// A cut just after a dot would leave an invalid name.
	prefix = strings.TrimSuffix(prefix[:min(len(prefix), limit)], ".")
	return prefix + "-" + hex.EncodeToString(sum[:])[:5]
}
