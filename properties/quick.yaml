# A whole benchmark in about two minutes: recbole-asthn benchmark properties/quick.yaml
# Training is cut short, so this shows the tool, not how good the models are.
title: Quick comparison on the demo city
datasets: [demo]
seeds: [1, 2]
settings: {epochs: 3}
models:
  Haunt:
  ASTHN: {seeds: [1], settings: {epochs: 8}}
  STT: {seeds: [1], settings: {epochs: 8}}
  FPMC:
    settings: {epochs: 15, learning_rate: 0.01}
    space: {learning_rate: [0.003, 0.01, 0.03]}
  UserMarkov:
    seeds: [1]
    variants:
      w/o transitions: {transition_weight: 0}
    sweeps:
      - half_life_days: [2, 14]
    space: {half_life_days: [2, 7, 14]}
  Pop: {seeds: [1]}
