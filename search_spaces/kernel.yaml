format_version: 1
models:
  kernel:
    family: kernel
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
    params:
      solver: kernel
      metric: [diagonal, full]
      activation: [laplace, stretched, gaussian]
      L: 3500
      C: {low: 0.1, high: 30, log: true}
      level_means: [true, false]
      encoding: [z, log, rank, z+rank]
      target: [none, sqrt, log]
starts:
  - {model: learned-kernel, metric: diagonal, activation: laplace, C: 1.5, level_means: true, encoding: z, target: none}
  - {model: learned-kernel, metric: full}
  - {model: kernel, activation: laplace, C: 100, scale: 0.5, encoding: z, target: none}
  - {model: nystrom, activation: gaussian, L: 600, C: 10, scale: 1, encoding: z}
