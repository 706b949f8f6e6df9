format_version: 1
models:
  small:
    family: elm
    tasks: [classification, regression]
    sampler: tpe
    params:
      activation: [tanh, relu]
      L: {low: 8, high: 16, log: true}
      C: 1.0
    sweep:
      C: [0.1, 1]
starts:
  - {model: small, activation: relu, L: 12}
