"""From finished trials to a winner: the leaderboard and the blend."""
