# All five families. The starts alternate between unlike models, which blend best.
format_version: 1
include: [elm, kernel, twin, robust, pruned]
starts:
  - {model: elm, activation: relu, L: 300, C: 0.3, scale: 1, direct: true, encoding: z, target: none, rows: 10000}
  - {model: learned-kernel, metric: full, metric_steps: 40, metric_rows: 256, steps: 4, activation: laplace, C: 1.2, level_means: true, encoding: z, target: none}
  - {model: grown, C: 0.1, depth: 4, sharpness: 0.9, level_means: true, encoding: z, target: none}
  - {model: twin, plane_loss: squares, activation: relu, L: 100, C: 0.3, push: 0.7, scale: 1, direct: true, encoding: z, rows: 3000}
  - {model: robust, robust_loss: huber, activation: relu, L: 60, C: 0.5, scale: 1, direct: true, encoding: z, target: none, rows: 3000}
  - {model: pruned, selection: forward, activation: relu, pool: 200, L: 80, C: 1, scale: 1, direct: false, encoding: z, target: none, rows: 3000}
  - {model: logistic, activation: tanh, L: 100, C: 0.05, scale: 1, encoding: log, rows: 3000}
  - {model: learned-kernel, metric: full, steps: 0, activation: gaussian, level_means: false, encoding: z, target: none}
  - {model: learned-kernel, metric: diagonal, steps: 8, activation: laplace, level_means: true, encoding: rank, target: sqrt}
  - {model: grown, C: 0.1, depth: 2, sharpness: 0.5, encoding: z, target: log}
  - {model: logistic-kernel, metric: full, steps: 0, activation: gaussian, L: 400, C: 0.5, level_means: true, encoding: z}
  - {model: kernel, activation: laplace, C: 30, scale: 0.5, encoding: log, target: none}
  - {model: grown, C: 0.02, depth: 6, sharpness: 0.7, encoding: rank, target: none}
  - {model: learned-kernel, metric: full, metric_steps: 90, metric_rows: 192, steps: 4, activation: laplace, encoding: z, target: none}
  - {model: logistic-kernel, metric: diagonal, steps: 4, activation: laplace, C: 0.5}
  - {model: grown, C: 0.5, depth: 3, sharpness: 1, encoding: log, target: sqrt}
  - {model: learned-kernel, metric: full, metric_steps: 40, metric_rows: 256, steps: 0, activation: laplace, encoding: rank}
  - {model: learned-kernel, metric: diagonal, metric_steps: 40, metric_rows: 128, steps: 0, activation: laplace, encoding: log, target: log}
