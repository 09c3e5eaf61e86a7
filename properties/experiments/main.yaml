# Every model on every city. --datasets and --protocols pick a part; gowalla_nyc must be imported first.
title: Next-POI recommendation
datasets:
  foursquare_nyc: {protocols: [last, time]}
  foursquare_nyc_getnext: {protocols: [trajectory]}
  foursquare_pho:
  gowalla_nyc: {settings: {item_inter_num_interval: "[10,inf)"}}
# The baselines get one seed, so that two cores finish in about an hour. For more: --seeds 1 2 3.
seeds: [1]
models:
  Haunt: &ours {seeds: [1, 2, 3]}
  STT: *ours
  ASTHN: *ours
  Pop:
  UserFrequency:
  UserRecency:
  UserMarkov:
  BPR: &tuned {config_files: ["../tuned/{model}.yaml"]}
  FPMC: *tuned
  GRU4Rec: &slow {config_files: ["../tuned/{model}.yaml"], settings: {max_seconds: 60}}
  SASRec: *slow
  RepeatNet: *slow
  PRME:
  DeepMove:
  STGN:
  LSTPM:
  STAN:
  GETNext:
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
