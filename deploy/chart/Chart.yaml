apiVersion: v2
name: why-pending
description: A Slack bot that tells you why a Kubernetes pod is stuck.
type: application
version: 0.1.0
appVersion: "0.1.0"
