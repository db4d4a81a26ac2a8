// Command mpi-operator runs the controller of Kubeflow's mpi-operator, unchanged,
// and listens nowhere. Its own main always takes port 8080 on every interface.
package main

import (
	"flag"
	"log"

	"github.com/kubeflow/mpi-operator/cmd/mpi-operator/app/options"
	mpiclient "github.com/kubeflow/mpi-operator/pkg/client/clientset/versioned"
	mpischeme "github.com/kubeflow/mpi-operator/pkg/client/clientset/versioned/scheme"
	mpiinformers "github.com/kubeflow/mpi-operator/pkg/client/informers/externalversions"
	"github.com/kubeflow/mpi-operator/pkg/controller"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	defaults := options.NewServerOption()
	defaults.AddFlags(flag.NewFlagSet("defaults", flag.PanicOnError))
	if err := mpischeme.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	ctx, config := ctrl.SetupSignalHandler(), ctrl.GetConfigOrDie()
	kube, mpi := kubernetes.NewForConfigOrDie(config), mpiclient.NewForConfigOrDie(config)
	builtIn, jobs := informers.NewSharedInformerFactory(kube, 0), mpiinformers.NewSharedInformerFactory(mpi, 0)
	core := builtIn.Core().V1()
	operator, err := controller.NewMPIJobController(ctx, kube, mpi, nil, nil,
		core.ConfigMaps(), core.Secrets(), core.Services(), builtIn.Batch().V1().Jobs(), core.Pods(),
		builtIn.Scheduling().V1().PriorityClasses(), jobs.Kubeflow().V2beta1().MPIJobs(), defaults)
	if err != nil {
		return err
	}
	builtIn.Start(ctx.Done())
	jobs.Start(ctx.Done())
	return operator.Run(defaults.Threadiness, ctx.Done())
}
