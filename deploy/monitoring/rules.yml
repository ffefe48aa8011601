# Prometheus rules for Mica, explained in docs/metrics.md. They compare the ranks and
# links that have the same job label, and need a scrape at least every 15 seconds.
groups:
  - name: mica-ranks
    rules:
      - record: rank:mica_wait_seconds:rate1m
        expr: |
          rate(mica_wait_seconds_total[1m]) * on (job, instance, rank) group_left (rank_host) mica_rank_info

      # How much less a rank waits than the upper quartile of its job. A slow network
      # makes all ranks wait alike, so it does not show here.
      - record: rank:mica_late_seconds:rate1m
        expr: |
          quantile by (job) (0.75, rank:mica_wait_seconds:rate1m) - on (job) group_right () rank:mica_wait_seconds:rate1m

      - alert: MicaStraggler
        expr: rank:mica_late_seconds:rate1m > 0.2
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Rank {{ $labels.rank }} on {{ $labels.rank_host }} holds up job {{ $labels.job }} for {{ $value | humanizePercentage }} of the time.

      # Some rank waits or polls, and none has moved a message or made any other call.
      - alert: MicaHungJob
        expr: |
          (
              max by (job) (rate(mica_wait_seconds_total[1m])) > 0.5
            or sum by (job) (rate(mica_calls_total{call=~"test.*|iprobe|improbe"}[1m])) > 0
          )
          unless sum by (job) (rate(mica_calls_total{call!~"test.*|iprobe|improbe"}[1m])) > 0
          unless sum by (job) (rate(mica_btl_messages_total[1m])) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: The ranks of job {{ $labels.job }} wait, and none has made progress for ten minutes.

  # A link is one direction between two nodes, from rank_host to peer_host.
  - name: mica-links
    rules:
      # The host of each node, even one that was lately cut off. A node that is not scraped goes by its number.
      - record: node:mica_peer:info
        expr: |
          group by (job, peer_node, peer_host) (
              label_replace(
                label_replace(
                  topk by (job, rank_node) (1, mica_rank_info or on (job, rank_node) last_over_time(mica_rank_info[15m])),
                  "peer_node", "$1", "rank_node", "(.*)"),
                "peer_host", "$1", "rank_host", "(.*)")
            or on (job, peer_node)
              label_replace(mica_btl_tcp_stall_seconds_total, "peer_host", "node $1", "peer_node", "(.*)")
          )

      # Both ends of each rank's connections to a node.
      - record: rank_peer:mica_link:info
        expr: |
          group by (job, instance, rank, peer_node) (mica_btl_tcp_stall_seconds_total)
            * on (job, instance, rank) group_left (rank_host) mica_rank_info
            * on (job, peer_node) group_left (peer_host) node:mica_peer:info

      - record: link:mica_stall_seconds:rate1m
        expr: |
          max by (job, rank_host, peer_host) (
            rank_peer:mica_link:info * on (job, instance, rank, peer_node) group_left () rate(mica_btl_tcp_stall_seconds_total[1m]))

      - record: link:mica_bytes:rate1m
        expr: |
          sum by (job, rank_host, peer_host) (
            rank_peer:mica_link:info * on (job, instance, rank, peer_node) group_left () rate(mica_btl_tcp_acknowledged_bytes_total[1m]))

      - record: link:mica_retransmissions:rate1m
        expr: |
          sum by (job, rank_host, peer_host) (
            rank_peer:mica_link:info * on (job, instance, rank, peer_node) group_left () rate(mica_btl_tcp_retransmissions_total[1m]))

      - record: link:mica_round_trip_seconds:max
        expr: |
          max by (job, rank_host, peer_host) (
            rank_peer:mica_link:info * on (job, instance, rank, peer_node) group_left () mica_btl_tcp_round_trip_seconds)

      - record: link:mica_min_round_trip_seconds:max
        expr: |
          max by (job, rank_host, peer_host) (
            rank_peer:mica_link:info * on (job, instance, rank, peer_node) group_left () mica_btl_tcp_min_round_trip_seconds)

      # Bytes for each second of stall. For a link that hardly stalls it is a lower bound.
      - record: link:mica_speed_bytes:rate1m
        expr: link:mica_bytes:rate1m / clamp_min(link:mica_stall_seconds:rate1m, 0.01)

      # The stall of the links that have at most a quarter of the usual speed: the upper
      # quartile of the busy links. A job that fills all its links alike has none.
      - record: link:mica_slow_stall_seconds:rate1m
        expr: |
          link:mica_stall_seconds:rate1m > 0.25
          and 4 * link:mica_speed_bytes:rate1m <= on (job) group_left () quantile by (job) (0.75,
            link:mica_speed_bytes:rate1m
            and 10 * link:mica_bytes:rate1m >= on (job) group_left () max by (job) (link:mica_bytes:rate1m))

      # The same, added up for the host at either end.
      - record: host:mica_slow_stall_seconds:rate1m
        expr: |
          sum by (job, host) (
              label_replace(link:mica_slow_stall_seconds:rate1m, "host", "$1", "rank_host", "(.*)")
            or label_replace(link:mica_slow_stall_seconds:rate1m, "host", "$1", "peer_host", "(.*)")
          )

      - alert: MicaSlowLink
        expr: link:mica_slow_stall_seconds:rate1m
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The link from {{ $labels.rank_host }} to {{ $labels.peer_host }} stalls job {{ $labels.job }} for {{ $value | humanizePercentage }} of the time.
