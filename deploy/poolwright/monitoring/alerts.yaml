# A Prometheus rule file. Every replica reports the same gauges, hence `max`; counters are shared, hence `sum`.
# Each rule takes its label `cluster` from poolwright_build_info.
groups:
  - name: poolwright
    rules:
      - alert: PoolwrightDown
        expr: |
          group by (cluster) (last_over_time(poolwright_build_info[1d]))
            unless group by (cluster) (poolwright_gauges_complete * on (job, instance) group_left (cluster) poolwright_build_info)
          or absent_over_time(poolwright_build_info{cluster=~".+"}[1d])
        for: 5m
        labels: { severity: critical, cluster: '{{ or $labels.cluster "unknown" }}' }
        annotations:
          summary: No worker is running, so finished workloads keep their pools.
          runbook: docs/runbook.md#poolwrightdown

      - alert: PoolwrightCannotReadTemporal
        expr: |
          max by (cluster) (poolwright_gauges_complete
            * on (job, instance) group_left (cluster) poolwright_build_info) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No worker can read its workflows from Temporal.
          runbook: docs/runbook.md#poolwrightcannotreadtemporal

      - alert: PoolwrightWorkflowTasksFailing
        expr: |
          sum by (cluster) (rate(temporal_workflow_task_execution_failed_total[5m])
            * on (job, instance) group_left (cluster) poolwright_build_info) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: A workflow cannot make progress, and rebuilding it has not helped.
          runbook: docs/runbook.md#poolwrightworkflowtasksfailing

      - alert: PoolwrightCapacityRebuilt
        expr: |
          sum by (cluster) (increase(poolwright_rebuilds_total[1h])
            * on (job, instance) group_left (cluster) poolwright_build_info) > 0
        labels: { severity: warning }
        annotations:
          summary: The capacity workflow was ended, reset or lost, or Temporal's database was restored.
          runbook: docs/runbook.md#poolwrightcapacityrebuilt

      - alert: PoolwrightWatchFailing
        expr: |
          sum by (cluster, kind) (increase(poolwright_watch_restarts_total[10m])
            * on (job, instance) group_left (cluster) poolwright_build_info) > 20
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'The watch on {{ $labels.kind }} keeps failing, so changes are seen late.'
          runbook: docs/runbook.md#poolwrightwatchfailing

      - alert: PoolwrightCloudFailing
        expr: |
          sum by (cluster) (rate(poolwright_cloud_errors_total{kind=~"Transient|Blocked", method!="operation"}[10m])
            * on (job, instance) group_left (cluster) poolwright_build_info)
          / sum by (cluster) (rate(poolwright_cloud_calls_total[10m])
            * on (job, instance) group_left (cluster) poolwright_build_info) > 0.5
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: More than half of the calls to the cloud fail.
          runbook: docs/runbook.md#poolwrightcloudfailing

      - alert: PoolwrightCreatesFailing
        expr: |
          max by (cluster) (poolwright_pools_stuck{reason="CreateFailing"}
            * on (job, instance) group_left (cluster) poolwright_build_info) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Creates are denied or keep failing, and not for a lack of capacity.
          runbook: docs/runbook.md#poolwrightcreatesfailing

      - alert: PoolwrightCreatesSlow
        expr: |
          max by (cluster) (poolwright_pools_stuck{reason="CreateSlow"}
            * on (job, instance) group_left (cluster) poolwright_build_info) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A create has outlasted PROVISIONING_TIMEOUT.
          runbook: docs/runbook.md#poolwrightcreatesslow

      - alert: PoolwrightDeletesFailing
        expr: |
          max by (cluster) (poolwright_pools_stuck{reason="DeleteFailing"}
            * on (job, instance) group_left (cluster) poolwright_build_info) > 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: A delete is denied, keeps failing or does not end, and its pool is billed.
          runbook: docs/runbook.md#poolwrightdeletesfailing

      - alert: PoolwrightQuotaExceeded
        expr: |
          max by (cluster) (poolwright_pools_stuck{reason="Quota"}
            * on (job, instance) group_left (cluster) poolwright_build_info) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Workloads are waiting for a cloud quota.
          runbook: docs/runbook.md#poolwrightquotaexceeded

      - alert: PoolwrightPoolsWaiting
        expr: |
          max by (cluster) (poolwright_pools_stuck{reason="Stockout"}
            * on (job, instance) group_left (cluster) poolwright_build_info) > 0
        for: 2h
        labels: { severity: warning }
        annotations:
          summary: The cloud has had no machines for some workload for two hours.
          runbook: docs/runbook.md#poolwrightpoolswaiting

      - alert: PoolwrightPoolDegraded
        expr: |
          max by (cluster) (poolwright_pools_degraded{capacity!="spot"}
            * on (job, instance) group_left (cluster) poolwright_build_info) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A pool has a host that is missing, not Ready or short of chips.
          runbook: docs/runbook.md#poolwrightpooldegraded

      - alert: PoolwrightPoolsNotReleased
        expr: |
          max by (cluster) (poolwright_pools_stuck{reason="Held"}
            * on (job, instance) group_left (cluster) poolwright_build_info) > 0
        for: 2h
        labels: { severity: warning }
        annotations:
          summary: Pools that should go have been held for two hours, and are billed.
          runbook: docs/runbook.md#poolwrightpoolsnotreleased

      - alert: PoolwrightChipsIdle
        expr: |
          sum by (cluster, namespace, accelerator) (rate(poolwright_chip_seconds_total{state="idle"}[30m])
            * on (job, instance) group_left (cluster) poolwright_build_info)
          / sum by (cluster, namespace, accelerator) (rate(poolwright_chip_seconds_total[30m])
            * on (job, instance) group_left (cluster) poolwright_build_info) > 0.5
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: 'Over half of the {{ $labels.accelerator }} chips of namespace {{ $labels.namespace }} are idle.'
          runbook: docs/runbook.md#poolwrightchipsidle

      - alert: PoolwrightDrainBlocked
        expr: |
          max by (cluster) (poolwright_drains_blocked
            * on (job, instance) group_left (cluster) poolwright_build_info) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Drains have been blocked for an hour.
          runbook: docs/runbook.md#poolwrightdrainblocked

      - alert: PoolwrightPaused
        expr: |
          max by (cluster) (poolwright_open_ended_pauses
            * on (job, instance) group_left (cluster) poolwright_build_info) > 0
        for: 4h
        labels: { severity: warning }
        annotations:
          summary: A pause with no end has stood for four hours.
          runbook: docs/runbook.md#poolwrightpaused

      - alert: PoolwrightCollectorOff
        expr: |
          max by (cluster) (poolwright_collector_on
            * on (job, instance) group_left (cluster) poolwright_build_info) == 0
        for: 4h
        labels: { severity: warning }
        annotations:
          summary: The collector is paused, dry or not scheduled, so leaked pools are not deleted.
          runbook: docs/runbook.md#poolwrightcollectoroff

      - alert: PoolwrightCollectorFailing
        expr: |
          sum by (cluster) (increase(poolwright_sweeps_total{result!="ok"}[15m])
            * on (job, instance) group_left (cluster) poolwright_build_info) > 0
          unless sum by (cluster) (increase(poolwright_sweeps_total{result="ok"}[15m])
            * on (job, instance) group_left (cluster) poolwright_build_info) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Every sweep of the collector fails, or cannot judge some pool.
          runbook: docs/runbook.md#poolwrightcollectorfailing

      - alert: PoolwrightLeaksCollected
        expr: |
          sum by (cluster) (increase(poolwright_leaks_collected_total[1h])
            * on (job, instance) group_left (cluster) poolwright_build_info) > 0
        labels: { severity: info }
        annotations:
          summary: The collector deleted pools that nothing owned.
          runbook: docs/runbook.md#poolwrightleakscollected
