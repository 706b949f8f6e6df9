format_version: 1
models:
  pruned:
    family: pruned
    params:
      solver: pruned
      selection: [forward, least_angle]
      activation: [tanh, relu, sigmoid, sine]
      pool: {low: 150, high: 2000, log: true}
      L: {low: 20, high: 600, log: true}
      C: {low: 1e-3, high: 1e4, log: true}
      scale: {low: 0.25, high: 4, log: true}
      direct: [true, false]
      encoding: [z, log, rank]
      target: [none, sqrt, log]
    sweep:
      L: [0.125, 0.25, 0.5, 1]
      C: [0.2, 5]
starts:
  - {model: pruned, selection: forward, activation: relu, pool: 300, L: 100, C: 1, scale: 1, direct: false, encoding: z, target: none}
  - {model: pruned, pool: 1000, L: 250}
