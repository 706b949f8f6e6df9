# The default space and dearer models, for searches of ten minutes or more.
format_version: 1
include: [default]
models:
  large-kernel:
    family: kernel
    without_stored_rows: {centres: synthetic, L: 3500}
    params:
      solver: kernel
      metric: [diagonal, full]
      metric_steps: {low: 40, high: 300, log: true}
      metric_rows: [256, 512, 1024]
      steps: [0, 2, 4, 8, 16]
      activation: [laplace, stretched, gaussian]
      L: 8000
      C: {low: 0.3, high: 10, log: true}
      level_means: [true, false]
      encoding: [z, log, rank, z+rank]
      target: [none, sqrt, log]
  learned-elm:
    family: elm
    params:
      metric: [diagonal, full]
      activation: [tanh, relu, sine]
      L: {low: 200, high: 4000, log: true}
      C: {low: 1e-3, high: 1e4, log: true}
      scale: {low: 0.5, high: 8, log: true}
      direct: true
      encoding: [z, log, rank]
      target: [none, sqrt, log]
    sweep:
      L: [0.25, 0.5, 1]
      C: [0.04, 0.2, 1, 5, 25]
