# An example: Prometheus's alert rules for the metrics of schedwhy-metrics.service.
# Copy it to /etc/prometheus, and list it under rule_files in prometheus.yml.

groups:
  - name: schedwhy
    rules:
      # A counter that begins with the first finding has no increase, so this goes by the time.
      - alert: SchedwhyStall
        expr: >
          time() - schedwhy_last_finding_timestamp_seconds{severity="problem",
            kind=~"freeze|missed_deadline|slow_job|long_wait"} < 300
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cgroup }}{{ $labels.process }} has stalled: {{ $labels.kind }}"

      # A fifth of each second, summed over the threads. The second half leaves out a cgroup that delays itself.
      - alert: SchedwhyNoisyNeighbour
        expr: >
          rate(schedwhy_delayed_seconds_total{cgroup!=""}[5m]) > 0.2
          unless on (cgroup, by_cgroup)
          label_replace(group by (cgroup) (schedwhy_delayed_seconds_total), "by_cgroup", "$1", "cgroup", "(.*)")
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.by_cgroup }} keeps {{ $labels.cgroup }} waiting for a core"

      # Without these two, silence could mean that nobody looked.
      - alert: SchedwhyMissesEvents
        expr: >
          increase(schedwhy_lost_events_total[10m]) > 0 or increase(schedwhy_unreviewed_seconds_total[10m]) > 0
        labels:
          severity: info
        annotations:
          summary: "schedwhy could not keep up, and may have missed a stall"

      - alert: SchedwhyStale
        expr: time() - schedwhy_last_update_timestamp_seconds > 300
        labels:
          severity: info
        annotations:
          summary: "The metrics of schedwhy are no longer updated"
