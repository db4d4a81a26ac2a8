package snapshot

import (
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// SendsJobs reports whether a ClusterQueue's jobs run on worker clusters. This one's nodes then say nothing of them.
func (s *Snapshot) SendsJobs(clusterQueue string) bool { return s.workersCheck(clusterQueue) != nil }

// FollowsWorkers reports whether the snapshot has a MultiKueueConfig by which a ClusterQueue's quota is overwritten.
func (s *Snapshot) FollowsWorkers(clusterQueue string) bool {
	check := s.workersCheck(clusterQueue)
	if check == nil || check.Spec.Parameters == nil || !s.Options.MultiKueue.AutomateQuota {
		return false
	}
	config := Get[*kueue.MultiKueueConfig](s, "", check.Spec.Parameters.Name)
	return config != nil && ptr.Deref(config.Spec.QuotaManagement, "") == kueue.QuotaManagementAutomated
}

func (s *Snapshot) workersCheck(clusterQueue string) *kueue.AdmissionCheck {
	queue := Get[*kueue.ClusterQueue](s, "", clusterQueue)
	if queue == nil || queue.Spec.AdmissionChecksStrategy == nil {
		return nil
	}
	for _, rule := range queue.Spec.AdmissionChecksStrategy.AdmissionChecks {
		check := Get[*kueue.AdmissionCheck](s, "", string(rule.Name))
		if check != nil && check.Spec.ControllerName == kueue.MultiKueueControllerName {
			return check
		}
	}
	return nil
}
