package submit

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"allot.dev/allot/pkg/internal/object/workload"
)

// maxNodes is far above any gang, and far below what an Indexed Job allows.
const maxNodes = 10000

// flags are the command's own, as they were typed.
type flags struct {
	name, image, queue, priority, flavor string
	gpus, gpusPerNode, gpuResource       string
	cpus, memory, time, array            string
	nodes                                int32
	env, labels                          []string
	hold                                 bool
}

// request is what the flags ask for. What they leave open is zero, and comes from the base manifest or the queue.
type request struct {
	name, image, queue, priority, flavor string
	command                              []string
	nodes                                int32
	// gpus is for the whole job, or for each pod if gpusPerNode is true.
	gpus        *int64
	gpusPerNode bool
	gpuResource corev1.ResourceName
	// resources has each pod's CPUs and memory.
	resources corev1.ResourceList
	// limit points to 0 for none.
	limit   *time.Duration
	indexes []int
	env     []corev1.EnvVar
	labels  map[string]string
	hold    bool
}

// parse finds every mistake that takes no cluster to find.
func (f *flags) parse(command []string) (*request, error) {
	r := &request{
		name: f.name, image: f.image, queue: f.queue, priority: f.priority, flavor: f.flavor, command: command,
		nodes: f.nodes, gpuResource: corev1.ResourceName(f.gpuResource), hold: f.hold,
		resources: corev1.ResourceList{}, labels: map[string]string{},
	}
	return r, cmp.Or(f.parseGPUs(r), f.parseSize(r), f.parseTime(r), f.parseArray(r), f.parsePairs(r))
}

func (f *flags) parseGPUs(r *request) error {
	flag, text := "--gpus", f.gpus
	if f.gpusPerNode != "" {
		flag, text = "--gpus-per-node", f.gpusPerNode
		r.gpusPerNode = true
	}
	if text == "" && f.gpuResource != "" {
		return errors.New("--gpu-resource says what --gpus counts, so give that too")
	}
	if text == "" {
		return nil
	}

	flavor, count, err := parseGPUs(flag, text)
	if flavor != "" && f.flavor != "" && flavor != f.flavor {
		return fmt.Errorf("%s names the flavor %s, and --flavor names %s; give one", flag, flavor, f.flavor)
	}
	r.flavor = cmp.Or(flavor, f.flavor)
	r.gpus = &count
	return err
}

func (f *flags) parseSize(r *request) (err error) {
	if f.cpus != "" {
		r.resources[corev1.ResourceCPU], err = parseCPUs(f.cpus)
	}
	if f.memory != "" && err == nil {
		r.resources[corev1.ResourceMemory], err = parseMemory(f.memory)
	}
	return err
}

func (f *flags) parseTime(r *request) error {
	if f.time == "" {
		return nil
	}
	limit, err := parseTime(f.time)
	r.limit = &limit
	return err
}

func (f *flags) parseArray(r *request) (err error) {
	if f.array == "" {
		return nil
	}
	r.indexes, err = workload.ParseIndexes(f.array)
	if err != nil {
		return fmt.Errorf("--array: %w", err)
	}
	return nil
}

func (f *flags) parsePairs(r *request) error {
	for _, pair := range f.env {
		name, value, found := strings.Cut(pair, "=")
		if !found || len(validation.IsEnvVarName(name)) > 0 {
			return fmt.Errorf("--env: %.40q is not NAME=VALUE", pair)
		}
		r.env = append(r.env, corev1.EnvVar{Name: name, Value: keepDollars(value)})
	}
	for _, pair := range f.labels {
		key, value, found := strings.Cut(pair, "=")
		if !found || len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) > 0 {
			return fmt.Errorf("--label: %.80q is not a label, such as experiment=lr-sweep", pair)
		}
		r.labels[key] = value
	}
	return nil
}

// keepDollars keeps the kubelet from turning a shell's $$ into $. It still fills in $(NAME) from the environment.
func keepDollars(text string) string { return strings.ReplaceAll(text, "$$", "$$$$") }

// changesPods reports whether the request needs to know where a job's pods are described.
func (r *request) changesPods() bool {
	return r.image != "" || r.flavor != "" || r.nodes != 0 || r.gpus != nil ||
		len(r.command)+len(r.resources)+len(r.env)+len(r.indexes) > 0
}
