"""ASTHN: per-user spatio-temporal hypergraphs and a gated GRU. Equation numbers are the paper's."""
