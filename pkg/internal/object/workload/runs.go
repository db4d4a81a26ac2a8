package workload

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// RunsCondition remembers, for the history, the runs that were stopped. The other conditions tell only of the last.
// Its message is a stored format: RunLog as JSON.
const RunsCondition = "allot.dev/Runs"

// maxStopMessage keeps a run small, so that about a hundred fit in the condition.
const maxStopMessage = 300

// RunLog is a Workload's runs, oldest first.
type RunLog struct {
	Runs []Run `json:"runs"`
	// Omitted counts the runs after the first that there was no room for, and OmittedSeconds adds them up.
	Omitted        int   `json:"omitted,omitempty"`
	OmittedSeconds int64 `json:"omittedSeconds,omitempty"`
}

// Run is one reservation.
type Run struct {
	Reserved metav1.Time  `json:"reserved"`
	Started  *metav1.Time `json:"started,omitempty"`
	// Evicted is when it was told to stop. Ended is nil for as long as it holds quota.
	Evicted *metav1.Time `json:"evicted,omitempty"`
	Ended   *metav1.Time `json:"ended,omitempty"`

	ClusterQueue string   `json:"clusterQueue"`
	Flavors      []string `json:"flavors,omitempty"`
	Cluster      string   `json:"cluster,omitempty"`

	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Preemptor is a JobUID. A name would tell the victim's owner of another namespace's job.
	Preemptor      types.UID `json:"preemptor,omitempty"`
	PreemptorQueue string    `json:"preemptorQueue,omitempty"`
}

// JobUID returns what identifies wl's job across all its Workloads. A group of pods has no object of its own, and so
// goes by its Workload.
func JobUID(wl *kueue.Workload) types.UID {
	if len(wl.OwnerReferences) > 0 && metav1.GetControllerOfNoCopy(wl) == nil {
		return wl.UID
	}
	return cmp.Or(types.UID(wl.Labels[kueue.JobUIDLabel]), wl.UID)
}

// Runs returns the runs that wl remembers, and the one that its status tells of.
func Runs(wl *kueue.Workload) RunLog {
	var log RunLog
	if c := True(wl, RunsCondition); c != nil && json.Unmarshal([]byte(c.Message), &log) != nil {
		log = RunLog{}
	}

	// The controller of a job that Allot does not run gives the quota back without a word in the log.
	reservation := Condition(wl, kueue.WorkloadQuotaReserved)
	if open := log.open(); open != nil && reservation != nil {
		if !Reserved(wl) || !open.Reserved.Equal(&reservation.LastTransitionTime) {
			open.Ended = new(reservation.LastTransitionTime)
		}
	}
	if !Reserved(wl) {
		return log
	}

	if log.open() == nil {
		log.Runs = append(log.Runs, Run{
			Reserved: reservation.LastTransitionTime, ClusterQueue: string(wl.Status.Admission.ClusterQueue),
			Flavors: flavorsOf(wl.Status.Admission),
		})
	}
	run := log.open()
	run.Cluster = ptr.Deref(wl.Status.ClusterName, run.Cluster)
	if admitted := True(wl, kueue.WorkloadAdmitted); admitted != nil {
		run.Started = new(admitted.LastTransitionTime)
	}
	run.noteEviction(wl)
	if finished := True(wl, kueue.WorkloadFinished); finished != nil {
		run.Ended = new(finished.LastTransitionTime)
	}
	return log
}

// open returns the run that has not ended, or nil.
func (l *RunLog) open() *Run {
	if len(l.Runs) == 0 || l.Runs[len(l.Runs)-1].Ended != nil {
		return nil
	}
	return &l.Runs[len(l.Runs)-1]
}

// noteEviction keeps the first cause, which a deactivation of the stopping job would overwrite.
func (r *Run) noteEviction(wl *kueue.Workload) {
	evicted := True(wl, kueue.WorkloadEvicted)
	if evicted == nil || r.Reason != "" {
		return
	}
	r.Evicted = new(evicted.LastTransitionTime)
	r.Reason, r.Message = evicted.Reason, spelling.Clip(evicted.Message, maxStopMessage)
	if preempted := True(wl, kueue.WorkloadPreempted); preempted != nil {
		r.PreemptorQueue = PreemptingQueue(preempted)
	}
}

// flavorsOf returns an admission's flavors, those of accelerators first.
func flavorsOf(admission *kueue.Admission) (flavors []string) {
	byResource := map[corev1.ResourceName][]kueue.ResourceFlavorReference{}
	for _, podSet := range admission.PodSetAssignments {
		for resource, flavor := range podSet.Flavors {
			byResource[resource] = append(byResource[resource], flavor)
		}
	}
	for _, resource := range slices.SortedFunc(maps.Keys(byResource), spelling.ByImportance) {
		for _, flavor := range byResource[resource] {
			if !slices.Contains(flavors, string(flavor)) {
				flavors = append(flavors, string(flavor))
			}
		}
	}
	return flavors
}

// LogRuns stores what the draft's other changes would erase of the stored Workload's runs.
// The preemptor counts if those changes are an eviction for it.
func (d Draft) LogRuns(stored *kueue.Workload, preemptor types.UID) {
	d.logRuns(stored, preemptor)
	// The history must never be why a release is refused.
	if len(d.Status.Conditions) > maxConditions {
		d.Remove(RunsCondition)
	}
}

func (d Draft) logRuns(stored *kueue.Workload, preemptor types.UID) {
	if Reserved(stored) && Reserved(d.Workload) && !Evicted(d.Workload) {
		return
	}
	log := Runs(stored)
	if len(log.Runs) == 0 {
		return
	}

	if run := log.open(); run != nil {
		if run.Reason == "" {
			run.noteEviction(d.Workload)
			if run.Reason == kueue.WorkloadEvictedByPreemption {
				run.Preemptor = preemptor
			}
		}
		if released := False(d.Workload, kueue.WorkloadQuotaReserved); released != nil {
			run.Ended = new(d.now)
			run.Reason = cmp.Or(run.Reason, released.Reason)
			run.Message = cmp.Or(run.Message, spelling.Clip(released.Message, maxStopMessage))
		}
	}
	d.Set(RunsCondition, true, "Stopped", log.encode())
}

// encode omits runs until the rest fit in a message. The first stays, as it ended the job's wait.
func (l *RunLog) encode() string {
	for {
		data, _ := json.Marshal(l) //nolint:errchkjson // nothing in these types can fail to encode
		if len(data) <= maxMessage || len(l.Runs) <= 2 {
			return string(data)
		}
		if second := l.Runs[1]; second.Started != nil && second.Ended != nil {
			l.OmittedSeconds += max(0, second.Ended.Unix()-second.Started.Unix())
		}
		l.Omitted++
		l.Runs = slices.Delete(l.Runs, 1, 2)
	}
}
