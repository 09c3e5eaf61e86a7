# Every model on every city. --datasets and --protocols pick a part; gowalla_nyc must be imported first.
title: Next-POI recommendation
datasets:
  foursquare_nyc: {protocols: [last, time]}
  foursquare_nyc_getnext: {protocols: [trajectory]}
  foursquare_pho:
  gowalla_nyc: {settings: {item_inter_num_interval: "[10,inf)"}}
seeds: [1, 2, 3]
models:
  # Counting draws no random numbers, so one seed says it all.
  Pop: {seeds: [1]}
  UserFrequency: {seeds: [1]}
  UserRecency: {seeds: [1]}
  UserMarkov: {seeds: [1]}
  BPR:
  FPMC:
  GRU4Rec: &slow {seeds: [1], settings: {max_seconds: 1800}}
  SASRec: *slow
  RepeatNet: *slow
  PRME:
  DeepMove:
  STGN:
  LSTPM:
  STAN:
  GETNext:
  ASTHN:
  STT:
  Haunt:
  Haunt with query time: {model: Haunt, settings: {use_query_time: true}}
published:
  - dataset: foursquare_nyc
    note: >-
      From STAN (WWW 2021): each user's last check-in, as here, but STAN also reads the time of the target.
    models:
      STAN: {recall@5: 0.467, recall@10: 0.596}
      DeepMove: {recall@5: 0.327, recall@10: 0.401}
  - dataset: foursquare_nyc
    note: From the ASTHN paper, which does not state its split and has 1,064 users where this data has 1,083.
    models:
      ASTHN: {recall@5: 0.3725, recall@10: 0.5041}
  - dataset: foursquare_nyc_getnext
    protocol: trajectory
    note: >-
      From GETNext (SIGIR 2022), which reads only the current trajectory, and the best run of STHGCN (SIGIR 2023).
      The training part here is 1% larger than the published one, which leaves 1,362 test targets for 1,347.
    models:
      GETNext: {recall@1: 0.244, recall@5: 0.509, recall@10: 0.614, mrr: 0.362}
      STHGCN: {recall@1: 0.273, recall@5: 0.536, recall@10: 0.624, mrr: 0.392}
  - dataset: foursquare_nyc_getnext
    protocol: trajectory
    use_query_time: true
    note: >-
      From ROTAN (KDD 2024) and LLM4POI (SIGIR 2024), a fine-tuned language model; both read the time of the target.
      The training part here is 1% larger than the published one, which leaves 1,362 test targets for 1,347.
    models:
      ROTAN: {recall@1: 0.311, recall@5: 0.528, recall@10: 0.613, mrr: 0.410}
      LLM4POI: {recall@1: 0.337}
