# Every model gets eight trials: its defaults and seven points of its space.
datasets: [foursquare_pho]
seeds: [1]
trials: 8
models:
  UserMarkov:
    space:
      half_life_days: [7, 28, 112]
      transition_weight: [1, 2, 4]
      transition_half_life_days: [14, 56, 224]
