# For "promtool test rules".
rule_files: [alerts.yaml]
tests:
  - name: no leader, through a takeover, with only followers, and with no replica
    interval: 1m
    input_series:
      - {series: 'allot_leader{instance="a", replica_role="leader"}', values: 1x4 stale}
      - {series: 'allot_leader{instance="b", replica_role="follower"}', values: 0x5 stale _x3 0x9 stale}
      - {series: 'allot_leader{instance="b", replica_role="leader"}', values: _x6 1x3 stale}
      - {series: 'allot_leader{instance="c", replica_role="standalone"}', values: _x30 1x5}
    alert_rule_test:
      - {alertname: AllotNoLeader, eval_time: 5m}
      - {alertname: AllotNoLeader, eval_time: 9m}
      - alertname: AllotNoLeader
        eval_time: 14m
        exp_alerts: &no-leader
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of Allot leads, so no job is admitted.
              description: Either no manager runs, none can take the lease, or Prometheus cannot scrape the one that leads.
      - {alertname: AllotNoLeader, eval_time: 29m, exp_alerts: *no-leader}
      - {alertname: AllotNoLeader, eval_time: 31m}

  - name: an inactive queue, once, and across a change of leader
    interval: 1m
    input_series:
      - {series: 'kueue_cluster_queue_status{instance="a", replica_role="leader", cluster_queue="broken", status="pending"}', values: 1x20 stale}
      - {series: 'kueue_cluster_queue_status{instance="b", replica_role="leader", cluster_queue="broken", status="pending"}', values: _x23 1x6 0x20}
      - {series: 'kueue_cluster_queue_status{instance="b", replica_role="follower", cluster_queue="sound", status="pending"}', values: 1x50}
      - {series: 'kueue_cluster_queue_status{instance="a", replica_role="leader", cluster_queue="sound", status="pending"}', values: 1x5 0x45}
      - {series: 'kueue_cluster_queue_status{instance="a", replica_role="leader", cluster_queue="sound", status="active"}', values: 0x5 1x45}
    alert_rule_test:
      - {alertname: AllotQueueInactive, eval_time: 14m}
      - alertname: AllotQueueInactive
        eval_time: 16m
        exp_alerts: &inactive
          - exp_labels: {severity: warning, cluster_queue: broken}
            exp_annotations:
              summary: ClusterQueue broken admits nothing.
              description: Its Active condition says why. Run "kubectl describe clusterqueue broken".
      - {alertname: AllotQueueInactive, eval_time: 22m, exp_alerts: *inactive}
      - {alertname: AllotQueueInactive, eval_time: 40m}

  - name: jobs that can never fit, but not those that only wait or are soon mended
    interval: 1m
    input_series:
      - {series: 'allot_waiting_workloads{instance="a", replica_role="leader", cluster_queue="small", verdict="NeverFits", cause="ExceedsMaximumQuota"}', values: 2x20 stale}
      - {series: 'allot_waiting_workloads{instance="b", replica_role="leader", cluster_queue="small", verdict="NeverFits", cause="ExceedsMaximumQuota"}', values: 2x20 stale}
      - {series: 'allot_waiting_workloads{instance="a", replica_role="leader", cluster_queue="busy", verdict="Waiting", cause="InsufficientQuota"}', values: 90x30}
      - {series: 'allot_waiting_workloads{instance="a", replica_role="leader", cluster_queue="busy", verdict="NeverFits", cause="NoMatchingFlavor"}', values: 1x9 0x20}
    alert_rule_test:
      - {alertname: AllotJobNeverFits, eval_time: 14m}
      - alertname: AllotJobNeverFits
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, cluster_queue: small, cause: ExceedsMaximumQuota}
            exp_annotations:
              summary: "Jobs that can never fit in ClusterQueue small: 2 (ExceedsMaximumQuota)."
              description: Each job's annotation allot.dev/status says what to change, in the job or in the queue.
      - {alertname: AllotJobNeverFits, eval_time: 30m}

  - name: starvation, but not a long queue that moves
    interval: 1m
    input_series:
      - {series: 'allot_oldest_wait_seconds{replica_role="leader", cluster_queue="starved"}', values: 0+60x420 0x20}
      - {series: 'allot_oldest_wait_seconds{replica_role="leader", cluster_queue="moving"}', values: 3600x440}
    alert_rule_test:
      - {alertname: AllotJobStarving, eval_time: 6h}
      - alertname: AllotJobStarving
        eval_time: 7h
        exp_alerts:
          - exp_labels: {severity: warning, cluster_queue: starved}
            exp_annotations:
              summary: A job has waited 7h 0m 0s in ClusterQueue starved.
              description: The queue is short of quota, or other jobs keep passing this one. Its annotation allot.dev/status says which.
      - {alertname: AllotJobStarving, eval_time: 7h10m}

  - name: an eviction storm, but not one large preemption, a trickle or a restart
    interval: 1m
    input_series:
      - {series: 'kueue_evicted_workloads_total{cluster_queue="stormy", reason="Preempted", priority_class="low"}', values: 1+2x40 81x20}
      - {series: 'kueue_evicted_workloads_total{cluster_queue="stormy", reason="Preempted", priority_class="high"}', values: 1+1x40 41x20}
      - {series: 'kueue_evicted_workloads_total{cluster_queue="once", reason="Preempted"}', values: 1x9 500x50}
      - {series: 'kueue_evicted_workloads_total{cluster_queue="trickle", reason="Preempted"}', values: 900+1x9 1+1x50}
    alert_rule_test:
      - {alertname: AllotEvictionStorm, eval_time: 15m}
      - alertname: AllotEvictionStorm
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning, cluster_queue: stormy, reason: Preempted}
            exp_annotations:
              summary: Jobs in ClusterQueue stormy keep being evicted (Preempted).
              description: About 30 were evicted in the last 10 minutes. Each loses the work that it has not saved.
      - {alertname: AllotEvictionStorm, eval_time: 50m}

  - name: a budget that runs out, until it is renewed, but not one that lasts
    interval: 1m
    input_series:
      - {series: 'allot_budget_hours{replica_role="leader", cluster_queue="eager", resource="nvidia.com/gpu", period="Day", when_exhausted="Hold"}', values: 100x60}
      - {series: 'allot_budget_left_hours{replica_role="leader", cluster_queue="eager", resource="nvidia.com/gpu", period="Day", when_exhausted="Hold"}', values: 30-1x30 0x9 100x19}
      - {series: 'allot_budget_hours{replica_role="leader", cluster_queue="frugal", resource="cpu", flavor="spot", period="Month", when_exhausted="Warn"}', values: 10x60}
      - {series: 'allot_budget_left_hours{replica_role="leader", cluster_queue="frugal", resource="cpu", flavor="spot", period="Month", when_exhausted="Warn"}', values: 2x60}
    alert_rule_test:
      - {alertname: AllotBudgetLow, eval_time: 24m}
      - alertname: AllotBudgetLow
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning, cluster_queue: eager, resource: nvidia.com/gpu, period: Day, when_exhausted: Hold}
            exp_annotations:
              summary: ClusterQueue eager has 4% of a budget for nvidia.com/gpu left.
              description: Once a budget with Hold is spent, jobs that use the resource wait for the next period. Run "allot usage --clusterqueue eager".
      - {alertname: AllotBudgetLow, eval_time: 50m}

  - name: records that pile up for the history's database, until it is back
    interval: 1m
    input_series:
      - {series: allot_history_outbox_usage_ratio, values: 0.01x9 0.25x10 0x10}
    alert_rule_test:
      - {alertname: AllotHistoryBehind, eval_time: 12m}
      - alertname: AllotHistoryBehind
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Records that wait for the history's database take 25% of their room.
              description: Once that is full, deleted jobs leave no record. The log of the history server says why it cannot write.
      - {alertname: AllotHistoryBehind, eval_time: 25m}

  - name: one repair of the ledger, for an hour, but not a restart
    interval: 1m
    input_series:
      - {series: 'allot_ledger_repairs_total{replica_role="leader", kind="workload"}', values: 0x9 1x70 0x20}
      - {series: 'allot_ledger_repairs_total{replica_role="leader", kind="total"}', values: 0x100}
    alert_rule_test:
      - {alertname: AllotLedgerDrift, eval_time: 9m}
      - alertname: AllotLedgerDrift
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, kind: workload}
            exp_annotations:
              summary: Allot's ledger had drifted from the stored Workloads (workload), and was repaired.
              description: This is a bug. Until the repair, quota may have been idle or over-used. Please report it, with the leader's log.
      - {alertname: AllotLedgerDrift, eval_time: 75m}
      - {alertname: AllotLedgerDrift, eval_time: 90m}
