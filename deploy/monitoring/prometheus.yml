# Give each MPI job a job_name of its own, and the URL of any of its ranks.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [rules.yml]

scrape_configs:
  - job_name: mica
    http_sd_configs:
      - url: http://node1:9400/targets
        refresh_interval: 5s
