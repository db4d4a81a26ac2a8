# Has the people of the ClusterQueue team-b of ../1-queues.yaml take turns.
apiVersion: allot.dev/v1alpha1
kind: QueuePolicy
metadata:
  name: team-b
spec:
  # Whoever holds least goes first.
  users:
    fairShare: {}
  # A job that has run this long gives way to one that waits. This suits the demo; a real queue would take hours.
  timeSlice: 5s
