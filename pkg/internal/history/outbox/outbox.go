// Package outbox is the form in which records wait for the database: batches, each in a ConfigMap of the manager's
// namespace. The recorder creates them, and the history server deletes each once the database has it.
//
// A batch is a stored format, as one that is written before an upgrade is read after it. Names sort in the order in
// which the batches were made.
package outbox

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"allot.dev/allot/pkg/internal/history"
)

const (
	label = "allot.dev/history"
	// Selector selects the batches.
	Selector = label + "=outbox"

	namePrefix = "allot-history-"
	// dataKey names the format. A later one gets another key.
	dataKey = "v1.json.gz"

	// MaxBytes is the most that a ConfigMap takes, less a margin.
	MaxBytes = 900 << 10
	// maxUnpacked is far more than any batch of the recorder's.
	maxUnpacked = 256 << 20
)

// Batch is what is added to the database in one transaction. Adding it twice changes nothing.
type Batch struct {
	Parts  []Part        `json:"parts,omitempty"`
	Totals []Total       `json:"totals,omitempty"`
	Gaps   []history.Gap `json:"gaps,omitempty"`
}

// Part is the record of one Workload. Most jobs have one; one that grows or is edited has several.
type Part struct {
	Workload types.UID `json:"workload"`
	// Provisional is true for a deactivated Workload, which may yet run again. A later Part then replaces this one.
	Provisional bool        `json:"provisional,omitempty"`
	Job         history.Job `json:"job"`
}

// Total says that a total of a UsageRecord has grown, and for whom. The amounts are cores, bytes or whole units, times
// seconds. Before tells the database whether it has missed a growth, or has had this one already.
type Total struct {
	Day          string              `json:"day"`
	ClusterQueue string              `json:"clusterQueue"`
	Namespace    string              `json:"namespace"`
	LocalQueue   string              `json:"localQueue"`
	Flavor       string              `json:"flavor"`
	Resource     corev1.ResourceName `json:"resource"`
	Before       float64             `json:"before"`
	After        float64             `json:"after"`
	// Users add up to the growth, unless there are none.
	Users []Share `json:"users,omitempty"`
}

// Share is one user's part of a growth. Borrowed is a part of Seconds.
type Share struct {
	User     string  `json:"user"`
	Seconds  float64 `json:"seconds"`
	Borrowed float64 `json:"borrowed,omitempty"`
}

// Encode returns the ConfigMap of a batch. Its number must be higher than that of every earlier one.
func Encode(namespace string, number int64, batch *Batch) (*corev1.ConfigMap, error) {
	var data bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&data, gzip.BestSpeed) // the level is valid
	if err := errors.Join(json.NewEncoder(packer).Encode(batch), packer.Close()); err != nil {
		return nil, err
	}
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: fmt.Sprintf("%s%019d", namePrefix, number),
			Labels: map[string]string{label: "outbox"},
		},
		Immutable:  new(true),
		BinaryData: map[string][]byte{dataKey: data.Bytes()},
	}, nil
}

// Number returns the number that a ConfigMap was encoded with, or 0.
func Number(stored *corev1.ConfigMap) int64 {
	number, err := strconv.ParseInt(strings.TrimPrefix(stored.Name, namePrefix), 10, 64)
	if err != nil {
		return 0
	}
	return number
}

// Size returns the bytes of a ConfigMap's batch.
func Size(stored *corev1.ConfigMap) (size int) {
	for _, data := range stored.BinaryData {
		size += len(data)
	}
	return size
}

// ErrNewerFormat is the error of a batch that a later release has written. It must be left for that release.
var ErrNewerFormat = errors.New("the batch is in the format of a later release")

// Decode undoes Encode.
func Decode(stored *corev1.ConfigMap) (*Batch, error) {
	data, known := stored.BinaryData[dataKey]
	if !known && len(stored.BinaryData) > 0 {
		return nil, ErrNewerFormat
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(unpacker, maxUnpacked))
	if err != nil {
		return nil, err
	}
	batch := &Batch{}
	return batch, json.Unmarshal(text, batch)
}
