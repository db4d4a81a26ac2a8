package submit

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/options"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
)

// plan is the jobs of one submission, before any is made.
type plan struct {
	// ref names the job, or the array.
	ref   snapshot.Ref
	queue *question.OfferedQueue
	// size says what each job asks for. It is empty for a kind other than Job.
	size string
	// objects has an array's elements in the order of indexes, which is empty for a single job.
	objects []*unstructured.Unstructured
	indexes []int
}

// newPlan lays a request over a base, and settles what both leave open by what is on offer. It changes the base.
func newPlan(r *request, b base, offer *question.Offer) (*plan, error) {
	if b.other != nil && r.changesPods() {
		return nil, fmt.Errorf("only a batch Job takes the flags for its pods, or --array; "+
			"edit the %s's manifest instead", b.other.GetKind())
	}
	if r.priority != "" && !slices.Contains(options.ClassNames(offer), r.priority) {
		return nil, notOffered("priority class", r.priority, options.ClassNames(offer))
	}
	metadata := b.metadata()
	metadata.SetName(cmp.Or(r.name, metadata.GetName(), inventName(r, b)))
	metadata.SetGenerateName("")
	if len(validation.IsDNS1123Subdomain(metadata.GetName())) > 0 {
		return nil, fmt.Errorf("%.80q cannot name a job; use lower-case letters, digits and '-'", metadata.GetName())
	}

	n := needs{
		namespace: metadata.GetNamespace(), queue: cmp.Or(r.queue, string(jobs.QueueName(metadata))), flavor: r.flavor,
	}
	if b.job != nil {
		addGPUNeeds(&n, r, b.job)
	}
	queue, err := chooseQueue(offer, n)
	if err != nil {
		return nil, err
	}
	setMetadata(metadata, r, queue.Name)

	p := &plan{ref: snapshot.Ref{Namespace: n.namespace, Name: metadata.GetName()}, queue: queue, indexes: r.indexes}
	if b.other != nil {
		p.ref.Kind = b.other.GetKind()
		p.objects = append(p.objects, b.other)
		return p, nil
	}
	return p, p.addJobs(r, b.job, offer)
}

func setMetadata(job metav1.Object, r *request, queue string) {
	for key, value := range r.labels {
		jobs.Label(job, key, value)
	}
	jobs.Label(job, kueue.QueueLabel, queue)
	if r.priority != "" {
		jobs.Label(job, kueue.WorkloadPriorityClassLabel, r.priority)
	}
	if r.limit != nil {
		jobs.Label(job, kueue.MaxExecTimeSecondsLabel, workload.Seconds(int64(*r.limit/time.Second)))
	}
	if r.hold {
		jobs.Annotate(job, workload.HoldAnnotation, "true")
	}
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// inventName returns a new name after the script that the job runs, or else its command or image.
func inventName(r *request, b base) string {
	if prefix := b.metadata().GetGenerateName(); prefix != "" {
		return prefix + rand.String(5)
	}
	word, _, _ := strings.Cut(path.Base(r.image), ":")
	if len(r.command) > 0 {
		word = path.Base(r.command[0])
	}
	isScript := func(arg string) bool {
		return slices.Contains([]string{".py", ".sh"}, path.Ext(arg)) && !strings.ContainsAny(arg, " =")
	}
	if at := slices.IndexFunc(r.command, isScript); at >= 0 {
		word = strings.TrimSuffix(path.Base(r.command[at]), path.Ext(r.command[at]))
	}
	word = strings.TrimLeft(notInName.ReplaceAllString(strings.ToLower(word), "-"), "-0123456789")
	return cmp.Or(strings.TrimRight(spelling.Clip(word, 24), "-"), "job") + "-" + rand.String(5)
}

var errNoImage = errors.New("the job has no image; name one with --image")

// summary says what the job asks for and where it goes, so that a slip in a flag shows at once.
func (p *plan) summary() string {
	var facts []string
	if p.size != "" {
		facts = append(facts, p.size)
	}
	first := p.objects[0]
	deadline, _, _ := unstructured.NestedInt64(first.Object, "spec", "activeDeadlineSeconds")
	length := func(seconds int64) string { return spelling.Length(time.Duration(seconds) * time.Second) }
	switch inherited := cmp.Or(p.queue.DefaultTimeLimitSeconds, p.queue.MaxTimeLimitSeconds); {
	case jobs.TimeLimit(first) != nil:
		facts = append(facts, "time limit "+length(int64(*jobs.TimeLimit(first))))
	case deadline > 0:
		facts = append(facts, "deadline "+length(deadline))
	case p.size == "": // its kind may have a deadline elsewhere, or serve
	case inherited > 0:
		facts = append(facts, "the queue's time limit of "+length(inherited))
	default:
		facts = append(facts, "no time limit")
	}
	if workload.WishesOf(first).Hold {
		facts = append(facts, "held")
	}

	text := "queue " + p.queue.Name
	if len(facts) > 0 {
		text += ": " + strings.Join(facts, "; ")
	}
	return text
}
