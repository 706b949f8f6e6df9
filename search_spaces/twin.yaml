format_version: 1
models:
  twin:
    family: twin
    params:
      solver: twin
      plane_loss: [squares, squared_hinge, hinge]
      rule: signed_value
      activation: [tanh, relu, sigmoid]
      L: {low: 30, high: 800, log: true}
      C: {low: 1e-3, high: 1e3, log: true}
      push: {low: 0.05, high: 20, log: true}
      scale: {low: 0.25, high: 4, log: true}
      direct: [true, false]
      encoding: [z, log, rank]
    sweep:
      C: [0.1, 1, 10]
  twin-kernel:
    family: twin
    without_stored_rows: {centres: synthetic}
    params:
      solver: twin
      plane_loss: [squares, squared_hinge, hinge]
      rule: signed_value
      map: nystrom
      activation: [gaussian, laplace]
      L: {low: 50, high: 1000, log: true}
      C: {low: 0.03, high: 3000, log: true}
      push: {low: 0.05, high: 20, log: true}
      scale: {low: 0.2, high: 4, log: true}
      encoding: [z, log, rank]
    sweep:
      C: [0.1, 1, 10]
starts:
  - {model: twin, plane_loss: squares, activation: relu, L: 150, C: 0.3, push: 0.7, scale: 1, direct: true, encoding: z}
  - {model: twin-kernel, plane_loss: squared_hinge, activation: gaussian, L: 250, C: 10, push: 1, scale: 1, encoding: z}
