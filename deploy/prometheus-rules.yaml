# Example alerts on the bot itself. Send them somewhere other than through the bot.
# For the Prometheus Operator, put `groups` under the `spec` of a PrometheusRule.
groups:
  - name: why-pending
    rules:
      - alert: WhyPendingDown
        expr: absent(why_pending_redis_up)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No why-pending process is being scraped. Check its pods, which may be pending themselves.
      - alert: WhyPendingRedisDown
        expr: why_pending_redis_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot reach Redis, so it answers nothing. Run why-pending doctor."
      - alert: WhyPendingSlackDisconnected
        expr: max(why_pending_slack_connected) == 0 or (absent(why_pending_slack_connected) and on () count(why_pending_redis_up))
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No process is connected to Slack. Check the Slack pods, their network and SLACK_APP_TOKEN.
      - alert: WhyPendingNoWorker
        expr: max by (cluster) (why_pending_workers) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "No worker serves {{ $labels.cluster }}, so its stuck pods raise no alerts."
      - alert: WhyPendingClusterUnseen
        expr: max by (cluster) (why_pending_cluster_up) == 0 or min by (cluster) (why_pending_snapshot_age_seconds) > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The view of {{ $labels.cluster }} is stale or missing. Run why-pending doctor where its worker runs."
      - alert: WhyPendingQueueBacklog
        expr: max by (queue) (why_pending_queue_depth{state="waiting"}) > 100
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Jobs are piling up in {{ $labels.queue }}."
      - alert: WhyPendingSlowAnswers
        expr: histogram_quantile(0.9, sum by (le) (rate(why_pending_answer_seconds_bucket[15m]))) > 5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: One answer in ten takes over five seconds. Check the workers' CPU, and Slack's rate limits.
      - alert: WhyPendingSlackErrors
        expr: sum by (method, error) (increase(why_pending_slack_errors_total[15m])) > 20
        labels: { severity: warning }
        annotations:
          summary: "Slack keeps failing {{ $labels.method }} with {{ $labels.error }}."
      - alert: WhyPendingJobsFailing
        expr: sum(increase(why_pending_jobs_failed_total[15m])) > 10
        labels: { severity: warning }
        annotations:
          summary: Jobs keep failing. The log says why.
      - alert: WhyPendingFixFailed
        # A counter that has just appeared shows no increase.
        expr: >-
          sum by (cluster) (increase(why_pending_approvals_total{outcome="failed"}[15m]) > 0
          or (why_pending_approvals_total{outcome="failed"} > 0 unless why_pending_approvals_total offset 15m))
        labels: { severity: warning }
        annotations:
          summary: "An approved fix was not made in {{ $labels.cluster }}. See /why-pending audit."
