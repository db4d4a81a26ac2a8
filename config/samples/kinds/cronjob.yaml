# Each night's Job queues on its own, so the label goes on the Job's template.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly
  namespace: team-a
spec:
  schedule: 0 2 * * *
  concurrencyPolicy: Forbid # A Job that still waits for quota counts as running.
  jobTemplate:
    metadata:
      labels:
        kueue.x-k8s.io/queue-name: main
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: report
            image: busybox:1.37
            command: [sleep, "5"]
            resources:
              limits: {cpu: 1, memory: 1Gi}
