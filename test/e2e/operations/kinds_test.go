//go:build e2e

package operations_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"allot.dev/allot/test/e2e/internal/story"
)

var _ = DescribeTable("The release holds, starts, preempts and resumes", func(ctx context.Context, pods int, manifest string) {
	story.Kind{Pods: pods, Manifest: fmt.Sprintf(manifest, story.Template("pytorch", "cpu: 1, memory: 1Gi"))}.
		Tell(ctx, &story.Scene{Gomega: Default, TB: GinkgoTB(), Cluster: cluster})
},
	Entry("a Job", 2, `{apiVersion: batch/v1, kind: Job, metadata: {name: batch}, spec: {parallelism: 2, template: %s}}`),
	Entry("a PyTorchJob", 1, `{apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: {name: torch},
		spec: {pytorchReplicaSpecs: {Master: {replicas: 1, template: %s}}}}`),
	Entry("a RayJob", 1, `{apiVersion: ray.io/v1, kind: RayJob, metadata: {name: ray, annotations: {sandbox.allot.dev/run-for: forever}},
		spec: {entrypoint: train, shutdownAfterJobFinishes: true, submissionMode: HTTPMode, rayClusterSpec: {headGroupSpec: {template: %s}}}}`),
)
