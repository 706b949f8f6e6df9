# PSO-TELM: a particle swarm tunes TELM, on fixed folds and one fixed random draw of nodes.
format_version: 1
models:
  PSO-TELM:
    preset: TELM
    sampler: swarm
    params:
      push: {low: 0.004, high: 256, log: true}
      C: {low: 0.01, high: 1e4, log: true}
      scale: {low: 0.25, high: 4, log: true}
starts:
  - {model: PSO-TELM, push: 1, C: 1, scale: 1}
