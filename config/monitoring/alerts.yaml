# Gauges are read from the leader alone. They vanish while another takes over,
# so keep_firing_for keeps that from resolving an alert.
groups:
  - name: allot
    rules:
      - alert: AllotNoLeader
        expr: absent(allot_leader == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No replica of Allot leads, so no job is admitted.
          description: Either no manager runs, none can take the lease, or Prometheus cannot scrape the one that leads.

      - alert: AllotQueueInactive
        expr: max by (cluster_queue) (kueue_cluster_queue_status{status="pending", replica_role!="follower"}) == 1
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: ClusterQueue {{ $labels.cluster_queue }} admits nothing.
          description: Its Active condition says why. Run "kubectl describe clusterqueue {{ $labels.cluster_queue }}".

      - alert: AllotJobNeverFits
        expr: max by (cluster_queue, cause) (allot_waiting_workloads{verdict="NeverFits", replica_role!="follower"}) > 0
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Jobs that can never fit in ClusterQueue {{ $labels.cluster_queue }}: {{ $value }} ({{ $labels.cause }})."
          description: Each job's annotation allot.dev/status says what to change, in the job or in the queue.

      - alert: AllotJobStarving
        expr: max by (cluster_queue) (allot_oldest_wait_seconds{replica_role!="follower"}) > 6 * 3600
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: A job has waited {{ $value | humanizeDuration }} in ClusterQueue {{ $labels.cluster_queue }}.
          description: The queue is short of quota, or other jobs keep passing this one. Its annotation allot.dev/status says which.

      - alert: AllotBudgetLow
        expr: |-
          min by (cluster_queue, resource, flavor, period, when_exhausted) (
            allot_budget_left_hours{replica_role!="follower"} / allot_budget_hours{replica_role!="follower"}
          ) <= 0.1
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: ClusterQueue {{ $labels.cluster_queue }} has {{ $value | humanizePercentage }} of a budget for {{ $labels.resource }} left.
          description: Once a budget with Hold is spent, jobs that use the resource wait for the next period. Run "allot usage --clusterqueue {{ $labels.cluster_queue }}".

      # It must last longer than its window, so one large preemption is no storm.
      - alert: AllotEvictionStorm
        expr: sum by (cluster_queue, reason) (increase(kueue_evicted_workloads_total[10m])) > 20
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Jobs in ClusterQueue {{ $labels.cluster_queue }} keep being evicted ({{ $labels.reason }}).
          description: About {{ $value | printf "%.0f" }} were evicted in the last 10 minutes. Each loses the work that it has not saved.

      - alert: AllotHistoryBehind
        expr: max(allot_history_outbox_usage_ratio) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Records that wait for the history's database take {{ $value | humanizePercentage }} of their room.
          description: Once that is full, deleted jobs leave no record. The log of the history server says why it cannot write.

      - alert: AllotLedgerDrift
        expr: sum by (kind) (increase(allot_ledger_repairs_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Allot's ledger had drifted from the stored Workloads ({{ $labels.kind }}), and was repaired.
          description: This is a bug. Until the repair, quota may have been idle or over-used. Please report it, with the leader's log.
