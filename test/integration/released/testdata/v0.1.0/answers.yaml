check -f ./queues.yaml --config ./config.yaml -o json: |
  {
    "findings": [],
    "notes": [
      "unlike Kueue, Allot keeps the quota that a preemption frees for the preemptor, and ends preemption loops; nothing needs changing"
    ]
  }
explain job/huge -f ./objects.yaml -o json: |
  {
    "job": {
      "kind": "Job",
      "namespace": "team-a",
      "name": "huge"
    },
    "workload": "job-huge-98af4",
    "verdict": "NeverFits",
    "cause": "ExceedsMaximumQuota",
    "message": "it can never fit in ClusterQueue main: it needs 1k cpu in flavor plain, and the queue can hold at most 100",
    "since": "2026-12-26T12:25:04Z",
    "localQueue": "main",
    "clusterQueue": "main",
    "needs": {
      "cpu": "1k"
    },
    "podSets": [
      {
        "name": "main",
        "count": 1000,
        "requests": {
          "cpu": "1"
        }
      }
    ],
    "flavors": [
      {
        "name": "plain",
        "message": "too small: the queue can hold at most 100 cpu (900 short)",
        "shortages": [
          {
            "resource": "cpu",
            "needed": "1k",
            "free": "74",
            "maximum": "100"
          }
        ]
      }
    ],
    "suggestions": [
      {
        "change": "FewerPods",
        "podSet": "main",
        "count": 74,
        "preempts": 0,
        "message": "with at most 74 pods"
      },
      {
        "change": "MoreQuota",
        "name": "main",
        "flavor": "plain",
        "amounts": {
          "cpu": "1026"
        },
        "preempts": 0,
        "message": "if ClusterQueue main gets a nominalQuota of 1026 cpu in flavor plain"
      }
    ]
  }
explain job/urgent -f ./objects.yaml -o json: |
  {
    "job": {
      "kind": "Job",
      "namespace": "team-a",
      "name": "urgent"
    },
    "workload": "job-urgent-5a478",
    "verdict": "Waiting",
    "cause": "VictimsStopping",
    "message": "it has claimed 3 cpu in flavor plain in ClusterQueue small, and starts when the jobs that are stopping have released that",
    "since": "2026-12-26T12:25:05Z",
    "localQueue": "default",
    "clusterQueue": "small",
    "needs": {
      "cpu": "3"
    },
    "podSets": [
      {
        "name": "main",
        "count": 3,
        "requests": {
          "cpu": "1"
        }
      }
    ]
  }
explain render/film -f ./objects.yaml -o json: |
  {
    "job": {
      "kind": "Render",
      "namespace": "team-a",
      "name": "film"
    },
    "workload": "render-film-da717",
    "verdict": "Running",
    "message": "it has its quota in flavor plain",
    "since": "2026-12-26T12:25:05Z",
    "localQueue": "main",
    "clusterQueue": "main",
    "needs": {
      "cpu": "1500m"
    }
  }
queues -f ./objects.v1beta1.yaml -o json: |
  {
    "cohorts": [
      {
        "name": "company",
        "quotas": [
          {
            "flavor": "plain",
            "resource": "nvidia.com/gpu",
            "quota": "16"
          }
        ]
      }
    ],
    "queues": [
      {
        "kind": "ClusterQueue",
        "name": "burst",
        "running": 1,
        "waiting": 0,
        "usage": [
          {
            "flavor": "plain",
            "resource": "cpu",
            "used": "2",
            "quota": "4",
            "borrowed": "0",
            "free": "2",
            "lent": "0"
          }
        ]
      },
      {
        "kind": "ClusterQueue",
        "name": "main",
        "cohort": "company",
        "running": 6,
        "waiting": 1,
        "demand": {
          "cpu": "1k"
        },
        "oldest": "2026-12-26T12:25:04Z",
        "usage": [
          {
            "flavor": "plain",
            "resource": "nvidia.com/gpu",
            "used": "10",
            "quota": "2",
            "borrowed": "8",
            "free": "6",
            "lent": "0",
            "reclaims": true
          },
          {
            "flavor": "plain",
            "resource": "cpu",
            "used": "26",
            "quota": "100",
            "borrowed": "0",
            "free": "74",
            "lent": "0",
            "reclaims": true
          },
          {
            "flavor": "plain",
            "resource": "memory",
            "used": "88264Mi",
            "quota": "1Ti",
            "borrowed": "0",
            "free": "960312Mi",
            "lent": "0",
            "reclaims": true
          }
        ]
      },
      {
        "kind": "ClusterQueue",
        "name": "racked",
        "running": 1,
        "waiting": 0,
        "usage": [
          {
            "flavor": "racked",
            "resource": "cpu",
            "used": "3",
            "quota": "4",
            "borrowed": "0",
            "free": "1",
            "lent": "0"
          }
        ]
      },
      {
        "kind": "ClusterQueue",
        "name": "small",
        "running": 1,
        "waiting": 1,
        "demand": {
          "cpu": "3"
        },
        "oldest": "2026-12-26T12:25:05Z",
        "usage": [
          {
            "flavor": "plain",
            "resource": "cpu",
            "used": "4",
            "quota": "4",
            "borrowed": "0",
            "free": "0",
            "lent": "0"
          }
        ]
      }
    ]
  }
