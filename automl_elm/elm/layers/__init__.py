"""Hidden layers: random nodes, kernel centres and ramps."""
