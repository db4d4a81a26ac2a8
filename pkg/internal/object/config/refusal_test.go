package config

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// refused checks that err has one fault, about the field, and that it says the fix.
func refused(t *testing.T, err error, field, fix string) {
	t.Helper()
	if err == nil {
		t.Fatal("accepted")
	}
	faults := strings.Split(err.Error(), "\n  ")[1:]
	if len(faults) != 1 || !strings.HasPrefix(faults[0], field+": ") || !strings.Contains(faults[0], fix) {
		t.Errorf("want one fault in %s that says %q, got: %v", field, fix, err)
	}
}

func TestRefusedFields(t *testing.T) {
	const requeue, mapping = "waitForPodsReady.requeuingStrategy.", "resources.deviceClassMappings[0]."
	for _, c := range []struct{ text, field, fix string }{
		{"webhok: {}", "webhok", "webhook"},
		{"webhook: {Port: 1}", "webhook.Port", "certDir, host, port"},
		{"webhook: 9443", "webhook", "key: value"},
		{`webhook: {port: "9443"}`, "webhook.port", "without quotes"},
		{"webhook: {port: 0}", "webhook.port", "1 to 65535"},
		{"webhook: {host: 'localhost:9443'}", "webhook.host", "without a port"},
		{"namespace: Queues", "namespace", "lower-case"},
		{"internalCertManagement: {webhookServiceName: a.b}", "internalCertManagement.webhookServiceName", "dashes"},
		{"internalCertManagement: {webhookSecretName: ''}", "internalCertManagement.webhookSecretName", "dots"},
		{"metrics: {bindAddress: 0}", "metrics.bindAddress", "in quotes"},
		{"metrics: {bindAddress: '8443'}", "metrics.bindAddress", `":port"`},
		{"pprofBindAddress: ':99999'", "pprofBindAddress", `":port"`},
		{"health: {livenessEndpointName: 'a b'}", "health.livenessEndpointName", "healthz"},
		{"health: {readinessEndpointName: /healthz}", "health.readinessEndpointName", "rename"},
		{"tls: {minVersion: VersionTLS10}", "tls.minVersion", "VersionTLS12 or VersionTLS13"},
		{"tls: {cipherSuites: [AES]}", "tls.cipherSuites[0]", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"},
		{"tls: {minVersion: VersionTLS13, cipherSuites: [TLS_AES_128_GCM_SHA256]}", "tls.cipherSuites", "remove"},
		{"tls: {curvePreferences: [29, 65565]}", "tls.curvePreferences[1]", "X25519"},
		{"clientConnection: {qps: 0}", "clientConnection.qps", "-1 for no limit"},
		{"clientConnection: {burst: 0}", "clientConnection.burst", "1 or more"},
		{"controller: {cacheSyncTimeout: 2m}", "controller.cacheSyncTimeout", "nanoseconds"},
		{"controller: {cacheSyncTimeout: 120}", "controller.cacheSyncTimeout", "120000000000"},
		{"leaderElection: {resourceLock: configmaps}", "leaderElection.resourceLock", "use leases"},
		{"leaderElection: {leaseDuration: 10500ms}", "leaderElection.leaseDuration", "renewDeadline"},
		{"leaderElection: {retryPeriod: 9s}", "leaderElection.renewDeadline", "retryPeriod"},
		{"manageJobsWithoutQueueName: 'true'", "manageJobsWithoutQueueName", "true or false"},
		{"managedJobsNamespaceSelector: {}", "managedJobsNamespaceSelector", "values: [kube-system, allot-system]"},
		{"managedJobsNamespaceSelector: {matchLabels: {kubernetes.io/metadata.name: allot-system}}", "managedJobsNamespaceSelector", "selects the namespace allot-system"},
		{"managedJobsNamespaceSelector: {matchExpressions: [{key: a, operator: Is}]}", "managedJobsNamespaceSelector", "NotIn"},
		{"integrations: {frameworks: batch/job}", "integrations.frameworks", "a list"},
		{"integrations: {frameworks: [batch/job, example.com/job]}", "integrations.frameworks[1]", "batch/job"},
		{"integrations: {frameworks: [batch/job, batch/job]}", "integrations.frameworks[1]", "remove one"},
		{"integrations: {externalFrameworks: [Pipeline]}", "integrations.externalFrameworks[0]", "Kind.version.group"},
		{"integrations: {externalFrameworks: [Job.v1.batch]}", "integrations.externalFrameworks[0]", "remove one"},
		{"integrations: {labelKeysToCopy: ['a b']}", "integrations.labelKeysToCopy[0]", "example.com/team"},
		{"waitForPodsReady: {enable: true}", "waitForPodsReady.enable", "DisableWaitForPodsReady"},
		{"waitForPodsReady: {timeout: 5}", "waitForPodsReady.timeout", "its unit"},
		{"waitForPodsReady: {timeout: 1d}", "waitForPodsReady.timeout", "1h30m"},
		{"waitForPodsReady: {timeout: 0s}", "waitForPodsReady.timeout", "positive"},
		{"waitForPodsReady: {recoveryTimeout: -1s}", "waitForPodsReady.recoveryTimeout", "positive"},
		{"waitForPodsReady: {requeuingStrategy: {timestamp: eviction}}", requeue + "timestamp", "Eviction or Creation"},
		{"waitForPodsReady: {requeuingStrategy: {backoffLimitCount: -1}}", requeue + "backoffLimitCount", "0 or more"},
		{"waitForPodsReady: {requeuingStrategy: {backoffBaseSeconds: -1}}", requeue + "backoffBaseSeconds", "0 or more"},
		{"waitForPodsReady: {requeuingStrategy: {backoffMaxSeconds: 3000000000}}", requeue + "backoffMaxSeconds", "up to 2147483647"},
		{"fairSharing: {}", "fairSharing.preemptionStrategies", "LessThanOrEqualToFinalShare"},
		{"fairSharing: {preemptionStrategies: [LessThanInitialShare, LessThanOrEqualToFinalShare]}", "fairSharing.preemptionStrategies", "in that order"},
		{"admissionFairSharing: {usageHalfLifeTime: -1h}", "admissionFairSharing.usageHalfLifeTime", "positive"},
		{"admissionFairSharing: {usageSamplingInterval: 0s}", "admissionFairSharing.usageSamplingInterval", "positive"},
		{"admissionFairSharing: {resourceWeights: {cpu: -1}}", "admissionFairSharing.resourceWeights.cpu", "0 or more"},
		{"resources: {quotaCheckStrategy: Ignore}", "resources.quotaCheckStrategy", "IgnoreUndeclared"},
		{"resources: {quotaCheckStrategy: IgnoreUndeclared, excludeResourcePrefixes: [a]}", "resources.excludeResourcePrefixes", "remove one"},
		{"resources: {excludeResourcePrefixes: [a, '']}", "resources.excludeResourcePrefixes[1]", "remove it"},
		{"resources: {transformations: [{}]}", "resources.transformations[0].input", "such as cpu"},
		{"resources: {transformations: [{input: a}, {input: a}]}", "resources.transformations[1].input", "merge"},
		{"resources: {transformations: [{input: a, strategy: Keep}]}", "resources.transformations[0].strategy", "Retain or Replace"},
		{"resources: {transformations: [{input: a, outputs: {b: 1GB}}]}", "resources.transformations[0].outputs.b", "4Gi"},
		{"objectRetentionPolicies: {workloads: {afterFinished: -1s}}", "objectRetentionPolicies.workloads.afterFinished", "positive"},
		{"visibilityServer: {bindPort: 0}", "visibilityServer.bindPort", "1 to 65535"},
		{"visibilityServer: {bindAddress: 'localhost:1'}", "visibilityServer.bindAddress", "without a port"},
		{"resources: {deviceClassMappings: [{name: a}]}", mapping + "deviceClassNames", "list the DeviceClasses"},
		{"resources: {deviceClassMappings: [{deviceClassNames: [c]}]}", mapping + "name", "example.com"},
		{"resources: {deviceClassMappings: [{name: pods, deviceClassNames: [c]}]}", mapping + "name", "number of pods"},
		{"resources: {deviceClassMappings: [{name: a, deviceClassNames: [C]}]}", mapping + "deviceClassNames[0]", "lower-case"},
		{"resources: {deviceClassMappings: [{name: a, deviceClassNames: [c]}, {name: b, deviceClassNames: [c]}]}",
			"resources.deviceClassMappings[1].deviceClassNames[0]", "already charged as a"},
		{"resources: {deviceClassMappings: [{name: a, deviceClassNames: [c], sources: [{counter: {name: m}}]}]}", mapping + "sources", "counter"},
		{"resources: {deviceClassMappings: [{name: a, deviceClassNames: [c], sources: [{capacity: {name: m}}]}]}", mapping + "sources", "capacity"},
		{"metrics: {localQueueMetrics: {enable: true, localQueueSelector: {matchExpressions: [{key: a, operator: Near}]}}}", "metrics.localQueueMetrics.localQueueSelector", "In, NotIn"},
		{"metrics: {customLabels: [{name: a}]}", "metrics.customLabels", "custom labels"},
		{"featureGates: {Teleport: false}", "featureGates.Teleport", "remove it"},
		{"featureGates: {partialadmission: false}", "featureGates.partialadmission", "write PartialAdmission"},
		{"featureGates: {MultiKueueAllowInsecureKubeconfigs: true}", "featureGates.MultiKueueAllowInsecureKubeconfigs", "set it to false"},
		{"featureGates: {FlavorFungibility: false}", "featureGates.FlavorFungibility", "set it to true"},
	} {
		t.Run(c.text, func(t *testing.T) {
			_, err := load(t, v1beta2File+c.text, nil)
			refused(t, err, c.field, c.fix)
		})
	}
}

func TestRefusedFiles(t *testing.T) {
	for want, text := range map[string]string{
		"the file has no fields":         "# Nothing yet\n",
		`start it with "apiVersion`:      "- a list\n",
		"several YAML documents":         v1beta2File + "---\nnamespace: a\n",
		`"namespace" already set`:        v1beta2File + "namespace: a\nnamespace: b\n",
		"line 4":                         v1beta2File + "webhook:\n\tport: 1\n",
		"limit of 1 MiB":                 v1beta2File + strings.Repeat("#", maxFileSize),
		`kind: is "ConfigMap"`:           "apiVersion: v1\nkind: ConfigMap\n",
		`apiVersion: is "v1"; set it to`: "apiVersion: v1\nkind: Configuration\n",
	} {
		if _, err := load(t, text, nil); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "config.yaml") {
			t.Errorf("want an error with the file's name and %q, got: %v", want, err)
		}
	}
}

