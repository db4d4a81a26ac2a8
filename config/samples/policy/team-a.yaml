# Has the ClusterQueue team-a of ../1-queues.yaml take time into account. Each part is optional.
apiVersion: allot.dev/v1alpha1
kind: QueuePolicy
metadata:
  name: team-a
spec:
  # The first blocked job is booked a start, and later jobs run meanwhile if they do not delay it.
  backfill:
    expressLimit: 1h
  # For new jobs that state no time limit.
  defaultTimeLimit: 24h
  # No job is preempted by its own queue before it has run this long.
  minimumRuntime: 10m
  budgets:
  - {resource: nvidia.com/gpu, flavor: gpu, hours: 2000, period: Month, whenExhausted: Hold}
  - {resource: nvidia.com/gpu, hours: 600, period: Week, whenExhausted: Warn}
