package main

import "fmt"

const nominalQuota = "kueue_cluster_queue_nominal_quota"

func rows() []row {
	waiting := gauge("allot_waiting_workloads", "cluster_queue, verdict, cause", chosenQueues)
	const budget = "cluster_queue, resource, flavor, period, when_exhausted"
	const wait = "kueue_admission_wait_time_seconds"
	return []row{
		{"GPUs", quotaPanels("GPUs", `resource=~".+/gpu"`)},
		{"Quota of $resource", quotaPanels("$resource", `resource="$resource"`)},
		{"Backlog", []panel{
			{"Waiting jobs", "Workloads without quota.", stacked, []series{
				{"{{cluster_queue}}", sum("cluster_queue", gauge("kueue_pending_workloads", "cluster_queue, status", chosenQueues))},
			}},
			{"Why they wait", "Waiting passes with time. Blocked and NeverFits need a person.", stacked, []series{
				{"{{verdict}} ({{cause}})", sum("verdict, cause", waiting)},
			}},
			{"Running jobs", "Workloads that are admitted and have not finished.", stacked, []series{
				{"{{cluster_queue}}", gauge("kueue_admitted_active_workloads", "cluster_queue", chosenQueues)},
			}},
		}},
		{"Waits", []panel{
			{"Oldest wait", "The longest wait so far in each queue, among jobs with the verdict Waiting.", durations, []series{
				{"{{cluster_queue}}", gauge("allot_oldest_wait_seconds", "cluster_queue", chosenQueues)},
			}},
			{"Wait until admission", "Of the jobs admitted in each step, estimated from buckets. The first bucket is 0 to 1 s.", durations, []series{
				{"{{cluster_queue}} median", quantile(0.5, wait, chosenQueues, "cluster_queue")},
				{"{{cluster_queue}} 95th percentile", quantile(0.95, wait, chosenQueues, "cluster_queue")},
			}},
			{"Admissions", "Jobs admitted in each step.", events, []series{
				{"{{cluster_queue}}", sum("cluster_queue", growth("kueue_admitted_workloads_total", chosenQueues))},
			}},
		}},
		{"Preemptions", []panel{
			{"Preemptions, by who gained", "Victims in each step, by the queue that needed their quota and its grounds.", events, []series{
				{"{{preempting_cluster_queue}}: {{reason}}", sum("preempting_cluster_queue, reason", growth("kueue_preempted_workloads_total", "preempting_"+chosenQueues))},
			}},
			{"Evictions, by who lost", "Jobs stopped in each step, by preemption or for any other reason.", events, []series{
				{"{{cluster_queue}}: {{reason}}", sum("cluster_queue, reason", growth("kueue_evicted_workloads_total", chosenQueues))},
			}},
			{"Time to stop", "From eviction until the quota is free: the 95th percentile.", durations, []series{
				{"{{cluster_queue}}", quantile(0.95, "kueue_workload_eviction_latency_seconds", chosenQueues, "cluster_queue")},
			}},
		}},
		{"Usage and budgets", []panel{
			{"GPU-hours", "GPUs that jobs held in each step, times the hours.", events, hoursOf(`resource=~".+/gpu"`)},
			{"Hours of $resource", "What jobs held in each step, times the hours.", events, hoursOf(`resource="$resource"`)},
			{"Budgets left", "The percentage of each budget that is left in its period.", amounts, []series{
				{"{{cluster_queue}}: {{resource}} {{flavor}} each {{period}} ({{when_exhausted}})",
					"100 * " + gauge("allot_budget_left_hours", budget, chosenQueues) + " / " + gauge("allot_budget_hours", budget, chosenQueues)},
			}},
		}},
		{"Health", []panel{
			{"Replicas", "Exactly one should lead.", amounts, []series{
				{"leading", "sum(allot_leader)"},
				{"running", "count(allot_leader)"},
			}},
			{"ClusterQueues", "A pending queue admits nothing: it is stopped, or its Active condition names a mistake.", stacked, []series{
				{"{{status}}", sum("status", gauge("kueue_cluster_queue_status", "cluster_queue, status", chosenQueues))},
			}},
			{"Step time", "One step of the engine: the 99th percentile.", durations, []series{
				{"step", quantile(0.99, "allot_step_duration_seconds", "")},
			}},
			{"Writes waiting", "Lanes that stay full mean that the API server or clientConnection.qps is the limit.", stacked, []series{
				{"{{lane}}", gauge("allot_write_lane_depth", "lane")},
			}},
		}},
	}
}

func hoursOf(matcher string) []series {
	return []series{{"{{cluster_queue}}", sum("cluster_queue", growth("allot_resource_hours_total", chosenQueues+", "+matcher))}}
}

// quotaPanels show the resources that a matcher selects.
func quotaPanels(name, matcher string) []panel {
	const labels = "cluster_queue, flavor, resource"
	reserved := gauge("kueue_cluster_queue_resource_reservation", labels, chosenQueues, matcher)
	nominal := gauge(nominalQuota, labels, chosenQueues, matcher)
	against := func(label string) []series {
		legend := "{{" + label + "}}"
		return []series{{legend, sum(label, reserved)}, {legend + quotaSuffix, sum(label, nominal)}}
	}
	return []panel{
		{name + " by queue", "What jobs hold, against the queue's nominal quota (dashed).", amounts, against("cluster_queue")},
		{name + " by flavor", "What jobs hold, against the queues' nominal quota (dashed). A Cohort's own quota is not included.", amounts, against("flavor")},
		// Flavor by flavor, since idle quota in one does not repay a loan in another.
		{name + " borrowed", "What a queue holds above its nominal quota, and may lose to preemption.", stacked, []series{
			{"{{cluster_queue}}", sum("cluster_queue", fmt.Sprintf("clamp_min(%s - %s, 0)", reserved, nominal))},
		}},
		{name + " waited for", "What the jobs without quota request.", stacked, []series{
			{"{{cluster_queue}}", sum("cluster_queue", gauge("kueue_cluster_queue_resource_pending", "cluster_queue, resource", chosenQueues, matcher))},
		}},
	}
}
