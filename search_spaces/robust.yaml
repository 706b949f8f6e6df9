format_version: 1
models:
  robust:
    family: robust
    params:
      solver: robust
      robust_loss: [huber, bisquare]
      activation: [tanh, relu, sigmoid]
      L: {low: 20, high: 1000, log: true}
      C: {low: 1e-3, high: 1e4, log: true}
      scale: {low: 0.25, high: 4, log: true}
      direct: [true, false]
      encoding: [z, log, rank]
      target: [none, sqrt, log]
    sweep:
      C: [0.1, 1, 10]
starts:
  - {model: robust, robust_loss: huber, activation: relu, L: 100, C: 0.5, scale: 1, direct: true, encoding: z, target: none}
  - {model: robust, robust_loss: bisquare, L: 300}