queues -f ./objects.yaml -o json: |
  {
    "cohorts": [
      {
        "name": "company",
        "quotas": [
          {
            "flavor": "plain",
            "resource": "nvidia.com/gpu",
            "quota": "16"
          }
        ]
      }
    ],
    "queues": [
      {
        "kind": "ClusterQueue",
        "name": "burst",
        "running": 1,
        "waiting": 0,
        "usage": [
          {
            "flavor": "plain",
            "resource": "cpu",
            "used": "2",
            "quota": "4",
            "borrowed": "0",
            "free": "2",
            "lent": "0"
          }
        ]
      },
      {
        "kind": "ClusterQueue",
        "name": "main",
        "cohort": "company",
        "running": 6,
        "waiting": 1,
        "demand": {
          "cpu": "1k"
        },
        "oldest": "2026-12-26T12:25:04Z",
        "usage": [
          {
            "flavor": "plain",
            "resource": "nvidia.com/gpu",
            "used": "10",
            "quota": "2",
            "borrowed": "8",
            "free": "6",
            "lent": "0",
            "reclaims": true
          },
          {
            "flavor": "plain",
            "resource": "cpu",
            "used": "26",
            "quota": "100",
            "borrowed": "0",
            "free": "74",
            "lent": "0",
            "reclaims": true
          },
          {
            "flavor": "plain",
            "resource": "memory",
            "used": "88264Mi",
            "quota": "1Ti",
            "borrowed": "0",
            "free": "960312Mi",
            "lent": "0",
            "reclaims": true
          }
        ],
        "budgets": [
          "5000 hours of nvidia.com/gpu in plain a month: 4999.869 left; it resets at 2027-01-01T00:00:00Z"
        ]
      },
      {
        "kind": "ClusterQueue",
        "name": "racked",
        "running": 1,
        "waiting": 0,
        "usage": [
          {
            "flavor": "racked",
            "resource": "cpu",
            "used": "3",
            "quota": "4",
            "borrowed": "0",
            "free": "1",
            "lent": "0"
          }
        ]
      },
      {
        "kind": "ClusterQueue",
        "name": "small",
        "running": 1,
        "waiting": 1,
        "demand": {
          "cpu": "3"
        },
        "oldest": "2026-12-26T12:25:05Z",
        "usage": [
          {
            "flavor": "plain",
            "resource": "cpu",
            "used": "4",
            "quota": "4",
            "borrowed": "0",
            "free": "0",
            "lent": "0"
          }
        ]
      }
    ]
  }
simulate -f ./queues.yaml --trace ./trace.csv -o json: |
  {
    "trace": "./trace.csv",
    "jobs": 9,
    "resource": "nvidia.com/gpu",
    "policies": [
      {
        "name": "queues.yaml",
        "spanSeconds": 48,
        "overall": {
          "name": "all jobs",
          "jobs": 9,
          "neverStarted": 1,
          "timedOut": 0,
          "evictions": 0,
          "waitSeconds": {
            "mean": 0,
            "median": 0,
            "p95": 0,
            "longest": 0
          },
          "quota": 18,
          "utilisation": 0.544,
          "resourceHours": 0.1306,
          "lostResourceHours": 0
        },
        "queues": [
          {
            "name": "default",
            "clusterQueue": "small",
            "jobs": 1,
            "neverStarted": 0,
            "timedOut": 0,
            "evictions": 0,
            "waitSeconds": {
              "mean": 0,
              "median": 0,
              "p95": 0,
              "longest": 0
            },
            "quota": 0,
            "utilisation": null,
            "resourceHours": 0,
            "lostResourceHours": 0
          },
          {
            "name": "main",
            "clusterQueue": "main",
            "jobs": 7,
            "neverStarted": 0,
            "timedOut": 0,
            "evictions": 0,
            "waitSeconds": {
              "mean": 0,
              "median": 0,
              "p95": 0,
              "longest": 0
            },
            "quota": 2,
            "utilisation": 4.8958,
            "resourceHours": 0.1306,
            "lostResourceHours": 0
          },
          {
            "name": "racked",
            "clusterQueue": "racked",
            "jobs": 1,
            "neverStarted": 1,
            "timedOut": 0,
            "evictions": 0,
            "waitSeconds": null,
            "quota": 0,
            "utilisation": null,
            "resourceHours": 0,
            "lostResourceHours": 0
          }
        ],
        "sizes": [
          {
            "name": "no GPU",
            "jobs": 5,
            "neverStarted": 1,
            "timedOut": 0,
            "evictions": 0,
            "waitSeconds": {
              "mean": 0,
              "median": 0,
              "p95": 0,
              "longest": 0
            },
            "quota": 18,
            "utilisation": 0,
            "resourceHours": 0,
            "lostResourceHours": 0
          },
          {
            "name": "1 GPU",
            "jobs": 1,
            "neverStarted": 0,
            "timedOut": 0,
            "evictions": 0,
            "waitSeconds": {
              "mean": 0,
              "median": 0,
              "p95": 0,
              "longest": 0
            },
            "quota": 18,
            "utilisation": 0.0544,
            "resourceHours": 0.0131,
            "lostResourceHours": 0
          },
          {
            "name": "2-7 GPUs",
            "jobs": 3,
            "neverStarted": 0,
            "timedOut": 0,
            "evictions": 0,
            "waitSeconds": {
              "mean": 0,
              "median": 0,
              "p95": 0,
              "longest": 0
            },
            "quota": 18,
            "utilisation": 0.4896,
            "resourceHours": 0.1175,
            "lostResourceHours": 0
          }
        ],
        "neverStarted": [
          {
            "cause": "ExceedsNodes",
            "jobs": 1,
            "example": "placed",
            "message": "it would not fit even if the nodes were empty: no node has the labels of flavor racked and of each level of its topology"
          }
        ]
      }
    ]
  }
