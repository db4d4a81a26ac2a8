package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"

	"allot.dev/allot/apis/config/v1beta2"
	"allot.dev/allot/pkg/internal/object/framework"
)

// Dispatcher names who chooses the workers that are asked to run a job.
type Dispatcher string

// The dispatchers that Allot has.
const (
	AllAtOnce   Dispatcher = "kueue.x-k8s.io/multikueue-dispatcher-all-at-once"
	Incremental Dispatcher = "kueue.x-k8s.io/multikueue-dispatcher-incremental"
	BestFit     Dispatcher = "allot.dev/best-fit"
)

// External reports whether another controller nominates the workers.
func (d Dispatcher) External() bool { return d != AllAtOnce && d != Incremental && d != BestFit }

// MultiKueue says how this cluster, as a manager, sends jobs to worker clusters. A worker needs none of it.
type MultiKueue struct {
	// Enabled is false if the gate MultiKueue is off. A MultiKueue check is then never active.
	Enabled bool
	// Origin is the value of the label that marks this manager's copies.
	Origin string
	// GCInterval is the time between two searches for copies that are left over. Zero means never.
	GCInterval time.Duration
	// WorkerLostTimeout is how long a worker may be out of reach before its jobs are requeued.
	WorkerLostTimeout time.Duration

	Dispatcher Dispatcher
	// StepSize is how many workers the incremental dispatcher adds in a round.
	StepSize int
	// Alphabetical has the incremental dispatcher take workers by name, and not in the order of their config.
	Alphabetical bool
	// OrchestratePreemption lets only one worker at a time preempt for a job.
	OrchestratePreemption bool

	// ExternalFrameworks are kinds that are sent as they are, and whose Workloads another controller makes.
	ExternalFrameworks []schema.GroupVersionKind
	// SyncSpec sends on the edits that a running job may have, such as a RayService's serveConfigV2.
	SyncSpec bool
	// AutomateQuota is false if quotaManagement: Automated is not to be followed.
	AutomateQuota bool

	// ClusterProfiles is true if a ClusterProfile may describe a worker.
	ClusterProfiles bool
	// AccessProviders are in order of preference.
	AccessProviders []AccessProvider
}

// AccessProvider is a program that prints the credentials for a worker that a ClusterProfile describes.
type AccessProvider struct {
	Name string
	Exec clientcmdapi.ExecConfig
}

func defaultMultiKueue() MultiKueue {
	return MultiKueue{
		Enabled:               true,
		Origin:                "multikueue",
		GCInterval:            time.Minute,
		WorkerLostTimeout:     15 * time.Minute,
		Dispatcher:            AllAtOnce,
		StepSize:              3,
		OrchestratePreemption: true,
		SyncSpec:              true,
		AutomateQuota:         true,
	}
}

func (r *resolver) multiKueue(options *MultiKueue, jobs Jobs) {
	if r.switchedOff("multiKueue", r.file.MultiKueue != nil, multiKueue, false) {
		options.Enabled = false
		return
	}
	file := orEmpty(r.file.MultiKueue)
	options.Origin = r.name("multiKueue.origin", ifSet(orEmpty(file.Origin)), options.Origin, labelValue)
	options.GCInterval = r.duration("multiKueue.gcInterval", file.GCInterval, options.GCInterval)
	options.WorkerLostTimeout = r.duration("multiKueue.workerLostTimeout",
		file.WorkerLostTimeout, options.WorkerLostTimeout)
	options.OrchestratePreemption = r.gates.on(orchestratedPreemption)
	options.SyncSpec = r.gates.on(remoteSpecSync)
	options.AutomateQuota = r.gates.on(quotaAutomation)
	r.dispatcher(options, file)

	if !r.switchedOff("multiKueue.externalFrameworks", len(file.ExternalFrameworks) > 0, customJobAdapters, false) {
		options.ExternalFrameworks = r.dispatchedKinds(file.ExternalFrameworks, jobs)
	}
	if !r.switchedOff("multiKueue.clusterProfile", file.ClusterProfile != nil, clusterProfiles, false) {
		options.ClusterProfiles = true
		options.AccessProviders = r.accessProviders(orEmpty(file.ClusterProfile))
	}
}

