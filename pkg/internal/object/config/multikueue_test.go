package config

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const signIn = "{command: sign-in, apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never}"

func TestMultiKueueBlock(t *testing.T) {
	got := mustLoad(t, v1beta2File+`
featureGates: {MultiKueueClusterProfile: true}
multiKueue:
  gcInterval: 0s
  origin: Lab_1
  workerLostTimeout: 2m
  dispatcherName: kueue.x-k8s.io/multikueue-dispatcher-incremental
  incrementalDispatcherConfig: {stepSize: 5}
  externalFrameworks: [{name: Pipeline.v1.example.com}]
  clusterProfile:
    accessProviders:
    - name: cloud
      execConfig:
        command: sign-in
        args: [--quiet]
        env: [{name: REGION, value: west}]
        apiVersion: client.authentication.k8s.io/v1
        interactiveMode: IfAvailable
        provideClusterInfo: true`)

	want := Default().MultiKueue
	want.GCInterval, want.Origin, want.WorkerLostTimeout = 0, "Lab_1", 2*time.Minute
	want.Dispatcher, want.StepSize = Incremental, 5
	want.ExternalFrameworks = []schema.GroupVersionKind{{Group: "example.com", Version: "v1", Kind: "Pipeline"}}
	want.ClusterProfiles = true
	want.AccessProviders = []AccessProvider{{Name: "cloud", Exec: clientcmdapi.ExecConfig{
		Command: "sign-in", Args: []string{"--quiet"}, Env: []clientcmdapi.ExecEnvVar{{Name: "REGION", Value: "west"}},
		APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: "Never", ProvideClusterInfo: true,
	}}}
	same(t, want, got.Options.MultiKueue)
	same(t, 0, len(got.Warnings))
}

func TestMultiKueueBlockInV1beta1(t *testing.T) {
	got := mustLoad(t, v1beta1File+`multiKueue: {gcInterval: 5m, origin: lab, workerLostTimeout: 0s,
  dispatcherName: example.com/mine, externalFrameworks: [{name: Pipeline.v1.example.com}]}`).Options.MultiKueue

	want := Default().MultiKueue
	want.GCInterval, want.Origin, want.WorkerLostTimeout, want.Dispatcher = 5*time.Minute, "lab", 0, "example.com/mine"
	want.ExternalFrameworks = []schema.GroupVersionKind{{Group: "example.com", Version: "v1", Kind: "Pipeline"}}
	same(t, want, got)
	same(t, true, got.Dispatcher.External())

	_, err := load(t, v1beta1File+"multiKueue: {clusterProfile: {}}", nil)
	refused(t, err, "multiKueue.clusterProfile", "unknown field")
}

func TestMultiKueueGates(t *testing.T) {
	const incremental = "multiKueue: {dispatcherName: " + string(Incremental) + ", incrementalDispatcherConfig: {stepSize: 9}}"
	for gate, c := range map[string]struct {
		text     string
		change   func(*MultiKueue)
		warnings int
	}{
		"MultiKueue":                                        {"multiKueue: {origin: lab}", func(m *MultiKueue) { m.Enabled = false }, 1},
		"MultiKueueOrchestratedPreemption":                  {"", func(m *MultiKueue) { m.OrchestratePreemption = false }, 0},
		"MultiKueueManagerQuotaAutomation":                  {"", func(m *MultiKueue) { m.AutomateQuota = false }, 0},
		"MultiKueueRemoteSpecSync":                          {"", func(m *MultiKueue) { m.SyncSpec = false }, 0},
		"MultiKueueIncrementalDispatcherRespectConfigOrder": {"", func(m *MultiKueue) { m.Alphabetical = true }, 0},
		"MultiKueueIncrementalDispatcherConfig":             {incremental, func(m *MultiKueue) { m.Dispatcher = Incremental }, 1},
		"MultiKueueAdaptersForCustomJobs":                   {"multiKueue: {externalFrameworks: [{name: A.v1.b.c}]}", func(*MultiKueue) {}, 1},
		"MultiKueueClusterProfile":                          {"multiKueue: {clusterProfile: {}}", func(*MultiKueue) {}, 1},
		"MultiKueueKubeConfigPathValidation":                {"", func(*MultiKueue) {}, 1},
		"MultiKueueWaitForWorkloadAdmitted":                 {"", func(*MultiKueue) {}, 1},
	} {
		t.Run(gate+" off", func(t *testing.T) {
			got, err := load(t, v1beta2File+c.text, map[string]bool{gate: false})
			must(t, err)
			want := Default().MultiKueue
			c.change(&want)
			same(t, want, got.Options.MultiKueue)
			same(t, c.warnings, len(got.Warnings))
		})
	}
}

func TestRefusedMultiKueueFields(t *testing.T) {
	const provider = "clusterProfile.accessProviders[0]."
	for _, c := range []struct{ text, field, fix string }{
		{"gcInterval: -1s", "gcInterval", "negative"},
		{"workerLostTimeout: 15", "workerLostTimeout", "unit"},
		{"origin: a/b", "origin", "63"},
		{"dispatcherName: allot.dev/bestfit", "dispatcherName", "write allot.dev/best-fit"},
		{"incrementalDispatcherConfig: {stepSize: 2}", "incrementalDispatcherConfig", "another dispatcher"},
		{"dispatcherName: " + string(Incremental) + ", incrementalDispatcherConfig: {stepSize: 0}",
			"incrementalDispatcherConfig.stepSize", "1 or more"},
		{"externalFrameworks: [{name: pipeline}]", "externalFrameworks[0].name", "Kind.version.group"},
		{"externalFrameworks: [{name: Job.v1.batch}]", "externalFrameworks[0].name", "already"},
		{"externalFrameworks: [{name: A.v1.b.c}, {name: A.v2.b.c}]", "externalFrameworks[1].name", "twice"},
		{"clusterProfile: {accessProviders: [{execConfig: " + signIn + "}]}", provider + "name", "missing"},
		{"clusterProfile: {accessProviders: [{name: a, execConfig: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never}}]}",
			provider + "execConfig.command", "missing"},
		{"clusterProfile: {accessProviders: [{name: a, execConfig: {command: a, interactiveMode: Never}}]}",
			provider + "execConfig.apiVersion", "client.authentication.k8s.io/v1"},
		{"clusterProfile: {accessProviders: [{name: a, execConfig: {command: a, apiVersion: client.authentication.k8s.io/v1, interactiveMode: Always}}]}",
			provider + "execConfig.interactiveMode", "Never"},
		{"clusterProfile: {accessProviders: [{name: a, execConfig: " + signIn + "}], credentialsProviders: [{name: b, execConfig: " + signIn + "}]}",
			"clusterProfile.credentialsProviders", "move its entries"},
	} {
		t.Run(c.text, func(t *testing.T) {
			_, err := load(t, v1beta2File+"multiKueue: {"+c.text+"}", map[string]bool{"MultiKueueClusterProfile": true})
			refused(t, err, "multiKueue."+c.field, c.fix)
		})
	}
}
