# They expect the scrape job to be called "drover". Every replica reports the job gauges, hence max and not sum.
groups:
  - name: drover
    rules:
      - alert: DroverDown
        expr: absent(up{job="drover"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No Drover operator answers, so nothing is deployed or healed.

      - alert: DroverNoLeader
        expr: max by (source) (drover_leader) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No operator leads {{ $labels.source }}. Check that they can reach Nomad and write the ledger.

      - alert: DroverSourceFailing
        expr: max by (source) (drover_source_failing) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Fetches or passes of {{ $labels.source }} fail. The operator's log has the cause.

      # Raise the limit if --interval is over 10m.
      - alert: DroverStalled
        expr: time() - max by (source) (drover_last_pass_timestamp_seconds) > 900
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: No pass over {{ $labels.source }} has worked for at least 15 minutes.

      - alert: DroverJobsFailed
        expr: max by (source, region, outcome) (drover_jobs{outcome=~"failed|rollback-failed"}) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} job(s) in {{ $labels.region }} ended {{ $labels.outcome }}, with nothing restored.'

      - alert: DroverJobsNotDeployed
        expr: max by (source, region, outcome) (drover_jobs{outcome=~"rolled-back|unplaceable|timed-out|invalid|conflict|unknown"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} job(s) of {{ $labels.source }} are {{ $labels.outcome }}. See drover status.'

      - alert: DroverPromotionForgotten
        expr: max by (source, region) (drover_jobs{outcome="awaiting-promotion"}) > 0
        for: 4h
        labels: { severity: warning }
        annotations:
          summary: Canaries in {{ $labels.region }} wait for drover promote or drover abort.

      - alert: DroverDrift
        expr: max by (source, region, drift) (drover_jobs_drift{drift=~"modified|stopped|missing"}) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} job(s) in {{ $labels.region }} are {{ $labels.drift }}, and not healed. See drover drift.'

      - alert: DroverJobsDown
        expr: max by (source, region) (drover_jobs_health{health="down"}) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} job(s) in {{ $labels.region }} are down.'

      # While a region cannot be read, the alerts on its drift and health are silent.
      - alert: DroverRegionUnseen
        expr: >-
          time() - max by (source, region) (drover_last_seen_timestamp_seconds) > 60
          and on (source, region) drover_jobs_health{health="unknown"}
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No operator can read {{ $labels.region }}, so nothing is known of the jobs of {{ $labels.source }} there.

      - alert: DroverUndelivered
        expr: max by (source) (drover_undelivered_statuses + drover_undelivered_notifications) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Statuses or messages of {{ $labels.source }} are not getting through. Check the forge and its token.