func (r *resolver) dispatcher(options *MultiKueue, file v1beta2.MultiKueue) {
	if name := orEmpty(file.DispatcherName); name != "" {
		options.Dispatcher = Dispatcher(name)
	}
	// No other controller has a name under Allot's domain, so this one is misspelt, and no job would ever be sent.
	if options.Dispatcher.External() && strings.HasPrefix(string(options.Dispatcher), "allot.dev/") {
		r.refuse("multiKueue.dispatcherName", "Allot has no dispatcher %q; write %s", options.Dispatcher, BestFit)
	}
	options.Alphabetical = !r.gates.on(dispatchInConfigOrder)

	const field = "multiKueue.incrementalDispatcherConfig"
	tuning := file.IncrementalDispatcherConfig
	if tuning == nil || r.switchedOff(field, true, incrementalDispatcherConfig, false) {
		return
	}
	if options.Dispatcher != Incremental {
		r.refuse(field, "is for another dispatcher; remove it, or set multiKueue.dispatcherName to %s", Incremental)
	}
	options.StepSize = int(r.atLeast(1, field+".stepSize", tuning.StepSize, int32(options.StepSize)))
}

func (r *resolver) dispatchedKinds(listed []v1beta2.MultiKueueExternalFramework, jobs Jobs) []schema.GroupVersionKind {
	var kinds []schema.GroupVersionKind
	seen := map[schema.GroupKind]bool{}
	for i, entry := range listed {
		field := fmt.Sprintf("multiKueue.externalFrameworks[%d].name", i)
		kind, _ := schema.ParseKindArg(entry.Name)
		if kind == nil || kind.Kind == "" || kind.Version == "" {
			r.refuse(field, "%q is not a kind; write Kind.version.group, such as Pipeline.v1.example.com", entry.Name)
			continue
		}
		builtIn, known := framework.ForKind(kind.GroupKind())
		switch {
		case known && framework.Enabled(jobs.Frameworks, builtIn.Name()):
			r.refuse(field, "%q is sent already, being in integrations.frameworks; remove it", entry.Name)
		case seen[kind.GroupKind()]:
			r.refuse(field, "%q is listed twice; remove one", entry.Name)
		default:
			kinds = append(kinds, *kind)
		}
		seen[kind.GroupKind()] = true
	}
	return kinds
}

func (r *resolver) accessProviders(file v1beta2.ClusterProfile) []AccessProvider {
	list, listed := "multiKueue.clusterProfile.accessProviders", file.AccessProviders
	if len(file.CredentialsProviders) > 0 {
		list, listed = "multiKueue.clusterProfile.credentialsProviders", file.CredentialsProviders
		if len(file.AccessProviders) > 0 {
			r.refuse(list, "cannot be combined with accessProviders; move its entries there")
		}
	}

	var providers []AccessProvider
	for i, entry := range listed {
		field := fmt.Sprintf("%s[%d].", list, i)
		if entry.Name == "" {
			r.refuse(field+"name", "is missing; give the provider's name in the status of a ClusterProfile")
		} else if slices.ContainsFunc(providers, func(p AccessProvider) bool { return p.Name == entry.Name }) {
			r.refuse(field+"name", "%q is listed twice; remove one", entry.Name)
		}
		program := r.credentialProgram(field+"execConfig.", entry.ExecConfig)
		providers = append(providers, AccessProvider{Name: entry.Name, Exec: program})
	}
	return providers
}

func (r *resolver) credentialProgram(field string, file clientcmdv1.ExecConfig) clientcmdapi.ExecConfig {
	if file.Command == "" {
		r.refuse(field+"command", "is missing; name the program that prints the credentials")
	}
	// The manager has no terminal, so a program that always needs one could never run.
	r.choice(field+"interactiveMode", new(string(file.InteractiveMode)), "Never", "IfAvailable")

	program := clientcmdapi.ExecConfig{
		Command: file.Command,
		Args:    file.Args,
		APIVersion: r.choice(field+"apiVersion", &file.APIVersion,
			"client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"),
		InstallHint:        file.InstallHint,
		ProvideClusterInfo: file.ProvideClusterInfo,
		InteractiveMode:    clientcmdapi.NeverExecInteractiveMode,
	}
	for _, variable := range file.Env {
		program.Env = append(program.Env, clientcmdapi.ExecEnvVar(variable))
	}
	return program
}
