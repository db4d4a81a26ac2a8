package rayservice

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"allot.dev/allot/pkg/internal/jobs/jobtest"
)

func FuzzService(f *testing.F) {
	service, _ := object("{kind: RayService, metadata: {name: s}, spec: {rayClusterConfig: %s}, status: {activeServiceStatus: {rayClusterName: a}}}", clusterSpec(2, "")).MarshalJSON()
	cluster, _ := clusterOf("a", 3, "", "ready").MarshalJSON()
	f.Add(service, cluster)
	f.Fuzz(func(t *testing.T, serviceJSON, clusterJSON []byte) {
		service, cluster := &unstructured.Unstructured{}, &unstructured.Unstructured{}
		if service.UnmarshalJSON(serviceJSON) == nil && cluster.UnmarshalJSON(clusterJSON) == nil {
			jobtest.Check(t, services, service, owned{cluster})
		}
	})
}
