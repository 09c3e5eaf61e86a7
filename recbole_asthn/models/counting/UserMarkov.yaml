half_life_days: 14.0
transition_weight: 2.0
transition_half_life_days: 56.0

allowed:
  half_life_days: "(0,inf)"
  transition_half_life_days: "(0,inf)"
