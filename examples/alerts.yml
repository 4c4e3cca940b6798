# Prometheus alerting rules for Callsign. Name this file under `rule_files`.
groups:
  - name: callsign
    rules:
      - alert: CallsignStreamMismatches
        expr: sum by (upstream) (increase(callsign_stream_mismatches_total[10m])) >= 3
        labels:
          severity: warning
        annotations:
          summary: "Upstream {{ $labels.upstream }} keeps contradicting its own streams"
          description: "No wrong call was released, but turns fail. Set 'stream_tools: false' on it."

      - alert: CallsignWorkerDown
        expr: max by (upstream, worker) (callsign_worker_state{state="down"}) == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "Worker {{ $labels.worker }} of upstream {{ $labels.upstream }} is down"

      - alert: CallsignResponsesFailing
        expr: >
          sum by (upstream) (rate(callsign_responses_total{status="failed"}[5m]))
            / sum by (upstream) (rate(callsign_responses_total[5m])) > 0.05
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Over 5% of the responses of upstream {{ $labels.upstream }} fail"
