apiVersion: v2
name: allot
description: A multi-tenant job queue and quota scheduler that serves Kueue's API
type: application
version: 0.1.0
appVersion: v0.1.0
kubeVersion: ">=1.31.0-0"
