"""The search: spaces, validation plan, trials, budget and blend."""
