package rayservice

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"allot.dev/allot/pkg/internal/simtest/jobtest"
	"allot.dev/allot/test/mutate"
)

func FuzzService(f *testing.F) {
	service := object("{kind: RayService, metadata: {name: s}, spec: {suspend: false, rayClusterConfig: %s}, status: {activeServiceStatus: {rayClusterName: a}}}", clusterSpec(2, ""))
	cluster := clusterOf("a", 3, "", "ready")
	f.Add([]byte{}, []byte{}, "")
	f.Add([]byte{1, 0, 17}, []byte{9, 0, 8}, `{"annotations": {"kueue.x-k8s.io/elastic-job": "true"}}`)
	f.Fuzz(func(t *testing.T, ofService, ofCluster []byte, text string) {
		jobtest.Check(t, services, &unstructured.Unstructured{Object: mutate.Object(service.Object, ofService, text)},
			owned{{Object: mutate.Object(cluster.Object, ofCluster, text)}})
	})
}
