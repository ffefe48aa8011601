# For `promtool test rules`. A sample comes every 15 s, so a counter that grows by 15 has a rate of 1.
rule_files: [rules.yml]
evaluation_interval: 15s
group_eval_order: [mica-ranks, mica-links]

tests:
  - name: a late rank is a straggler in its own job, and no slow link
    interval: 15s
    input_series:
      - {series: 'mica_rank_info{job="a", rank="0", rank_node="0", rank_host="h0"}', values: 1+0x60}
      - {series: 'mica_rank_info{job="a", rank="1", rank_node="1", rank_host="h1"}', values: 1+0x60}
      - {series: 'mica_rank_info{job="a", rank="2", rank_node="2", rank_host="h2"}', values: 1+0x60}
      - {series: 'mica_wait_seconds_total{job="a", rank="0"}', values: 0+12x60}
      - {series: 'mica_wait_seconds_total{job="a", rank="1"}', values: 0+12x60}
      - {series: 'mica_wait_seconds_total{job="a", rank="2"}', values: 0+3x60}
      - {series: 'mica_btl_tcp_stall_seconds_total{job="a", rank="0", peer_node="2"}', values: 0+0x60}
      - {series: 'mica_btl_tcp_acknowledged_bytes_total{job="a", rank="0", peer_node="2"}', values: 0+1000x60}
      - {series: 'mica_btl_tcp_stall_seconds_total{job="a", rank="2", peer_node="0"}', values: 0+0x60}
      - {series: 'mica_btl_tcp_acknowledged_bytes_total{job="a", rank="2", peer_node="0"}', values: 0+1000x60}
      - {series: 'mica_rank_info{job="b", rank="0", rank_node="0", rank_host="h0"}', values: 1+0x60}
      - {series: 'mica_wait_seconds_total{job="b", rank="0"}', values: 0+0x60}
    alert_rule_test:
      - {eval_time: 4m, alertname: MicaStraggler, exp_alerts: []}
      - eval_time: 7m
        alertname: MicaStraggler
        exp_alerts:
          - exp_labels: {severity: warning, job: a, rank: 2, rank_host: h2}
            exp_annotations: {summary: Rank 2 on h2 holds up job a for 60% of the time.}
      - {eval_time: 7m, alertname: MicaSlowLink, exp_alerts: []}

  - name: a slow host has slow links, and makes no straggler
    interval: 15s
    input_series:
      - {series: 'mica_rank_info{job="a", rank="0", rank_node="0", rank_host="h0"}', values: 1+0x60}
      - {series: 'mica_rank_info{job="a", rank="1", rank_node="1", rank_host="h1"}', values: 1+0x60}
      - {series: 'mica_rank_info{job="a", rank="2", rank_node="2", rank_host="h2"}', values: 1+0x60}
      - {series: 'mica_wait_seconds_total{job="a", rank="0"}', values: 0+14x60}
      - {series: 'mica_wait_seconds_total{job="a", rank="1"}', values: 0+13x60}
      - {series: 'mica_wait_seconds_total{job="a", rank="2"}', values: 0+14x60}
      - {series: 'mica_btl_tcp_stall_seconds_total{job="a", rank="0", peer_node="1"}', values: 0+12x60}
      - {series: 'mica_btl_tcp_acknowledged_bytes_total{job="a", rank="0", peer_node="1"}', values: 0+1000x60}
      - {series: 'mica_btl_tcp_stall_seconds_total{job="a", rank="1", peer_node="2"}', values: 0+9x60}
      - {series: 'mica_btl_tcp_acknowledged_bytes_total{job="a", rank="1", peer_node="2"}', values: 0+1000x60}
      - {series: 'mica_btl_tcp_stall_seconds_total{job="a", rank="2", peer_node="0"}', values: 0+0.1x60}
      - {series: 'mica_btl_tcp_acknowledged_bytes_total{job="a", rank="2", peer_node="0"}', values: 0+1000x60}
    alert_rule_test:
      - {eval_time: 4m, alertname: MicaSlowLink, exp_alerts: []}
      - eval_time: 7m
        alertname: MicaSlowLink
        exp_alerts:
          - exp_labels: {severity: warning, job: a, rank_host: h0, peer_host: h1}
            exp_annotations: {summary: The link from h0 to h1 stalls job a for 80% of the time.}
          - exp_labels: {severity: warning, job: a, rank_host: h1, peer_host: h2}
            exp_annotations: {summary: The link from h1 to h2 stalls job a for 60% of the time.}
      - {eval_time: 7m, alertname: MicaStraggler, exp_alerts: []}

  - name: links that are all full, or idle, are not slow
    interval: 15s
    input_series:
      - {series: 'mica_rank_info{job="a", rank="0", rank_node="0", rank_host="h0"}', values: 1+0x60}
      - {series: 'mica_rank_info{job="a", rank="1", rank_node="1", rank_host="h1"}', values: 1+0x60}
      - {series: 'mica_rank_info{job="a", rank="2", rank_node="2", rank_host="h2"}', values: 1+0x60}
      - {series: 'mica_btl_tcp_stall_seconds_total{job="a", rank="0", peer_node="1"}', values: 0+14x60}
      - {series: 'mica_btl_tcp_acknowledged_bytes_total{job="a", rank="0", peer_node="1"}', values: 0+1000x60}
      - {series: 'mica_btl_tcp_stall_seconds_total{job="a", rank="1", peer_node="2"}', values: 0+12x60}
      - {series: 'mica_btl_tcp_acknowledged_bytes_total{job="a", rank="1", peer_node="2"}', values: 0+1000x60}
      - {series: 'mica_btl_tcp_stall_seconds_total{job="a", rank="2", peer_node="0"}', values: 0+13x60}
      - {series: 'mica_btl_tcp_acknowledged_bytes_total{job="a", rank="2", peer_node="0"}', values: 0+900x60}
      - {series: 'mica_btl_tcp_stall_seconds_total{job="a", rank="1", peer_node="0"}', values: 0+0x60}
      - {series: 'mica_btl_tcp_acknowledged_bytes_total{job="a", rank="1", peer_node="0"}', values: 0+1x60}
    alert_rule_test:
      - {eval_time: 7m, alertname: MicaSlowLink, exp_alerts: []}

  - name: a node that is not scraped is named by its number
    interval: 15s
    input_series:
      - {series: 'mica_rank_info{job="a", rank="0", rank_node="0", rank_host="h0"}', values: 1+0x60}
      - {series: 'mica_rank_info{job="a", rank="1", rank_node="1", rank_host="h1"}', values: 1+0x60}
      - {series: 'mica_btl_tcp_stall_seconds_total{job="a", rank="0", peer_node="1"}', values: 0+0x60}
      - {series: 'mica_btl_tcp_acknowledged_bytes_total{job="a", rank="0", peer_node="1"}', values: 0+1000x60}
      - {series: 'mica_btl_tcp_stall_seconds_total{job="a", rank="0", peer_node="7"}', values: 0+12x60}
      - {series: 'mica_btl_tcp_acknowledged_bytes_total{job="a", rank="0", peer_node="7"}', values: 0+1000x60}
    alert_rule_test:
      - eval_time: 7m
        alertname: MicaSlowLink
        exp_alerts:
          - exp_labels: {severity: warning, job: a, rank_host: h0, peer_host: node 7}
            exp_annotations: {summary: The link from h0 to node 7 stalls job a for 80% of the time.}

  - name: a cut link is slow, although no other is busy, and keeps its name
    interval: 15s
    input_series:
      - {series: 'mica_rank_info{job="a", rank="0", rank_node="0", rank_host="h0"}', values: 1+0x60}
      - {series: 'mica_rank_info{job="a", rank="1", rank_node="1", rank_host="h1"}', values: 1 stale}
      - {series: 'mica_btl_tcp_stall_seconds_total{job="a", rank="0", peer_node="1"}', values: 0+15x60}
      - {series: 'mica_btl_tcp_acknowledged_bytes_total{job="a", rank="0", peer_node="1"}', values: 0+0x60}
    alert_rule_test:
      - eval_time: 7m
        alertname: MicaSlowLink
        exp_alerts:
          - exp_labels: {severity: warning, job: a, rank_host: h0, peer_host: h1}
            exp_annotations: {summary: The link from h0 to h1 stalls job a for 100% of the time.}

  - name: a job hangs if it waits or polls, and does nothing else
    interval: 15s
    input_series:
      - {series: 'mica_wait_seconds_total{job="waiting", rank="0"}', values: 0+15x60}
      - {series: 'mica_wait_seconds_total{job="waiting", rank="1"}', values: 0+0x60}
      - {series: 'mica_calls_total{job="waiting", rank="0", call="recv"}', values: 7+0x60}
      - {series: 'mica_btl_messages_total{job="waiting", rank="0"}', values: 7+0x60}
      - {series: 'mica_wait_seconds_total{job="polling", rank="0"}', values: 0+0x60}
      - {series: 'mica_calls_total{job="polling", rank="0", call="testall"}', values: 0+1000x60}
      - {series: 'mica_wait_seconds_total{job="computing", rank="0"}', values: 0+0x60}
      - {series: 'mica_calls_total{job="computing", rank="0", call="recv"}', values: 7+0x60}
      - {series: 'mica_wait_seconds_total{job="calling", rank="0"}', values: 0+15x60}
      - {series: 'mica_calls_total{job="calling", rank="0", call="barrier"}', values: 0+1x60}
      - {series: 'mica_wait_seconds_total{job="receiving", rank="0"}', values: 0+15x60}
      - {series: 'mica_btl_messages_total{job="receiving", rank="0"}', values: 0+1x60}
    alert_rule_test:
      - {eval_time: 9m, alertname: MicaHungJob, exp_alerts: []}
      - eval_time: 12m
        alertname: MicaHungJob
        exp_alerts:
          - exp_labels: {severity: critical, job: waiting}
            exp_annotations: {summary: "The ranks of job waiting wait, and none has made progress for ten minutes."}
          - exp_labels: {severity: critical, job: polling}
            exp_annotations: {summary: "The ranks of job polling wait, and none has made progress for ten minutes."}
