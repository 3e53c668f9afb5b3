# Prometheus rules. Those on kube_ and kubelet_ metrics need kube-state-metrics and the kubelet to be scraped.
# `npm run generate` writes the lines from each "generated" to its "end", from the catalogue of kinds.
groups:
  - name: wakeline
    rules:
      - alert: WakelineServiceDown
        expr: |
          kube_deployment_status_replicas_available{
            namespace="wakeline", deployment=~"gateway|lifecycle|registry|persistence|worker|proxy"
          } == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No replica of {{ $labels.deployment }} is ready. Its /health/ready says why.

      - alert: WakelineStoreDown
        expr: |
          kube_statefulset_status_replicas_ready{namespace="wakeline"} < kube_statefulset_replicas{namespace="wakeline"}
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: A pod of {{ $labels.statefulset }} is not ready. Bring it back before another fails.

      - alert: WakelineLogDiskFilling
        expr: |
          kubelet_volume_stats_used_bytes{namespace="wakeline", persistentvolumeclaim=~"log-nats-.*"}
            / kubelet_volume_stats_capacity_bytes > 0.75
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.persistentvolumeclaim }} is filling. Grow it, and raise max_file_store.'

      - alert: WakelineStorageRunningOut
        expr: min(wakeline_storage_days_left) < 7
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: At the present rate, NATS has no room left within a week. `wakeline storage` says what uses it.

      - alert: WakelineRetentionFailing
        expr: max by (kind) (wakeline_retention_failing) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The retention rule for {{ $labels.kind }} erases nothing. `wakeline doctor` says why.

      - alert: WakelineLogUnwritable
        expr: max(wakeline_log_unwritable) == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The log's store or disk is full. `wakeline doctor` says which, and what to do.

      - alert: WakelineEventsLost
        expr: max(wakeline_log_lost_events) > 0
        labels: { severity: critical }
        annotations:
          summary: The log has lost {{ $value }} events. Keep your backups, and run `wakeline doctor`.

      # A CronJob that has never succeeded has no time of success, so its age counts. A missing one fires too.
      - alert: WakelineBackupStale
        expr: |
          time() - max(
            kube_cronjob_status_last_successful_time{namespace="wakeline", cronjob="backup"}
              or kube_cronjob_created{namespace="wakeline", cronjob="backup"}
          ) > 2.5 * 3600
          or absent(kube_cronjob_created{namespace="wakeline", cronjob="backup"})
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: No recent backup is known to have left the cluster. Read the log of the last backup Job.

      - alert: WakelineCommandsFailing
        expr: |
          sum(rate(wakeline_commands_total{code=~"internal|unavailable|timeout"}[5m]))
            / sum(rate(wakeline_commands_total[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value | humanizePercentage }} of commands fail. Run `wakeline doctor`.'

      - alert: WakelineCommandsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(wakeline_command_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One command in a hundred takes over a second. Check the disk under NATS, and lifecycle's CPU.

      - alert: WakelineAppendConflicts
        expr: |
          sum(rate(wakeline_append_conflicts_total[5m])) > 10
            and sum(rate(wakeline_append_conflicts_total[5m])) > sum(rate(wakeline_commands_total[5m]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Commands lose more races than they win. Many callers are writing to one entity.

      - alert: WakelineOverloaded
        expr: sum by (service) (rate(wakeline_overload_refusals_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.service }} refuses requests for lack of room. Add replicas, or slow the callers.'

      - alert: WakelineDenials
        expr: sum by (code) (rate(wakeline_denials_total[5m])) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Callers keep getting {{ $labels.code }}. Look for an expired token, a wrong role or an intruder.

      - alert: WakelineLeasesExpiring
        expr: sum(increase(wakeline_leases_expired_total[10m])) > 5
        labels: { severity: warning }
        annotations:
          summary: Several holders have gone silent. Check their nodes, and their way to the gateway.

      - alert: WakelineAgentsFailed
        expr: max(wakeline_agents{state="failed"}) / sum(max by (state) (wakeline_agents)) > 0.25
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value | humanizePercentage }} of agents are failed. `wakeline why agent ID` gives the cause.'

      - alert: WakelineSuccessorWaits
        expr: max(wakeline_successors_waiting) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} agents can't start, because their last holder may still be at work. `wakeline agent list --state failed` gives the way out."

      - alert: WakelineRepliesUnsaved
        expr: sum(wakeline_worker_unsaved_replies) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} replies are only in the memory of a worker. Restart none; check lifecycle and NATS.'

      # Every lifecycle replica gives a budget's whole state. A scrape leaves budgets out while the log is slow to answer.
      - alert: WakelineBudgetNear
        expr: max by (budget) (last_over_time(wakeline_budget_near[5m])) == 1
        labels: { severity: warning }
        annotations:
          summary: The budget {{ $labels.budget }} is near its limit. `wakeline spend` shows where the money went.

      - alert: WakelineBudgetReached
        expr: max by (budget) (last_over_time(wakeline_budget_reached[5m])) == 1
        labels: { severity: critical }
        annotations:
          summary: The budget {{ $labels.budget }} is used up, or has refused a call. Read `wakeline spend` before you raise it.

      - alert: WakelineCallCostsUnrecorded
        expr: sum(increase(wakeline_proxy_unrecorded_total{part="cost"}[1h])) > 0
        labels: { severity: critical }
        annotations:
          summary: The proxy could not store the cost of some calls. Check lifecycle and NATS, and then `wakeline call list --outcome lost`.

      - alert: WakelineTranscriptsUnrecorded
        expr: sum(increase(wakeline_proxy_unrecorded_total{part="transcript"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: The proxy could not store the prompts and replies of some calls. Its service log names the calls and the cause.

      # Every registry replica gives a board's whole figures, so these take the largest, and not the sum.
      - alert: WakelineBoardBundlerSilent
        expr: |
          max by (board) (wakeline_board_bundler_silence_seconds) > 900
            and max by (board) (wakeline_board_items{state=~"landed|bundled"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Work waits on the board {{ $labels.board }}, which has had no bundler for {{ $value | humanizeDuration }}. Start one.

      - alert: WakelineBoardBundlerFailing
        expr: max by (board) (wakeline_board_notices{kind=~"fault|permission"}) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: The bundler or an agent of {{ $labels.board }} keeps failing. `wakeline board get {{ $labels.board }}` says why.

      - alert: WakelineBoardWorkWaiting
        expr: max by (board) (wakeline_board_oldest_item_age_seconds{state=~"landed|bundled"}) > 86400
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Work on {{ $labels.board }} landed {{ $value | humanizeDuration }} ago, and is not merged. Read the board's notices.

      # One bad item fails once for each halving of its bundle, and each halving lets another bundle merge.
      - alert: WakelineBoardBundlesFailing
        expr: |
          sum by (board) (max by (board, outcome) (increase(wakeline_board_bundles_total{outcome=~"split|rejected"}[2h])))
            > 5 + 3 * max by (board) (increase(wakeline_board_bundles_total{outcome="merged"}[2h]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Most bundles of {{ $labels.board }} fail. `wakeline board bundles {{ $labels.board }}` shows their output.

      - alert: WakelineBoardItemsParked
        expr: max by (board) (wakeline_board_items{state="parked"}) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} items of {{ $labels.board }} are parked. Mend and unpark them, or remove them.'

      - alert: WakelineRunsWithoutWorker
        expr: max(wakeline_runs_declined) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} runs wait for a worker that can run them. `wakeline run list --declined` shows them.'

      - alert: WakelineScheduleFiringsLost
        expr: max by (schedule) (increase(wakeline_schedule_firings_total{outcome=~"missed|failed"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: Firings of {{ $labels.schedule }} started no run. `wakeline schedule events {{ $labels.schedule }}` says why.

      - alert: WakelineScheduleNotStarting
        expr: |
          max by (schedule) (increase(wakeline_schedule_firings_total{outcome="skipped"}[6h])) > 0
            and max by (schedule) (increase(wakeline_schedule_firings_total{outcome="started"}[6h])) == 0
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.schedule }} skips its firings, because its last run has not ended. See what that run waits for.'

      - alert: WakelineScheduleOverdue
        expr: max by (schedule) (wakeline_schedule_overdue_seconds) > 600
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.schedule }} was due {{ $value | humanizeDuration }} ago. Check lifecycle, and whether its queue is full.'

      - alert: WakelineViewWithoutWriter
        # generated: a view has no writer
        expr: |
          label_replace(absent(wakeline_accounts_view_writer == 1), "view", "accounts", "", "")
            or label_replace(absent(wakeline_agents_view_writer == 1), "view", "agents", "", "")
            or label_replace(absent(wakeline_boards_view_writer == 1), "view", "boards", "", "")
            or label_replace(absent(wakeline_calls_view_writer == 1), "view", "calls", "", "")
            or label_replace(absent(wakeline_conversations_view_writer == 1), "view", "conversations", "", "")
            or label_replace(absent(wakeline_feedback_view_writer == 1), "view", "feedback", "", "")
            or label_replace(absent(wakeline_memories_view_writer == 1), "view", "memories", "", "")
            or label_replace(absent(wakeline_personas_view_writer == 1), "view", "personas", "", "")
            or label_replace(absent(wakeline_projects_view_writer == 1), "view", "projects", "", "")
            or label_replace(absent(wakeline_runs_view_writer == 1), "view", "runs", "", "")
            or label_replace(absent(wakeline_schedules_view_writer == 1), "view", "schedules", "", "")
            or label_replace(absent(wakeline_transcripts_view_writer == 1), "view", "transcripts", "", "")
            or label_replace(absent(wakeline_audit_view_writer == 1), "view", "audit", "", "")
        # end
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No replica writes the {{ $labels.view }} view, or none is scraped. Check its service and Postgres.

      - alert: WakelineViewBehind
        # generated: a view is behind
        expr: |
          max(wakeline_accounts_view_lag_events) > 10000
            or max(wakeline_agents_view_lag_events) > 10000
            or max(wakeline_boards_view_lag_events) > 10000
            or max(wakeline_calls_view_lag_events) > 10000
            or max(wakeline_conversations_view_lag_events) > 10000
            or max(wakeline_feedback_view_lag_events) > 10000
            or max(wakeline_memories_view_lag_events) > 10000
            or max(wakeline_personas_view_lag_events) > 10000
            or max(wakeline_projects_view_lag_events) > 10000
            or max(wakeline_runs_view_lag_events) > 10000
            or max(wakeline_schedules_view_lag_events) > 10000
            or max(wakeline_transcripts_view_lag_events) > 10000
            or max(wakeline_audit_view_lag_events) > 10000
        # end
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A view is {{ $value }} events behind the log. `wakeline doctor` names it.

      - alert: WakelineViewStalled
        # generated: a view is stalled
        expr: |
          max(wakeline_accounts_view_stalled) == 1
            or max(wakeline_agents_view_stalled) == 1
            or max(wakeline_boards_view_stalled) == 1
            or max(wakeline_calls_view_stalled) == 1
            or max(wakeline_conversations_view_stalled) == 1
            or max(wakeline_feedback_view_stalled) == 1
            or max(wakeline_memories_view_stalled) == 1
            or max(wakeline_personas_view_stalled) == 1
            or max(wakeline_projects_view_stalled) == 1
            or max(wakeline_runs_view_stalled) == 1
            or max(wakeline_schedules_view_stalled) == 1
            or max(wakeline_transcripts_view_stalled) == 1
            or max(wakeline_audit_view_stalled) == 1
        # end
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A view waits at an event that it can't apply. `wakeline doctor` names the event.

      # If the end of the log is cut off, only the views that had read it may know.
      - alert: WakelineViewSetAside
        # generated: a view is set aside
        expr: |
          max(wakeline_accounts_view_set_aside) == 1
            or max(wakeline_agents_view_set_aside) == 1
            or max(wakeline_boards_view_set_aside) == 1
            or max(wakeline_calls_view_set_aside) == 1
            or max(wakeline_conversations_view_set_aside) == 1
            or max(wakeline_feedback_view_set_aside) == 1
            or max(wakeline_memories_view_set_aside) == 1
            or max(wakeline_personas_view_set_aside) == 1
            or max(wakeline_projects_view_set_aside) == 1
            or max(wakeline_runs_view_set_aside) == 1
            or max(wakeline_schedules_view_set_aside) == 1
            or max(wakeline_transcripts_view_set_aside) == 1
            or max(wakeline_audit_view_set_aside) == 1
        # end
        labels: { severity: critical }
        annotations:
          summary: A view has events that the log has lost. Keep your backups, and run `wakeline doctor`.

      - alert: WakelineEntityQuarantined
        # generated: a view has quarantined an entity
        expr: |
          max(wakeline_accounts_view_quarantined) > 0
            or max(wakeline_agents_view_quarantined) > 0
            or max(wakeline_boards_view_quarantined) > 0
            or max(wakeline_calls_view_quarantined) > 0
            or max(wakeline_conversations_view_quarantined) > 0
            or max(wakeline_feedback_view_quarantined) > 0
            or max(wakeline_memories_view_quarantined) > 0
            or max(wakeline_personas_view_quarantined) > 0
            or max(wakeline_projects_view_quarantined) > 0
            or max(wakeline_runs_view_quarantined) > 0
            or max(wakeline_schedules_view_quarantined) > 0
            or max(wakeline_transcripts_view_quarantined) > 0
            or max(wakeline_audit_view_quarantined) > 0
        # end
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The log has a message that Wakeline did not write. Run `wakeline doctor`.
