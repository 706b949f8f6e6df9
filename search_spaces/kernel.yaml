format_version: 1
models:
  kernel:
    family: kernel
    without_stored_rows: {centres: synthetic, L: 1500}
    params:
      solver: kernel
      activation: [laplace, gaussian]
      L: 3500
      C: {low: 0.1, high: 3000, log: true}
      scale: {low: 0.1, high: 6, log: true}
      encoding: [z, log, rank]
      target: [none, sqrt, log]
  nystrom:
    family: kernel
    without_stored_rows: {centres: synthetic}
    params:
      map: nystrom
      activation: [laplace, gaussian]
      L: {low: 100, high: 2000, log: true}
      C: {low: 0.01, high: 1e4, log: true}
      scale: {low: 0.1, high: 4, log: true}
      encoding: [z, log, rank]
    sweep:
      L: [0.5, 1]
      C: [0.04, 0.2, 1, 5, 25]
  learned-kernel:
    family: kernel
    without_stored_rows: {centres: synthetic, L: 1500}
    params:
      solver: kernel
      metric: [diagonal, full]
      metric_steps: {low: 15, high: 150, log: true}
      metric_rows: [128, 192, 256, 384]
      steps: [0, 2, 4, 8]
      activation: [laplace, stretched, gaussian]
      L: 3500
      C: {low: 0.4, high: 4, log: true}
      level_means: [true, false]
      encoding: [z, log, rank]
      target: [none, sqrt, log]
  logistic-kernel:
    family: kernel
    without_stored_rows: {centres: synthetic}
    params:
      solver: logistic
      map: nystrom
      metric: [diagonal, full]
      steps: [0, 4]
      activation: [laplace, stretched, gaussian]
      L: {low: 200, high: 1200, log: true}
      C: {low: 0.05, high: 10, log: true}
      level_means: [true, false]
      encoding: [z, log, rank]
    sweep:
      C: [0.3, 1, 3]
starts:
  - {model: learned-kernel, metric: full, metric_steps: 40, metric_rows: 256, steps: 4, activation: laplace, C: 1.2, level_means: true, encoding: z, target: none}
  - {model: logistic-kernel, metric: full, steps: 0, activation: gaussian, L: 400, C: 0.5, level_means: true, encoding: z}
  - {model: kernel, activation: laplace, C: 30, scale: 0.5, encoding: log, target: none}
  - {model: nystrom, activation: gaussian, L: 600, C: 10, scale: 1, encoding: z}
