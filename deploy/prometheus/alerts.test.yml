# promtool test rules alerts.test.yml
rule_files: [alerts.yml]

tests:
  - name: a leader, a standby, a replica that is down and a short drift raise nothing
    interval: 1m
    input_series:
      - { series: 'up{job="drover",instance="a"}', values: 1x300 }
      - { series: 'up{job="drover",instance="c"}', values: 0x300 }
      - { series: 'drover_leader{source="prod",instance="a"}', values: 1x300 }
      - { series: 'drover_leader{source="prod",instance="b"}', values: 0x300 }
      - { series: 'drover_source_failing{source="prod"}', values: 0x100 1x5 0x200 }
      - { series: 'drover_last_pass_timestamp_seconds{source="prod"}', values: 0+60x300 }
      - { series: 'drover_jobs{source="prod",region="eu",outcome="deployed"}', values: 9x300 }
      - { series: 'drover_last_seen_timestamp_seconds{source="prod",region="eu"}', values: 0+60x300 }
      - { series: 'drover_last_seen_timestamp_seconds{source="prod",region="unused"}', values: 0x300 }
      - { series: 'drover_jobs_health{source="prod",region="eu",health="unknown"}', values: 1x300 }
      - { series: 'drover_jobs_drift{source="prod",region="eu",drift="modified"}', values: 1x5 stale }
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[5h])
        eval_time: 5h
        exp_samples: []

  - name: each rule fires on its trouble, once for both replicas
    interval: 1m
    input_series:
      - { series: 'up{job="drover",instance="a"}', values: 0x300 }
      - { series: 'drover_leader{source="prod"}', values: 0x300 }
      - { series: 'drover_source_failing{source="prod"}', values: 1x300 }
      - { series: 'drover_last_pass_timestamp_seconds{source="prod"}', values: 0x300 }
      - { series: 'drover_jobs{source="prod",region="eu",outcome="failed",instance="a"}', values: 2x300 }
      - { series: 'drover_jobs{source="prod",region="eu",outcome="failed",instance="b"}', values: 2x300 }
      - { series: 'drover_jobs{source="prod",region="eu",outcome="rolled-back"}', values: 1x300 }
      - { series: 'drover_jobs{source="prod",region="eu",outcome="awaiting-promotion"}', values: 1x300 }
      - { series: 'drover_jobs_drift{source="prod",region="eu",drift="stopped"}', values: 1x300 }
      - { series: 'drover_jobs_health{source="prod",region="eu",health="down"}', values: 1x300 }
      - { series: 'drover_last_seen_timestamp_seconds{source="prod",region="us"}', values: 0x300 }
      - { series: 'drover_jobs_health{source="prod",region="us",health="unknown"}', values: 1x300 }
      - { series: 'drover_undelivered_statuses{source="prod"}', values: 3x300 }
      - { series: 'drover_undelivered_notifications{source="prod"}', values: 0x300 }
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}) == 1)
        eval_time: 5h
        exp_samples: [{ labels: '{}', value: 11 }]
    alert_rule_test:
      - alertname: DroverJobsFailed
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, source: prod, region: eu, outcome: failed }
            exp_annotations: { summary: '2 job(s) in eu ended failed, with nothing restored.' }
