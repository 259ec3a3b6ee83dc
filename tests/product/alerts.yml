# For `promtool test rules`. A series has a value for each minute.
rule_files: [../../packaging/schedwhy-alerts.yml]

tests:
  - name: A healthy machine has notes, a busy service, a little delay and no alert.
    interval: 1m
    input_series:
      - series: schedwhy_last_finding_timestamp_seconds{cgroup="/shop",kind="long_wait",severity="note"}
        values: 0+60x30
      - series: schedwhy_last_finding_timestamp_seconds{cgroup="/build",kind="bottleneck",severity="problem"}
        values: 0+60x30
      - {series: 'schedwhy_delayed_seconds_total{cgroup="/build",by_cgroup="/build"}', values: 0+600x30}
      - {series: 'schedwhy_delayed_seconds_total{cgroup="/shop",by_cgroup="/build"}', values: 0+1x30}
      - {series: schedwhy_lost_events_total, values: 0x30}
      - {series: schedwhy_unreviewed_seconds_total, values: 0x30}
      - {series: schedwhy_last_update_timestamp_seconds, values: 0+60x30}
    promql_expr_test:
      - {expr: "count_over_time(ALERTS[30m])", eval_time: 30m, exp_samples: []}

  - name: One freeze fires for five minutes.
    interval: 1m
    input_series:
      - series: schedwhy_last_finding_timestamp_seconds{cgroup="/shop",kind="freeze",severity="problem"}
        values: _x10 600x20
    alert_rule_test:
      - alertname: SchedwhyStall
        eval_time: 11m
        exp_alerts:
          - exp_labels: {cgroup: /shop, kind: freeze, severity: warning}
            exp_annotations: {summary: "/shop has stalled: freeze"}
      - {alertname: SchedwhyStall, eval_time: 16m, exp_alerts: []}

  - name: A neighbour, missed time and a stale file each fire.
    interval: 1m
    input_series:
      - {series: 'schedwhy_delayed_seconds_total{cgroup="/shop",by_cgroup="/build"}', values: 0+30x30}
      - {series: schedwhy_unreviewed_seconds_total, values: 0+5x30}
      - {series: schedwhy_last_update_timestamp_seconds, values: 60x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SchedwhyNoisyNeighbour"}', value: 1}
          - {labels: '{alertname="SchedwhyMissesEvents"}', value: 1}
          - {labels: '{alertname="SchedwhyStale"}', value: 1}
