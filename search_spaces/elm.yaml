format_version: 1
models:
  elm:
    family: elm
    params:
      activation: [sigmoid, tanh, relu, sine]
      L: {low: 20, high: 2000, log: true}
      C: {low: 1e-4, high: 1e4, log: true}
      scale: {low: 0.25, high: 4, log: true}
      direct: [true, false]
      encoding: [z, log, rank]
      target: [none, sqrt, log]
    sweep:
      L: [0.125, 0.25, 0.5, 1]
      C: [0.01, 0.05, 0.2, 1, 5, 25, 125]
  rbf:
    family: elm
    without_stored_rows: {centres: synthetic}
    params:
      map: rbf
      activation: gaussian
      L: {low: 20, high: 1500, log: true}
      C: {low: 1e-3, high: 1e4, log: true}
      scale: {low: 0.3, high: 4, log: true}
      direct: [true, false]
      encoding: [z, log, rank]
    sweep:
      L: [0.25, 0.5, 1]
      C: [0.01, 0.1, 1, 10, 100]
  logistic:
    family: elm
    params:
      solver: logistic
      activation: [tanh, relu, sigmoid]
      L: {low: 20, high: 800, log: true}
      C: {low: 1e-3, high: 1e3, log: true}
      scale: {low: 0.2, high: 3, log: true}
      direct: true
      encoding: [z, log, rank, z+rank]
    sweep:
      C: [0.03, 0.2, 1, 5, 25]
  grown:
    family: elm
    params:
      solver: grown
      L: 3000
      C: {low: 0.01, high: 3, log: true}
      depth: {low: 1, high: 6}
      sharpness: {low: 0.2, high: 1}
      level_means: [true, false]
      encoding: [z, log, rank]
      target: [none, sqrt, log]
starts:
  - {model: elm, activation: relu, L: 300, C: 0.3, scale: 1, direct: true, encoding: z, target: none}
  - {model: grown, C: 0.1, depth: 4, sharpness: 0.9, level_means: true, encoding: z, target: none}
  - {model: logistic, activation: tanh, L: 100, C: 0.05, scale: 1, encoding: log}
  - {model: rbf, L: 300, C: 1, scale: 1, direct: true, encoding: z}