trace -f ./objects.v1beta1.yaml: |
  name,queue,priority,pods,submit,duration,time_limit,cpu,memory,nvidia.com/gpu
  done,team-a/main,0,2,2026-12-26T12:25:04Z,48,,1,0,0
  limited,team-a/main,0,1,2026-12-26T12:25:04Z,48,7200,1,0,0
  etl,team-a/main,0,1,2026-12-26T12:25:05Z,47,,3,10Gi,1
  placed,team-a/racked,0,3,2026-12-26T12:25:05Z,47,,1,0,0
  victim,team-a/default,0,4,2026-12-26T12:25:05Z,47,,1,0,0
  simulate,team-a/main,0,1,2026-12-26T12:25:05Z,47,,9,34Gi,4
  pytorch,team-a/main,0,3,2026-12-26T12:25:05Z,47,,2,8Gi,1
  tune,team-a/main,0,1,2026-12-26T12:25:05Z,47,,5500m,18632Mi,2
  film,team-a/main,0,3,2026-12-26T12:25:05Z,47,,500m,0,0
trace -f ./objects.yaml: |
  name,queue,priority,pods,submit,duration,time_limit,cpu,memory,nvidia.com/gpu
  done,team-a/main,0,2,2026-12-26T12:25:04Z,48,,1,0,0
  limited,team-a/main,0,1,2026-12-26T12:25:04Z,48,7200,1,0,0
  etl,team-a/main,0,1,2026-12-26T12:25:05Z,47,,3,10Gi,1
  placed,team-a/racked,0,3,2026-12-26T12:25:05Z,47,,1,0,0
  victim,team-a/default,0,4,2026-12-26T12:25:05Z,47,,1,0,0
  simulate,team-a/main,0,1,2026-12-26T12:25:05Z,47,,9,34Gi,4
  pytorch,team-a/main,0,3,2026-12-26T12:25:05Z,47,,2,8Gi,1
  tune,team-a/main,0,1,2026-12-26T12:25:05Z,47,,5500m,18632Mi,2
  film,team-a/main,0,3,2026-12-26T12:25:05Z,47,,500m,0,0
usage -f ./objects.yaml --by localqueue -o csv: |
  clusterqueue,namespace,localqueue,flavor,resource,hours,budget_period,budget_hours,budget_left_hours
  burst,team-a,burst,plain,cpu,0.025,,,
  main,team-a,main,plain,nvidia.com/gpu,0.125,Month,5000,4999.875
  main,team-a,main,plain,cpu,0.350833,,,
  main,team-a,main,plain,memory,1156893900.8,,,
  racked,team-a,racked,racked,cpu,0.0375,,,
  small,team-a,default,plain,cpu,0.05,,,
usage -f ./objects.yaml -o json: |
  {
    "since": "2026-12-01",
    "until": "2026-12-26",
    "usage": [
      {
        "clusterQueue": "burst",
        "flavor": "plain",
        "resource": "cpu",
        "hours": 0.025
      },
      {
        "clusterQueue": "main",
        "flavor": "plain",
        "resource": "nvidia.com/gpu",
        "hours": 0.125
      },
      {
        "clusterQueue": "main",
        "flavor": "plain",
        "resource": "cpu",
        "hours": 0.350833
      },
      {
        "clusterQueue": "main",
        "flavor": "plain",
        "resource": "memory",
        "hours": 1156893900.8
      },
      {
        "clusterQueue": "racked",
        "flavor": "racked",
        "resource": "cpu",
        "hours": 0.0375
      },
      {
        "clusterQueue": "small",
        "flavor": "plain",
        "resource": "cpu",
        "hours": 0.05
      }
    ],
    "budgets": [
      {
        "clusterQueue": "main",
        "flavor": "plain",
        "resource": "nvidia.com/gpu",
        "period": "Month",
        "hours": 5000,
        "usedHours": 0.125,
        "leftHours": 4999.875,
        "whenExhausted": "Hold",
        "resetsAt": "2027-01-01T00:00:00Z"
      }
    ]
  }
