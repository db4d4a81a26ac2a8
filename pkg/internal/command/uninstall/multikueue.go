package uninstall

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// clustersInKueue is the most that Kueue's CRDs let a MultiKueueConfig name, or a Workload be nominated to.
const clustersInKueue = 20

// reportLongConfigs names the MultiKueueConfigs that Kueue could not work with. Only their author can split them.
func (c Cluster) reportLongConfigs(ctx context.Context) error {
	configs := &unstructured.UnstructuredList{}
	configs.SetGroupVersionKind(workloadKind.GroupVersion().WithKind("MultiKueueConfigList"))
	if err := c.Client.List(ctx, configs); err != nil && !meta.IsNoMatchError(err) {
		return client.IgnoreNotFound(err)
	}
	for _, config := range configs.Items {
		clusters, _, _ := unstructured.NestedStringSlice(config.Object, "spec", "clusters")
		if len(clusters) > clustersInKueue {
			c.report("multikueueconfig %s names %d clusters, and Kueue takes at most %d: "+
				"split it before you start Kueue, and give each part an AdmissionCheck and a ClusterQueue",
				config.GetName(), len(clusters), clustersInKueue)
		}
	}
	return nil
}
