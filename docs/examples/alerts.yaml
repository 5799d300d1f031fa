# Prometheus rules for the metrics of a nightly `chkscan report`.
groups:
  - name: chkscan
    rules:
      - alert: FlinkCheckpointScanIsStale
        expr: time() - chkscan_last_good_scan_timestamp_seconds > 2 * 86400 or absent(chkscan_last_good_scan_timestamp_seconds)
        for: 1h
        annotations:
          summary: No scan has read the whole checkpoint tree for two days.
      - alert: FlinkCheckpointIsBroken
        expr: chkscan_findings{kind="broken-checkpoint"} > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} checkpoints will not restore. `chkscan verify` names them."
      - alert: FlinkApplicationHasNoRestorePoint
        expr: chkscan_findings{kind="no-restore-point"} > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} applications have no checkpoint or savepoint to restore from."
      - alert: FlinkJobCompletesNoCheckpoints
        expr: chkscan_findings{kind="stalled-job"} > 0
        annotations:
          summary: "{{ $value }} jobs write state but complete no checkpoint."
      - alert: FlinkCheckpointQuotaIsFilling
        expr: chkscan_quota_full_in_seconds < 14 * 86400
        annotations:
          summary: The quota for checkpoints is full in {{ $value | humanizeDuration }}.
      - alert: FlinkCheckpointOrphansAreCostly
        expr: sum without (verdict) (chkscan_monthly_saving_dollars{verdict=~"orphan|unproven"}) > 100
        annotations:
          summary: Files that no checkpoint names cost ${{ $value | printf "%.0f" }} a month.
