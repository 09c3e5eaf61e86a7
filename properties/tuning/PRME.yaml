# Every model gets eight trials: its defaults and seven points of its space.
datasets: [foursquare_pho]
seeds: [1]
trials: 8
models:
  PRME:
    space:
      learning_rate: [0.003, 0.01, 0.03]
      embedding_size: [32, 64, 128]
      alpha: [0.1, 0.2, 0.5]
