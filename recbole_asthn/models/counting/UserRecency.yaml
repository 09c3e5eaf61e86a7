half_life_days: 14.0

allowed:
  half_life_days: "(0,inf)"