func TestAllFaultsAreReportedTogether(t *testing.T) {
	_, err := load(t, v1beta2File+"teleport: {}\nwebhook: {port: 0}\nfeatureGates: {A: true}", nil)
	if err == nil || strings.Count(err.Error(), "\n") != 3 {
		t.Errorf("want three faults, got: %v", err)
	}
}

func TestGatesFromTheFlag(t *testing.T) {
	got, err := Load(Source{Gates: map[string]bool{"DisableWaitForPodsReady": true, "PartialAdmission": false}})
	must(t, err)
	want := Default()
	want.PodsReady, want.Jobs.PartialAdmission = nil, false
	same(t, want, got.Options)

	_, err = Load(Source{Gates: map[string]bool{"PriorityBoost": true}})
	refused(t, err, "--feature-gates PriorityBoost", "set it to false")
	_, err = load(t, v1beta2File+"featureGates: {ReclaimablePods: true}", map[string]bool{"PartialAdmission": true})
	refused(t, err, "featureGates", "one place")
}

func TestDeviceGates(t *testing.T) {
	const file = v1beta2File + "resources: {deviceClassMappings: [{name: x/gpu, deviceClassNames: [a, b]}]}\n"
	quota := map[string]corev1.ResourceName{"a": "x/gpu", "b": "x/gpu"}
	for gates, want := range map[string]Devices{
		"": {Quota: quota},
		"KueueDRAIntegrationExtendedResource: false":                                {Quota: quota, IgnoreExtended: true},
		"KueueDRAIntegration: false":                                                {RefuseClaims: true},
		"KueueDRAIntegration: false, KueueDRARejectWorkloadsWhenDRADisabled: false": {IgnoreClaims: true},
	} {
		same(t, want, mustLoad(t, file+"featureGates: {"+gates+"}").Options.Resources.Devices)
	}
}

func TestGateTable(t *testing.T) {
	seen := map[string]bool{}
	for _, group := range gateTable {
		for _, name := range group.names {
			if seen[name] {
				t.Errorf("%s is listed twice", name)
			}
			seen[name] = true
			got, err := Load(Source{Gates: map[string]bool{name: group.value}})
			must(t, err)
			same(t, Default(), got.Options)
		}
	}
	const gatesOfKueue = 89
	same(t, gatesOfKueue, len(seen))

	for _, value := range []bool{true, false} {
		_, err := Load(Source{Gates: map[string]bool{"SchedulingEquivalenceHashing": value}})
		must(t, err)
	}
}
