package trace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// QueueMap gives the LocalQueue for each value of the column queue. The key * is for all other values.
type QueueMap map[string]string

// ParseQueueMap reads items of the form VALUE=QUEUE. As in the column, letter case makes no difference.
func ParseQueueMap(items []string) (QueueMap, error) {
	queues := QueueMap{}
	for _, item := range items {
		value, queue, _ := strings.Cut(strings.ToLower(item), "=")
		value, queue = strings.TrimSpace(value), strings.TrimSpace(queue)
		if value == "" || queue == "" || queues[value] != "" {
			return nil, fmt.Errorf("%.60q will not do; give each value once, as in bio_lab=biology", item)
		}
		queues[value] = queue
	}
	return queues, nil
}

// MapQueues renames the jobs' queues, and notes the values that no job has, which may be misspelt.
func (tr *Trace) MapQueues(queues QueueMap) {
	unused := maps.Clone(queues)
	delete(unused, "*")
	for i := range tr.Shapes {
		shape := &tr.Shapes[i]
		delete(unused, shape.Queue)
		shape.Queue = cmp.Or(queues[shape.Queue], queues["*"], shape.Queue)
	}
	if len(unused) > 0 {
		tr.Notes = append(tr.Notes, fmt.Sprintf("values of --queue-map that no job has in its column queue: %.40q",
			slices.Sorted(maps.Keys(unused))))
	}
}
