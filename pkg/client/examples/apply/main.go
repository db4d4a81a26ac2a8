// Command apply gives the namespace "default" a queue, by server-side apply, in the cluster that
// kubectl would use. Run again, it changes only the fields that it states.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	apply "allot.dev/allot/pkg/client/applyconfiguration/kueue/v1beta2"
	"allot.dev/allot/pkg/client/clientset/versioned"
)

func main() {
	cpus := resource.QuantityValue{Quantity: resource.MustParse("8")}
	flag.Var(&cpus, "cpus", "the queue's `quota`")
	flag.Parse()
	if err := run(context.Background(), cpus.Quantity); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, cpus resource.Quantity) error {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if err != nil {
		return err
	}
	clientset, err := versioned.NewForConfig(config)
	if err != nil {
		return err
	}
	api, options := clientset.KueueV1beta2(), metav1.ApplyOptions{FieldManager: "example"}

	if _, err := api.ResourceFlavors().Apply(ctx, apply.ResourceFlavor("example"), options); err != nil {
		return err
	}
	queue, err := api.ClusterQueues().Apply(ctx, apply.ClusterQueue("example").WithSpec(apply.ClusterQueueSpec().
		WithNamespaceSelector(metaapply.LabelSelector()). // Empty selects every namespace; absent selects none.
		WithResourceGroups(apply.ResourceGroup().
			WithCoveredResources(corev1.ResourceCPU).
			WithFlavors(apply.FlavorQuotas().
				WithName("example").
				WithResources(apply.ResourceQuota().WithName(corev1.ResourceCPU).WithNominalQuota(cpus))))), options)
	if err != nil {
		return err
	}
	local, err := api.LocalQueues("default").Apply(ctx, apply.LocalQueue("example", "default").
		WithSpec(apply.LocalQueueSpec().WithClusterQueue("example")), options)
	if err != nil {
		return err
	}
	granted := queue.Spec.ResourceGroups[0].Flavors[0].Resources[0].NominalQuota
	fmt.Printf("LocalQueue %s/%s has %s CPUs\n", local.Namespace, local.Name, &granted)
	return nil
}
