# Every model gets eight trials: its defaults and seven points of its space.
datasets: [foursquare_pho]
seeds: [1]
trials: 8
models:
  UserRecency:
    space:
      half_life_days: {loguniform: [1, 365]}
